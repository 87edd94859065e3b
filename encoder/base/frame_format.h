#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <numeric>

#include "encoder/base/colour_profile.h"
#include "encoder/base/pixel_format.h"
#include "encoder/base/result.h"

namespace mjpegd {

inline constexpr int kMaxSide = 16384;
inline constexpr int kMaxBands = 256;
inline constexpr int kMaxStride = 1 << 17;
inline constexpr int kMaxPlaneHeight = 2 * kMaxSide;

enum class Range : std::uint8_t { limited, full };
enum class Matrix : std::uint8_t { bt601, bt709, bt2020 };
enum class TransferCurve : std::uint8_t { sdr, hlg, pq };
enum class Interlacing : std::uint8_t { none, top_field_first, bottom_field_first };

/// Whether a frame's bytes are a JPEG, and whether viewers may be given that as it is. With
/// `two_fields`, they are two JPEGs that each have every other row.
enum class Jpeg : std::uint8_t { no, passable, must_be_encoded, two_fields };

/// What brings a stored picture upright: a turn clockwise, and then left and right swapped.
struct Orientation {
  int degrees = 0;
  bool mirrored = false;

  bool operator==(const Orientation&) const = default;
};

struct Size {
  int width = 0;
  int height = 0;

  bool operator==(const Size&) const = default;
};

struct Point {
  int x = 0;
  int y = 0;

  bool operator==(const Point&) const = default;
};

/// Both terms are positive.
struct Ratio {
  int numerator = 1;
  int denominator = 1;

  bool operator==(const Ratio&) const = default;
};

constexpr Ratio reduce(Ratio ratio) {
  const int common = std::gcd(ratio.numerator, ratio.denominator);
  return {ratio.numerator / common, ratio.denominator / common};
}

/// Everything about a stream's raw frames, with nothing left to guess.
struct FrameFormat {
  const PixelFormat* pixels = pixel_formats().data();
  int width = 0;
  int height = 0;
  int stride = 0;        ///< Bytes a row of the first plane, 0 if tight. Chroma is in proportion.
  int plane_height = 0;  ///< Rows of the first plane, 0 if tight. Chroma is in proportion.
  Range range = Range::full;
  Matrix matrix = Matrix::bt601;
  Ratio rate = {30, 1};  ///< Frames a second.
  Ratio pixel_aspect;
  /// A spectral cube has several grey planes in a row. Code without bands sees only the first.
  int bands = 1;

  Jpeg jpeg = Jpeg::no;  ///< For a JPEG, `pixels` is what it decodes to.
  Orientation orientation;
  Orientation ignored_orientation;  ///< What its tags said, under `orientation=ignore`.
  Interlacing interlacing = Interlacing::none;
  TransferCurve transfer = TransferCurve::sdr;
  ColourProfile profile;
  bool tone_map = true;       ///< HDR is brought to SDR, for a codec that does not keep samples.
  bool rate_guessed = false;  ///< Its source states no rate, so `rate` is only a guess.
  bool altered = false;       ///< Its source's samples had to be changed to fit `pixels`.

  bool operator==(const FrameFormat&) const = default;
};

/// Where the planes of a frame lie in its bytes.
struct FrameLayout {
  struct Plane {
    std::size_t offset = 0;
    std::size_t stride = 0;
    std::size_t row_bytes = 0;  ///< Without padding.
    int rows = 0;               ///< Without padding.
  };

  std::array<Plane, 3> planes;
  int plane_count = 0;
  std::size_t bytes = 0;
  std::size_t band_bytes = 0;
};

/// Lays a format out, or says which of its sizes is impossible.
Result<FrameLayout> lay_out(const FrameFormat& format);

}  // namespace mjpegd
