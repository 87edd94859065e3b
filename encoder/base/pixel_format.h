#pragma once

#include <array>
#include <cstdint>
#include <span>
#include <string_view>

namespace mjpegd {

/// How raw pixels lie in memory. Every layout is data: no kernel knows a format by name.
struct PixelFormat {
  enum class Family : std::uint8_t { yuv, gray, rgb };

  /// What the engine must undo first, since no back end reads it.
  enum class Packing : std::uint8_t {
    none,
    big_endian,  ///< Grey, with nothing but the order of its bytes to change.
    rgb565,
    bayer,
  };

  /// Sample `x` of a row starts at byte `x * step + offset` of that row in `plane`.
  struct Channel {
    int plane = 0;
    int offset = 0;
    int step = 1;
  };

  std::string_view name;
  std::string_view aliases;  ///< FFmpeg's names and FourCCs, separated by spaces.
  Family family = Family::yuv;
  int chroma_shift_x = 0;  ///< log2 of the subsampling of channels 1 and 2.
  int chroma_shift_y = 0;
  std::array<Channel, 3> channels;  ///< Y, Cb, Cr or R, G, B. Grey has only the first.
  int depth = 8;                    ///< Above 8, samples are little-endian 16-bit words...
  bool high_bits = false;  ///< ...that hold the value in their low bits, unless this is set.

  Packing packing = Packing::none;
  bool big_endian = false;
  int red_x = 0;  ///< Where the red sample is in each 2x2 cell of a Bayer mosaic.
  int red_y = 0;

  [[nodiscard]] constexpr int channel_count() const { return family == Family::gray ? 1 : 3; }
};

/// The formats that the back ends read directly, which have no Packing.
std::span<const PixelFormat> pixel_formats();

/// Finds a format by name or alias, in any letter case. Null if there is none.
const PixelFormat* find_pixel_format(std::string_view name);

/// The format with a plane for each channel, and its values in the low bits. Null if there is none.
const PixelFormat* find_planar_format(PixelFormat::Family family, int chroma_shift_x,
                                      int chroma_shift_y, int depth);

}  // namespace mjpegd
