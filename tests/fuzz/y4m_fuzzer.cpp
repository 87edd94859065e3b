// Any bytes, arriving in pieces of any size, give whole frames and then at most one error.

#include "encoder/base/text.h"
#include "proto/frame_reader.h"
#include "tests/fuzz/fuzzing.h"

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  using namespace mjpegd;
  if (size == 0) return 0;
  const std::size_t piece = data[0] + 1;
  const std::string video = concat(kY4mMagic, test::as_text(data + 1, size - 1));
  const FrameLimits limits = {.memory = std::make_shared<MemoryBudget>(1 << 20)};
  FrameReader reader({}, limits);

  std::size_t delivered = 0;
  for (std::string_view rest = video;;) {
    const Result<std::shared_ptr<Frame>> frame = reader.next();
    if (!test::succeeded(frame) || (!*frame && reader.ended())) break;
    if (*frame) {
      if ((*frame)->format.jpeg != Jpeg::no) continue;
      test::require((*frame)->bytes.size() == (*frame)->layout.bytes);
      delivered += (*frame)->bytes.size();
    } else {
      const std::size_t count = fill_space(reader.space(), rest.substr(0, piece));
      reader.commit(count);
      rest.remove_prefix(count);
    }
  }
  test::require(delivered < video.size() && limits.memory->used() <= video.size());
  return 0;
}
