#include "encoder/frame.h"

#include <string>
#include <utility>

namespace mjpegd {

FramePool::FramePool(const FrameFormat& format, const FrameLayout& layout, std::size_t idle_limit)
    : format_(format), layout_(layout), buffers_(idle_limit) {}

Result<std::shared_ptr<Frame>> FramePool::acquire() {
  constexpr std::size_t kSlack = 128;  // Other libraries' vectors read a little past the end.
  // A huge page is committed by its first byte, so a producer earns them by sending a whole frame.
  auto buffer =
      buffers_.acquire(layout_.bytes + kSlack, std::exchange(pages_, Buffer::Pages::huge));
  if (!buffer) {
    return Error{Error::Code::out_of_memory, "no memory for a frame of " +
                                                 std::to_string(layout_.bytes) +
                                                 " bytes: send smaller frames or fewer streams"};
  }
  const std::span bytes(buffer->data(), layout_.bytes);
  return std::make_shared<Frame>(Frame{format_, layout_, {}, bytes, std::move(buffer)});
}

}  // namespace mjpegd
