#include "server/pictures/jpeg_decoder.h"

#include <turbojpeg.h>

#include <array>
#include <memory>
#include <new>

#include "encoder/base/text.h"
#include "encoder/jpeg/scanner.h"
#include "server/pictures/jpeg_damage.h"

namespace mjpegd {
namespace {

/// The JPEG goes to every `step`-th row of the frame, from `first_row`.
Result<> decode_rows(std::span<const std::uint8_t> jpeg, Frame& to, int first_row, int step) {
  // A decoder that is used again would keep the tables of the JPEG before.
  const std::unique_ptr<void, int (*)(void*)> decoder(tjInitDecompress(), tjDestroy);
  if (!decoder) throw std::bad_alloc();

  std::array<std::uint8_t*, 3> planes{};
  std::array<int, 3> strides{};
  for (int p = 0; p < to.layout.plane_count; ++p) {
    const FrameLayout::Plane& plane = to.layout.planes[p];
    planes[p] = &to.bytes[plane.offset + first_row * plane.stride];
    strides[p] = step * static_cast<int>(plane.stride);
  }
  const auto [width, height] = Size{to.format.width, to.format.height / step};
  const int result =
      to.layout.plane_count == 3
          ? tjDecompressToYUVPlanes(decoder.get(), jpeg.data(), jpeg.size(), planes.data(), width,
                                    strides.data(), height, TJFLAG_ACCURATEDCT)
          : tjDecompress2(decoder.get(), jpeg.data(), jpeg.size(), planes[0], width, strides[0],
                          height, to.format.pixels->channel_count() == 1 ? TJPF_GRAY : TJPF_RGB,
                          TJFLAG_ACCURATEDCT);
  return result == 0 ? Result<>() : check_jpeg_damage(decoder.get(), jpeg);
}

}  // namespace

Result<> decode_jpeg(const Frame& from, Frame& to) {
  if (from.format.jpeg != Jpeg::two_fields) return decode_rows(from.bytes, to, 0, 1);
  JpegScanner scanner;
  scanner.scan(text_of(from.bytes));
  const std::size_t length = scanner.info().length;
  const int first_row = from.format.interlacing == Interlacing::top_field_first ? 0 : 1;
  const Result<> first = decode_rows(from.bytes.first(length), to, first_row, 2);
  return first ? decode_rows(from.bytes.subspan(length), to, 1 - first_row, 2) : first;
}

}  // namespace mjpegd
