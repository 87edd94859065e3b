// Any bytes give one of the eight orientations.

#include "encoder/jpeg/exif.h"
#include "tests/fuzz/fuzzing.h"

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  using namespace mjpegd;
  const int degrees = exif_orientation(test::as_text(data, size)).degrees;
  test::require(degrees == 0 || degrees == 90 || degrees == 180 || degrees == 270);
  return 0;
}
