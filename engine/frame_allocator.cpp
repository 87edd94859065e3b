#include "engine/frame_allocator.h"

#include "encoder/base/arithmetic.h"

namespace mjpegd {

FrameAllocator::FrameAllocator(const FrameLimits& limits)
    : limits_(limits), buffers_(/*idle_limit=*/6, limits.memory) {}

Result<std::shared_ptr<Frame>> FrameAllocator::allocate(FrameFormat format, Priority priority) {
  constexpr int kVectorRoom = 64;
  format.stride =
      round_up(format.width * format.pixels->channels[0].step + kVectorRoom, kVectorRoom);
  format.plane_height = format.height % 2 == 0 ? 0 : format.height + 1;
  const FrameLayout layout = TRY(lay_out(format));
  TRY(limits_.check(format, layout));

  std::shared_ptr<Buffer> buffer = TRY(
      buffers_.acquire(layout.bytes + kOverreadBytes, layout.bytes, priority, Buffer::Pages::huge));
  auto frame = std::make_shared<Frame>(Frame{format, layout});
  frame->use_buffer(std::move(buffer));
  return frame;
}

}  // namespace mjpegd
