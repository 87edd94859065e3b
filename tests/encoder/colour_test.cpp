// Colour bars, made from the standards' formulas, come back as the RGB that they began as.

#include <gtest/gtest.h>

#include <algorithm>
#include <cmath>

#include "tests/support/turbo.h"

namespace mjpegd::test {
namespace {

using Family = PixelFormat::Family;
using Rgb = std::array<int, 3>;

constexpr int kBarWidth = 32;
constexpr std::array<Rgb, 8> kBars = {{{255, 255, 255},
                                       {255, 255, 0},
                                       {0, 191, 191},
                                       {0, 255, 0},
                                       {191, 0, 191},
                                       {255, 0, 0},
                                       {0, 0, 255},
                                       {0, 0, 0}}};

Rgb bar_colour(const PixelFormat& pixels, int bar) {
  return pixels.family == Family::gray ? Rgb{kBars[bar][1], kBars[bar][1], kBars[bar][1]}
                                       : kBars[bar];
}

/// Scaled to 16 bits.
int bar_sample(const FrameFormat& format, int channel, int bar) {
  constexpr std::array<std::array<double, 2>, 3> kWeights = {
      {{0.299, 0.114}, {0.2126, 0.0722}, {0.2627, 0.0593}}};
  const auto [red, blue] = kWeights[static_cast<int>(format.matrix)];
  const Rgb rgb = bar_colour(*format.pixels, bar);
  const double luma = red * rgb[0] + (1 - red - blue) * rgb[1] + blue * rgb[2];
  const std::array<double, 3> yuv = {luma, (rgb[2] - luma) / (2 - 2 * blue),
                                     (rgb[0] - luma) / (2 - 2 * red)};
  const bool chroma = channel > 0 && format.pixels->family == Family::yuv;
  const double level = (format.pixels->family == Family::rgb ? rgb[channel] : yuv[channel]) / 255;

  const int unit = 1 << (format.pixels->depth - 8);
  const int top = 256 * unit - 1;
  const double code = format.range == Range::full
                          ? level * top + (chroma ? 128 * unit : 0)
                          : (chroma ? level * 224 + 128 : level * 219 + 16) * unit;
  return std::min(static_cast<int>(std::lround(code)), top) << (16 - format.pixels->depth);
}

/// The largest error at the centre of each bar.
std::vector<int> bar_errors(const FrameFormat& format, const Settings& settings) {
  const auto frame = guarded_frame(format);
  paint(*frame, [&](int c, int x, int /*y*/) {
    return bar_sample(format, c, (x << (c == 0 ? 0 : format.pixels->chroma_shift_x)) / kBarWidth);
  });
  const Bytes rgb = Turbo().decode_rgb(reference_outcome(frame, settings)).value_or(Bytes());
  std::vector<int> errors(kBars.size());
  for (int bar = 0; bar < std::ssize(kBars); ++bar) {
    for (int c = 0; c < 3; ++c) {
      const int decoded = rgb.at(3 * (bar * kBarWidth + kBarWidth / 2) + c);
      errors[bar] = std::max(errors[bar], std::abs(decoded - bar_colour(*format.pixels, bar)[c]));
    }
  }
  return errors;
}

TEST(Colour, BarsAreWithinThreeLevelsInEveryFormat) {
  for (const PixelFormat& pixels : pixel_formats()) {
    for (const Range range : {Range::limited, Range::full}) {
      for (int matrix = 0; matrix < 3; ++matrix) {
        const FrameFormat format = {&pixels, 8 * kBarWidth - 1,          3, 0, 0,
                                    range,   static_cast<Matrix>(matrix)};
        for (const Sampling sampling :
             {Sampling::source, Sampling::yuv420, Sampling::yuv422, Sampling::yuv444}) {
          EXPECT_LE(std::ranges::max(bar_errors(format, {.quality = 95, .sampling = sampling})), 3)
              << pixels.name << ", matrix " << matrix
              << (range == Range::full ? ", full" : ", limited");
        }
      }
    }
  }
}

TEST(Colour, BlackAndWhiteAreExact) {
  for (const Range range : {Range::limited, Range::full}) {
    for (const int quality : {50, 80, 90, 100}) {
      FrameFormat format = format_of("i420", 8 * kBarWidth, 16);
      format.range = range;
      const std::vector<int> errors = bar_errors(format, {.quality = quality});
      EXPECT_EQ(errors.front(), 0) << quality;
      EXPECT_EQ(errors.back(), 0) << quality;
    }
  }
}

}  // namespace
}  // namespace mjpegd::test
