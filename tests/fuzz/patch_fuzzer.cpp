// The input is cut in two. As a patch to the first part, the second is refused or applied without a
// fault. As the next JPEG, it comes back from its own patch.

#include <vector>

#include "proto/jpeg_patch.h"
#include "tests/fuzz/fuzzing.h"

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  using namespace mjpegd;
  if (size == 0) return 0;
  const jpeg_patch::Bytes both(data + 1, size - 1);
  const jpeg_patch::Bytes older = both.first(both.size() * data[0] / 255);
  const jpeg_patch::Bytes second = both.subspan(older.size());
  const auto patched = [&](jpeg_patch::Bytes patch) {
    const Result<std::size_t> bytes = jpeg_patch::patched_size(older, patch);
    std::vector<std::uint8_t> jpeg(test::succeeded(bytes) ? *bytes : 0);
    if (bytes) jpeg_patch::apply(older, patch, jpeg.data());
    return jpeg;
  };
  test::require(patched(second).size() <= both.size());

  if (const auto difference = jpeg_patch::Difference::between(older, second)) {
    std::vector<std::uint8_t> patch(difference->patch_size());
    difference->write_patch(patch.data());
    test::require(patch.size() < second.size() && std::ranges::equal(patched(patch), second));
  }
  return 0;
}
