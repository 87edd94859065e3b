// A JPEG is judged the same in pieces as at once. If it is taken, what is made of it is whole, and
// the decoder stays within the frame that was laid out for it.

#include "encoder/base/arithmetic.h"
#include "encoder/base/text.h"
#include "engine/frame_allocator.h"
#include "proto/jpeg_importer.h"
#include "server/pictures/jpeg_decoder.h"
#include "tests/fuzz/fuzzing.h"
#include "tests/fuzz/jpeg_script.h"
#include "tests/support/frames.h"

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  using namespace mjpegd;
  using Progress = JpegScanner::Progress;
  if (size == 0) return 0;
  const std::string jpeg = test::run_jpeg_script(test::as_text(data + 1, size - 1));
  if (!jpeg.starts_with(kJpegStart)) return 0;

  JpegScanner at_once;
  const Progress verdict = at_once.scan(jpeg);
  JpegScanner in_pieces;
  Progress progress = Progress::incomplete;
  for (std::size_t end = kJpegStart.size() - 1;
       progress == Progress::incomplete && end < jpeg.size();) {
    end += data[0] + 1;
    progress = in_pieces.scan(std::string_view(jpeg).substr(0, end));
  }
  test::require(progress == verdict && in_pieces.info().length == at_once.info().length);

  JpegImporter importer({}, {.max_pixels = 1 << 16});
  const Result<std::shared_ptr<Frame>> frame = importer.import(jpeg, {});
  if (!test::succeeded(frame)) return 0;
  const bool two_fields = (*frame)->format.jpeg == Jpeg::two_fields;
  JpegScanner again;
  test::require(again.scan(text_of((*frame)->bytes)) == Progress::whole &&
                again.info().has_end_marker &&
                (two_fields || again.info().length == (*frame)->bytes.size()));

  FrameFormat format = unpacked_format((*frame)->format);
  const int shrink = two_fields ? 1 : 1 << data[0] % 4;
  format.width = divide_up(format.width, shrink);
  format.height = divide_up(format.height, shrink);
  const FrameLimits limits;
  const auto room = FrameAllocator(limits).allocate(format, Priority::stream);
  test::require(test::succeeded(room));
  test::succeeded(decode_jpeg(**frame, {shrink, /*masked=*/shrink == 2},
                              *test::guarded_frame((*room)->format)));
  return 0;
}
