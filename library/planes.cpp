#include "library/planes.h"

#include <algorithm>
#include <cstring>
#include <utility>

#include "encoder/base/text.h"

namespace mjpegd::library {
namespace {

std::uintptr_t address_of(const mjpegd_plane& plane) {
  return reinterpret_cast<std::uintptr_t>(plane.data);
}

std::size_t stride_of(const mjpegd_plane& plane, const FrameLayout::Plane& tight) {
  return plane.stride == 0 ? tight.row_bytes : plane.stride;
}

/// The last row needs no padding.
std::size_t extent_of(const mjpegd_plane& plane, const FrameLayout::Plane& tight) {
  return stride_of(plane, tight) * (tight.rows - 1) + tight.row_bytes;
}

const mjpegd_plane& lowest_of(std::span<const mjpegd_plane> planes) {
  return *std::ranges::min_element(planes, {}, address_of);
}

/// Whether each plane but the lowest starts within a lower one, or just at its end.
bool in_one_block(std::span<const mjpegd_plane> planes) {
  return std::ranges::all_of(planes, [&](const mjpegd_plane& plane) {
    const auto reaches = [&](const mjpegd_plane& other) {
      return address_of(other) < address_of(plane) &&
             address_of(plane) - address_of(other) <= other.size;
    };
    return plane.data == lowest_of(planes).data || std::ranges::any_of(planes, reaches);
  });
}

}  // namespace

PlaneImporter::PlaneImporter(const InputFormat& input, bool kept,
                             std::shared_ptr<MemoryBudget> memory)
    : kept_(kept), copies_(/*idle_limit=*/1, std::move(memory)) {
  expect(input);
}

void PlaneImporter::expect(const InputFormat& input) {
  format_ = input.format;
  layout_ = tight_ = input.layout;
  tight_.planes[0].rows *= format_.bands;  // A cube is given as one tall plane.
}

Result<std::shared_ptr<Frame>> PlaneImporter::frame_of(std::span<const mjpegd_plane> planes,
                                                       std::function<void()> release) {
  TRY(check(planes));
  if (!kept_ && in_one_block(planes)) return lend(planes, std::move(release));
  Result<std::shared_ptr<Frame>> frame = copy(planes);
  if (frame) release();
  return frame;
}

Result<> PlaneImporter::check(std::span<const mjpegd_plane> planes) const {
  const auto refusal = [](const auto&... parts) {
    return Error{Error::Code::bad_size, concat(parts...)};
  };
  if (std::ssize(planes) != tight_.plane_count) {
    return refusal("plane_count can't be ", planes.size(), " for ", format_.pixels->name, ": give ",
                   tight_.plane_count);
  }
  for (int p = 0; p < tight_.plane_count; ++p) {
    const FrameLayout::Plane& tight = tight_.planes[p];
    const std::size_t stride = stride_of(planes[p], tight);
    if (planes[p].data == nullptr)
      return refusal("plane ", p, " has no data: give the address of its top row");
    if (stride < tight.row_bytes || stride > kMaxStride) {
      return refusal("the stride of plane ", p, " can't be ", stride, ": give ", tight.row_bytes,
                     " to ", kMaxStride, " bytes, or 0");
    }
    if (planes[p].size < extent_of(planes[p], tight)) {
      return refusal("plane ", p, " has ", planes[p].size, " bytes, and its ", tight.rows,
                     " rows need ", extent_of(planes[p], tight),
                     ": check its stride, and the keys size and format");
    }
  }
  return {};
}

std::shared_ptr<Frame> PlaneImporter::lend(std::span<const mjpegd_plane> planes,
                                           std::function<void()> release) const {
  const mjpegd_plane& lowest = lowest_of(planes);
  FrameLayout layout = tight_;
  layout.bytes = 0;
  for (int p = 0; p < layout.plane_count; ++p) {
    FrameLayout::Plane& plane = layout.planes[p];
    plane.offset = address_of(planes[p]) - address_of(lowest);
    plane.stride = stride_of(planes[p], plane);
    layout.bytes = std::max(layout.bytes, plane.offset + extent_of(planes[p], plane));
  }
  layout.planes[0].rows = format_.height;
  layout.band_bytes = layout.planes[0].stride * format_.height;
  // Back ends get the frame as const.
  auto* start = static_cast<std::uint8_t*>(const_cast<void*>(lowest.data));
  return borrow_frame(format_, layout, {start, layout.bytes}, std::move(release));
}

Result<std::shared_ptr<Frame>> PlaneImporter::copy(std::span<const mjpegd_plane> planes) {
  auto buffer = TRY(copies_.acquire(layout_.bytes + kOverreadBytes, layout_.bytes,
                                    Priority::recording, Buffer::Pages::huge));
  auto frame = std::make_shared<Frame>(Frame{format_, layout_});
  frame->use_buffer(std::move(buffer));
  for (int p = 0; p < tight_.plane_count; ++p) {
    const FrameLayout::Plane& to = tight_.planes[p];
    const auto* from = static_cast<const std::uint8_t*>(planes[p].data);
    for (int y = 0; y < to.rows; ++y) {
      std::memcpy(&frame->bytes[to.offset + y * to.stride], from + y * stride_of(planes[p], to),
                  to.row_bytes);
    }
  }
  return frame;
}

}  // namespace mjpegd::library
