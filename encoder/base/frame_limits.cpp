#include "encoder/base/frame_limits.h"

#include "encoder/base/text.h"

namespace mjpegd {

Result<> FrameLimits::check_pixels(Size size, int bands) const {
  if (std::int64_t{size.width} * size.height * bands <= max_pixels) return {};
  return Error{Error::Code::bad_size,
               concat(size.width, "x", size.height, bands > 1 ? concat("x", bands) : "",
                      " is over the limit of ", max_pixels,
                      " pixels: use a smaller size, or raise --max-pixels")};
}

Result<> FrameLimits::check(const FrameFormat& format, const FrameLayout& layout) const {
  TRY(check_pixels({format.width, format.height}, format.bands));
  if (!memory || layout.bytes <= memory->ceiling(kNewcomerPriority)) return {};
  return Error{Error::Code::bad_size,
               concat("a frame of ", layout.bytes, " bytes can't fit the frame memory of ",
                      memory->limit(), ": use a smaller size, or raise --max-memory")};
}

}  // namespace mjpegd
