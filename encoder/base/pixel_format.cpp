#include "encoder/base/pixel_format.h"

#include <string>

#include "encoder/base/text.h"

namespace mjpegd {
namespace {

using Family = PixelFormat::Family;
using Name = std::string_view;
using Packing = PixelFormat::Packing;

constexpr PixelFormat planar(Name name, Name aliases, int shift_x, int shift_y, int depth = 8) {
  const int step = depth > 8 ? 2 : 1;
  return {name,    aliases, Family::yuv,
          shift_x, shift_y, {{{0, 0, step}, {1, 0, step}, {2, 0, step}}},
          depth};
}

constexpr PixelFormat gray(Name name, Name aliases, int depth = 8) {
  PixelFormat format = planar(name, aliases, 0, 0, depth);
  format.family = Family::gray;
  return format;
}

constexpr PixelFormat semi_planar(Name name, int cb, int cr, int shift_x = 1, int shift_y = 1) {
  return {name, "", Family::yuv, shift_x, shift_y, {{{0, 0, 1}, {1, cb, 2}, {1, cr, 2}}}};
}

constexpr PixelFormat packed_422(Name name, Name aliases, int y, int cb, int cr) {
  return {name, aliases, Family::yuv, 1, 0, {{{0, y, 2}, {0, cb, 4}, {0, cr, 4}}}};
}

constexpr PixelFormat packed_rgb(Name name, Name aliases, int step, int red, int blue) {
  return {name, aliases, Family::rgb,
          0,    0,       {{{0, red, step}, {0, (red + blue) / 2, step}, {0, blue, step}}}};
}

/// Green comes first, as in FFmpeg.
constexpr PixelFormat planar_rgb(Name name, Name aliases, int depth) {
  const int step = depth > 8 ? 2 : 1;
  return {name, aliases, Family::rgb, 0, 0, {{{2, 0, step}, {0, 0, step}, {1, 0, step}}}, depth};
}

/// One plane, with `step` bytes for each pixel. `depth` is that of the samples once unpacked.
constexpr PixelFormat packed(Name name, Name aliases, Packing packing, int step, int depth) {
  const Family family = packing == Packing::big_endian ? Family::gray : Family::rgb;
  PixelFormat format = {name, aliases, family, 0, 0, {{{0, 0, step}, {0, 0, step}, {0, 0, step}}}};
  format.depth = depth;
  format.packing = packing;
  format.big_endian = name.ends_with("be");
  return format;
}

/// The name spells the colours of a cell, row by row.
constexpr PixelFormat bayer(Name name) {
  const int step = name.ends_with('8') ? 1 : 2;
  PixelFormat format = packed(name, "", Packing::bayer, step, 8 * step);
  const auto red = static_cast<int>(name.substr(name.find('_') + 1).find('r'));
  format.red_x = red % 2;
  format.red_y = red / 2;
  return format;
}

constexpr std::array kFormats = {
    planar("i420", "yuv420p yuvj420p iyuv yu12", 1, 1),
    PixelFormat{"yv12", "", Family::yuv, 1, 1, {{{0, 0, 1}, {2, 0, 1}, {1, 0, 1}}}},
    semi_planar("nv12", 0, 1),
    semi_planar("nv21", 1, 0),
    planar("i422", "yuv422p yuvj422p y42b 422p yu16", 1, 0),
    planar("i444", "yuv444p yuvj444p y444 444p yu24", 0, 0),
    planar("i411", "yuv411p yuvj411p y41b 411p", 2, 0),
    packed_422("yuyv", "yuyv422 yuy2", 0, 1, 3),
    packed_422("uyvy", "uyvy422 2vuy", 1, 0, 2),
    packed_422("yvyu", "yvyu422", 0, 3, 1),
    gray("gray", "grey gray8 y8 y800"),
    packed_rgb("rgb24", "rgb rgb3", 3, 0, 2),
    packed_rgb("bgr24", "bgr bgr3", 3, 2, 0),
    packed_rgb("rgba", "rgb0 rgbx ab24 xb24", 4, 0, 2),
    packed_rgb("bgra", "bgr0 bgrx ar24 xr24", 4, 2, 0),
    PixelFormat{"p010", "p010le", Family::yuv, 1, 1, {{{0, 0, 2}, {1, 0, 4}, {1, 2, 4}}}, 10, true},
    planar("yuv420p9le", "yuv420p9", 1, 1, 9),
    planar("yuv420p10le", "yuv420p10 i010", 1, 1, 10),
    planar("yuv420p12le", "yuv420p12", 1, 1, 12),
    planar("yuv420p14le", "yuv420p14", 1, 1, 14),
    planar("yuv420p16le", "yuv420p16", 1, 1, 16),
    planar("yuv422p9le", "yuv422p9", 1, 0, 9),
    planar("yuv422p10le", "yuv422p10 i210", 1, 0, 10),
    planar("yuv422p12le", "yuv422p12", 1, 0, 12),
    planar("yuv422p14le", "yuv422p14", 1, 0, 14),
    planar("yuv422p16le", "yuv422p16", 1, 0, 16),
    planar("yuv444p9le", "yuv444p9", 0, 0, 9),
    planar("yuv444p10le", "yuv444p10 i410", 0, 0, 10),
    planar("yuv444p12le", "yuv444p12", 0, 0, 12),
    planar("yuv444p14le", "yuv444p14", 0, 0, 14),
    planar("yuv444p16le", "yuv444p16", 0, 0, 16),
    gray("gray9le", "gray9", 9),
    gray("gray10le", "gray10 y10", 10),
    gray("gray12le", "gray12 y12", 12),
    gray("gray14le", "gray14", 14),
    gray("gray16le", "gray16 y16", 16),
    planar_rgb("gbrp10le", "gbrp10", 10),
    planar_rgb("gbrp12le", "gbrp12", 12),
    planar_rgb("gbrp14le", "gbrp14", 14),
    planar_rgb("gbrp16le", "gbrp16", 16),
    planar_rgb("gbrp9le", "gbrp9", 9),
    planar_rgb("gbrp", "", 8),
    semi_planar("nv16", 0, 1, 1, 0),
    semi_planar("nv61", 1, 0, 1, 0),
    semi_planar("nv24", 0, 1, 0, 0),
    semi_planar("nv42", 1, 0, 0, 0),
    packed_rgb("argb", "0rgb xrgb", 4, 1, 3),
    packed_rgb("abgr", "0bgr xbgr", 4, 3, 1),
};

constexpr std::array kPackedFormats = {
    packed("gray16be", "", Packing::big_endian, 2, 16),
    packed("rgb565le", "rgb565 rgbp", Packing::rgb565, 2, 8),
    packed("rgb565be", "rgbr", Packing::rgb565, 2, 8),
    bayer("bayer_bggr8"),
    bayer("bayer_rggb8"),
    bayer("bayer_gbrg8"),
    bayer("bayer_grbg8"),
    bayer("bayer_bggr16le"),
    bayer("bayer_rggb16le"),
    bayer("bayer_gbrg16le"),
    bayer("bayer_grbg16le"),
    bayer("bayer_bggr16be"),
    bayer("bayer_rggb16be"),
    bayer("bayer_gbrg16be"),
    bayer("bayer_grbg16be"),
};

}  // namespace

std::span<const PixelFormat> pixel_formats() { return kFormats; }

const PixelFormat* find_pixel_format(std::string_view name) {
  const std::string wanted = lower(name);
  for (const std::span table : {pixel_formats(), std::span<const PixelFormat>(kPackedFormats)}) {
    for (const PixelFormat& format : table) {
      if (format.name == wanted) return &format;
      for (Name aliases = format.aliases; !aliases.empty();) {
        if (take_word(aliases) == wanted) return &format;
      }
    }
  }
  return nullptr;
}

const PixelFormat* find_planar_format(Family family, int chroma_shift_x, int chroma_shift_y,
                                      int depth) {
  for (const PixelFormat& format : kFormats) {
    const bool has_planes = format.channels[1].plane != format.channels[2].plane;
    if (has_planes && format.family == family && format.chroma_shift_x == chroma_shift_x &&
        format.chroma_shift_y == chroma_shift_y && format.depth == depth)
      return &format;
  }
  return nullptr;
}

}  // namespace mjpegd
