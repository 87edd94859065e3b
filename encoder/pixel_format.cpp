#include "encoder/pixel_format.h"

#include <algorithm>
#include <cctype>
#include <string>

namespace mjpegd {
namespace {

using Family = PixelFormat::Family;
using Name = std::string_view;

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

constexpr PixelFormat semi_planar(Name name, int cb, int cr) {
  return {name, "", Family::yuv, 1, 1, {{{0, 0, 1}, {1, cb, 2}, {1, cr, 2}}}};
}

constexpr PixelFormat packed_422(Name name, Name aliases, int y, int cb, int cr) {
  return {name, aliases, Family::yuv, 1, 0, {{{0, y, 2}, {0, cb, 4}, {0, cr, 4}}}};
}

constexpr PixelFormat packed_rgb(Name name, Name aliases, int step, int red, int blue) {
  return {name, aliases, Family::rgb, 0, 0, {{{0, red, step}, {0, 1, step}, {0, blue, step}}}};
}

/// Green comes first, as in FFmpeg.
constexpr PixelFormat planar_rgb(Name name, Name aliases, int depth) {
  return {name, aliases, Family::rgb, 0, 0, {{{2, 0, 2}, {0, 0, 2}, {1, 0, 2}}}, depth};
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

};

}  // namespace

std::span<const PixelFormat> pixel_formats() { return kFormats; }

const PixelFormat* find_pixel_format(std::string_view name) {
  if (name.empty() || name.find(' ') != Name::npos) return nullptr;
  std::string word = ' ' + std::string(name) + ' ';
  for (char& letter : word) {
    letter = static_cast<char>(std::tolower(static_cast<unsigned char>(letter)));
  }
  for (const PixelFormat& format : kFormats) {
    const std::string words =
        ' ' + std::string(format.name) + ' ' + std::string(format.aliases) + ' ';
    if (words.find(word) != std::string::npos) return &format;
  }
  return nullptr;
}

}  // namespace mjpegd
