#include "encoder/j2k/markers.h"

namespace mjpegd::j2k {
namespace {

template <int Bytes>
std::string big_endian(std::int64_t value) {
  std::string bytes;
  for (int i = Bytes - 1; i >= 0; --i) bytes += static_cast<char>(value >> 8 * i);
  return bytes;
}

constexpr auto u8 = big_endian<1>;
constexpr auto u16 = big_endian<2>;
constexpr auto u32 = big_endian<4>;

std::string marked(int marker, const std::string& body) {
  return u16(marker) + u16(2 + std::ssize(body)) + body;
}
std::string box(const char* type, const std::string& body) {
  return u32(8 + std::ssize(body)) + type + body;
}

/// The SIZ segment, T.800 A.5.1.
std::string picture_and_tile(const Layout& layout) {
  const std::string area = u32(layout.size.width) + u32(layout.size.height) + u32(0) + u32(0);
  std::string body = u16(0) + area + area + u16(layout.components);
  for (int c = 0; c < layout.components; ++c) {
    body += u8((layout.eigen_bands ? 0x80 : 0) + layout.depth - 1) +
            u8(c == 0 ? 1 : 1 << layout.shift_x) + u8(c == 0 ? 1 : 1 << layout.shift_y);
  }
  return marked(0xFF51, body);
}

/// The COD segment, T.800 A.6.1.
std::string coding_style(const Layout& layout) {
  constexpr int kBlocksOf64 = 0x0404;
  return marked(0xFF52, u8(0) + u8(0) + u16(1) + u8(layout.colour_transform ? 1 : 0) +
                            u8(layout.levels) + u16(kBlocksOf64) + u8(0) +
                            u8(layout.reversible ? 1 : 0));
}

/// The QCD segment, T.800 A.6.4. All components have the first one's steps.
std::string quantization(const Layout& layout) {
  std::string body = u8(layout.guard_bits << 5 | (layout.reversible ? 0 : 2));
  for (const Band& band : layout.bands) {
    const auto [exponent, mantissa] = band.step_size;
    if (band.component == 0)
      body += layout.reversible ? u8(exponent << 3) : u16(exponent << 11 | mantissa);
  }
  return marked(0xFF5C, body);
}

/// Binary comments, as docs/jpeg2000.md has them.
std::string klt_comments(const Klt& klt) {
  constexpr std::size_t kMostInComment = 60000;
  constexpr int kVersion = 1;
  std::string all = u16(std::ssize(klt.means));
  for (const std::uint16_t mean : klt.means) all += u16(mean);
  for (const std::int16_t weight : klt.vectors) all += u16(weight);
  std::string comments;
  for (std::size_t at = 0; at < all.size(); at += kMostInComment)
    comments +=
        marked(0xFF64, u16(0) + "mjpegd-klt" + u16(kVersion) + all.substr(at, kMostInComment));
  return comments;
}

}  // namespace

std::string make_header(const Layout& layout, const std::optional<Klt>& klt,
                        std::int64_t packet_bytes) {
  // A length of 0 says that the tile goes on to the end.
  const std::int64_t tile_bytes = 14 + packet_bytes <= UINT32_MAX ? 14 + packet_bytes : 0;
  return u16(0xFF4F) + picture_and_tile(layout) + coding_style(layout) + quantization(layout) +
         (klt ? klt_comments(*klt) : "") +
         marked(0xFF90, u16(0) + u32(tile_bytes) + u8(0) + u8(1)) + u16(0xFF93);
}

std::string jp2_prefix(const Packet& packet) {
  constexpr int kSrgb = 16;
  constexpr int kGrey = 17;
  constexpr int kSycc = 18;
  constexpr std::size_t kComponentsAt = 40;  // Their number, and then the first one's depth.
  if (packet.bytes.size() < kComponentsAt + 3) return {};  // It is no codestream.
  const FrameFormat& format = packet.format;
  const PixelFormat::Family family = format.pixels->family;
  const int space = family == PixelFormat::Family::rgb   ? kSrgb
                    : family == PixelFormat::Family::yuv ? kSycc
                                                         : kGrey;
  const auto components = packet.bytes.subspan(kComponentsAt, 3);
  const std::string picture = u32(format.height) + u32(format.width) +
                              std::string(components.begin(), components.end()) + u8(7) + u8(0) +
                              u8(0);
  const std::int64_t length = 8 + std::ssize(packet.bytes);
  return box("jP  ", u32(0x0D0A870A)) + box("ftyp", "jp2 " + u32(0) + "jp2 ") +
         box("jp2h", box("ihdr", picture) + box("colr", u8(1) + u16(0) + u32(space))) +
         u32(length <= UINT32_MAX ? length : 0) + "jp2c";
}

}  // namespace mjpegd::j2k
