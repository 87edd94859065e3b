#include "proto/frame_limits.h"

#include "proto/text.h"

namespace mjpegd {

Result<> FrameLimits::check(const FrameFormat& format, const FrameLayout& layout) const {
  if (std::int64_t{format.width} * format.height * format.bands > max_pixels) {
    return Error{Error::Code::bad_size,
                 concat(format.width, "x", format.height,
                        format.bands > 1 ? concat("x", format.bands) : "", " is over the limit of ",
                        max_pixels, " pixels: use a smaller size, or raise --max-pixels")};
  }
  if (memory && layout.bytes > memory->limit() - memory->reserve()) {
    return Error{Error::Code::bad_size,
                 concat("a frame of ", layout.bytes, " bytes can't fit the frame memory of ",
                        memory->limit(), ": use a smaller size, or raise --max-memory")};
  }
  return {};
}

Result<> FrameLimits::charge(Buffer& buffer, std::size_t bytes, Claimant claimant) const {
  if (!memory) return {};
  if (buffer.charge(memory, bytes,
                    claimant == Claimant::newcomer || !may_use_reserve ? memory->reserve() : 0))
    return {};
  return Error{Error::Code::out_of_memory,
               concat("the limit of ", memory->limit(),
                      " bytes of frame memory is reached: try later, or raise --max-memory")};
}

bool FrameLimits::has_room() const {
  return !memory || memory->used() + memory->reserve() < memory->limit();
}

}  // namespace mjpegd
