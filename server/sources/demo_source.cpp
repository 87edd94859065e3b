#include <algorithm>
#include <array>
#include <cmath>
#include <numbers>

#include "server/sources/source.h"

namespace mjpegd {
namespace {

constexpr int kWidth = 1280;
constexpr int kHeight = 720;
constexpr int kRate = 30;
constexpr int kBarsTop = kHeight - 64;
constexpr int kBallRadius = 56;

/// Y, Cb and Cr of the 75% colour bars, in JFIF's levels.
constexpr std::array<std::array<std::uint8_t, 8>, 3> kBars = {
    {{191, 169, 134, 112, 79, 57, 22, 0},
     {128, 33, 160, 65, 191, 96, 224, 128},
     {128, 144, 33, 48, 208, 224, 112, 128}}};

/// A component's background: its level, plus a wave along the rows times a wave down the columns.
struct Swell {
  int level;
  double height;
  double cycles;  ///< Across the picture.
  double speed;   ///< In cycles a second.
};
constexpr std::array<Swell, 3> kSwells = {
    {{96, 44, 1.6, 0.11}, {156, 36, 0.9, -0.07}, {122, 42, 0.7, 0.05}}};

double wave(double cycles) { return std::sin(2 * std::numbers::pi * cycles); }

/// One plane of the picture, `scale` times smaller than the first.
struct Canvas {
  std::uint8_t* pixels;
  int scale;

  [[nodiscard]] int width() const { return kWidth / scale; }
  [[nodiscard]] std::uint8_t* row(int y) const { return pixels + std::ptrdiff_t{y} * width(); }
};

void paint_background(const Canvas& canvas, const Swell& swell, double time) {
  std::array<std::int16_t, kWidth> across{};
  for (int x = 0; x < canvas.width(); ++x) {
    const double phase = swell.cycles * x / canvas.width() + swell.speed * time;
    across[x] = static_cast<std::int16_t>(4 * swell.height * wave(phase));
  }
  for (int y = 0; y < kBarsTop / canvas.scale; ++y) {
    const double phase = swell.cycles * y / canvas.width() - 0.6 * swell.speed * time;
    const auto down = static_cast<std::int16_t>(128 * wave(phase));
    std::transform(across.begin(), across.begin() + canvas.width(), canvas.row(y),
                   [level = swell.level, down](int lift) { return level + (lift * down >> 9); });
  }
}

void paint_bars(const Canvas& canvas, const std::array<std::uint8_t, 8>& levels) {
  const std::ptrdiff_t bar = canvas.width() / std::ssize(levels);
  for (int y = kBarsTop / canvas.scale; y < kHeight / canvas.scale; ++y) {
    for (int i = 0; i < std::ssize(levels); ++i)
      std::fill_n(canvas.row(y) + i * bar, bar, levels[i]);
  }
}

void paint_ball(const Canvas& canvas, int level, double time) {
  const double sweep = std::abs(std::fmod(time / 4, 2) - 1);
  const double bounce = std::abs(wave(time / 3));
  const double radius = 1.0 * kBallRadius / canvas.scale;
  const double centre_x = radius + sweep * (canvas.width() - 2 * radius);
  const double centre_y = (kBarsTop - kBallRadius - bounce * kHeight * 0.65) / canvas.scale;
  const int right = std::min(static_cast<int>(centre_x + radius) + 1, canvas.width());
  for (int y = static_cast<int>(centre_y - radius); y < centre_y + radius; ++y) {
    for (int x = static_cast<int>(centre_x - radius); x < right; ++x) {
      const double cover = std::clamp(radius - std::hypot(x - centre_x, y - centre_y), 0.0, 1.0);
      canvas.row(y)[x] = static_cast<std::uint8_t>(std::lerp(canvas.row(y)[x], level, cover));
    }
  }
}

class DemoSource final : public FrameSource {
 public:
  explicit DemoSource(const FrameLimits& limits)
      : pool_(format_, *lay_out(format_), kIdleFrames, limits.memory) {}

  Result<std::shared_ptr<Frame>> next() override {
    std::shared_ptr<Frame> frame = TRY(pool_.acquire());
    const double time = static_cast<double>(frames_++) / kRate;
    for (int c = 0; c < 3; ++c) {
      const Canvas canvas{frame->bytes.data() + frame->layout.planes[c].offset, c == 0 ? 1 : 2};
      paint_background(canvas, kSwells[c], time);
      paint_ball(canvas, c == 0 ? 245 : 128, time);
      paint_bars(canvas, kBars[c]);
    }
    return frame;
  }

  Result<> rewind() override {
    frames_ = 0;
    return {};
  }

  [[nodiscard]] bool recorded() const override { return true; }

 private:
  const FrameFormat format_{.width = kWidth, .height = kHeight, .rate = {kRate, 1}};
  FramePool pool_;
  std::uint64_t frames_ = 0;
};

}  // namespace

OpenedSource open_demo(const SourceRequest& request) {
  TRY(request.limits.check_pixels({kWidth, kHeight}));
  return {std::make_unique<DemoSource>(request.limits)};
}

}  // namespace mjpegd
