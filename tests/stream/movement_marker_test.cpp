// What the stamps say of made-up screens and cameras.

#include "server/stream/movement_marker.h"

#include <gtest/gtest.h>

#include <random>

#include "backends/registry.h"
#include "engine/engine.h"

namespace mjpegd {
namespace {

/// Passes grey frames through a SceneReader and a MovementMarker.
class MarkedFrames {
 public:
  static constexpr int kWidth = 640;
  static constexpr int kHeight = 360;

  FrameStamp next(const auto& shade_at) {
    const std::shared_ptr<Frame> frame = *pool_.acquire();
    for (int y = 0; y < kHeight; ++y) {
      for (int x = 0; x < kWidth; ++x) frame->bytes[y * kWidth + x] = shade_at(x, y);
    }
    FrameStamp stamp = {.arrival = now_ += std::chrono::milliseconds(100)};
    marker_.mark(stamp, scenes_.read(*frame, {kWidth, kHeight}), {});
    return stamp;
  }

  /// A soft slope with noise.
  int camera(int x) { return 60 + x / 8 + static_cast<int>(random_() % 7); }

  /// Strokes of two pixels on white, in lines of 16.
  static int text(int x, int y) { return y % 16 < 10 && (x / 2 + y / 16) % 5 == 0 ? 20 : 255; }

 private:
  FrameFormat format_{find_pixel_format("gray"), kWidth, kHeight};
  FramePool pool_{format_, *lay_out(format_), 2};
  Engine engine_{std::move(*make_backend({.name = "cpu", .threads = 1}))};
  SceneReader scenes_{engine_.limits, engine_.backend.workers()};
  MovementMarker marker_;
  std::minstd_rand random_;
  std::chrono::system_clock::time_point now_;
};

bool has_moved(const FrameStamp& stamp) { return stamp.last_movement == stamp.arrival; }

TEST(MovementMarker, AScreenMovesWhenItScrollsButNotWhenALetterIsTyped) {
  MarkedFrames frames;
  for (int top = 0; top < 60; top += 6) {
    const FrameStamp stamp =
        frames.next([&](int x, int y) { return MarkedFrames::text(x, y + top); });
    EXPECT_TRUE(stamp.screen && has_moved(stamp)) << top;
  }
  for (int typed = 0; typed < 400; typed += 8) {
    const FrameStamp stamp = frames.next(
        [&](int x, int y) { return y < 12 && x < typed ? 0 : MarkedFrames::text(x, y + 54); });
    EXPECT_TRUE(stamp.screen && !has_moved(stamp)) << typed;
  }
}

TEST(MovementMarker, TextBesideAVideoIsAScreenUntilTheVideoFillsIt) {
  MarkedFrames frames;
  const auto beside = [&](int x, int y) {
    return x < 200 ? MarkedFrames::text(x, y) : frames.camera(x);
  };
  const auto filled = [&](int x, int /*y*/) { return frames.camera(x); };
  EXPECT_TRUE(frames.next(beside).screen);
  for (int tenths = 1; tenths < 35; ++tenths) EXPECT_EQ(frames.next(filled).screen, tenths < 30);
}

TEST(MovementMarker, ANoisyCameraBetweenBarsIsNoScreenAndMovesOnlyWhenSomethingComes) {
  MarkedFrames frames;
  const auto empty = [&](int x, int /*y*/) { return x < 80 || x >= 560 ? 0 : frames.camera(x); };
  frames.next(empty);
  for (int i = 0; i < 10; ++i) {
    const FrameStamp stamp = frames.next(empty);
    EXPECT_FALSE(stamp.screen || has_moved(stamp));
  }
  EXPECT_TRUE(has_moved(
      frames.next([&](int x, int y) { return x / 16 == 20 && y / 16 == 9 ? 200 : empty(x, y); })));
}

}  // namespace
}  // namespace mjpegd
