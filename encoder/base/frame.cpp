#include "encoder/base/frame.h"

#include <cstring>
#include <utility>

#include "encoder/base/invariant.h"

namespace mjpegd {

void copy_pixels(const Frame& from, Frame& to) {
  for (int p = 0; p < to.layout.plane_count; ++p) {
    const FrameLayout::Plane& source = from.layout.planes[p];
    const FrameLayout::Plane& target = to.layout.planes[p];
    for (int y = 0; y < target.rows; ++y) {
      std::memcpy(&to.bytes[target.offset + y * target.stride],
                  &from.bytes[source.offset + y * source.stride], target.row_bytes);
    }
  }
}

std::shared_ptr<Frame> borrow_frame(const FrameFormat& format, const FrameLayout& layout,
                                    std::span<std::uint8_t> bytes, std::function<void()> release) {
  invariant(bytes.size() == layout.bytes, "a frame has the bytes of its layout");
  std::shared_ptr<void> owner(bytes.data(), [release = std::move(release)](void*) { release(); });
  return std::make_shared<Frame>(Frame{format, layout, {}, bytes, std::move(owner)});
}

void Frame::use_buffer(std::shared_ptr<Buffer> pages) {
  bytes = {pages->data(), layout.bytes};
  buffer = pages.get();
  owner = std::move(pages);
}

FramePool::FramePool(const FrameFormat& format, const FrameLayout& layout, std::size_t idle_limit,
                     std::shared_ptr<MemoryBudget> budget)
    : format_(format), layout_(layout), buffers_(idle_limit, std::move(budget)) {}

Result<std::shared_ptr<Frame>> FramePool::acquire(Priority priority) {
  return acquire_charged(layout_.bytes, running_ ? priority : kNewcomerPriority);
}

Result<std::shared_ptr<Frame>> FramePool::acquire_uncharged() {
  return acquire_charged(0, kNewcomerPriority);
}

Result<std::shared_ptr<Frame>> FramePool::acquire_charged(std::size_t bytes, Priority priority) {
  // The first byte commits a whole huge page, so a producer gets those from its second frame on.
  const Buffer::Pages pages = running_ ? Buffer::Pages::huge : Buffer::Pages::small;
  auto buffer = TRY(buffers_.acquire(layout_.bytes + kOverreadBytes, bytes, priority, pages));
  running_ = true;
  auto frame = std::make_shared<Frame>(Frame{format_, layout_});
  frame->use_buffer(std::move(buffer));
  return frame;
}

}  // namespace mjpegd
