// Any bytes, arriving in pieces of any size, give only whole JPEGs, and the reader gets to their
// end.

#include "encoder/base/text.h"
#include "proto/jpeg_reader.h"
#include "proto/read_space.h"
#include "tests/fuzz/fuzzing.h"
#include "tests/fuzz/jpeg_script.h"

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  using namespace mjpegd;
  if (size == 0) return 0;
  const std::size_t piece = data[0] + 1;
  const std::string body = test::run_jpeg_script(test::as_text(data + 1, size - 1));
  JpegReader reader({}, {.memory = std::make_shared<MemoryBudget>(16 << 20)});

  std::size_t outcomes = 0;
  bool ended = false;
  for (std::string_view rest = body;;) {
    const Result<std::shared_ptr<Frame>> frame = reader.next();
    if (test::succeeded(frame) ? !*frame && ended : !frame.error().one_frame) break;
    if (!frame || *frame) {
      test::require(++outcomes <= body.size() / kJpegStart.size());
      test::require(!frame ||
                    JpegScanner().scan(text_of((*frame)->bytes)) == JpegScanner::Progress::whole);
    } else {
      const std::size_t count = fill_space({reader.space(), {}}, rest.substr(0, piece));
      reader.commit(count);
      rest.remove_prefix(count);
      ended = count == 0;
    }
  }
  return 0;
}
