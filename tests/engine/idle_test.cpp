// `idle_fps`: which frames count as a change.

#include <gtest/gtest.h>

#include "backends/registry.h"
#include "engine/pipeline.h"
#include "tests/support/footage.h"

namespace mjpegd::test {
namespace {

using Numbers = std::vector<int>;

struct Clip {
  double noise = 0;
  std::string_view pixels = "i420";
  std::optional<Rectangle> crop;
  Ratio idle_fps = {1, 60};
  int frames = 16;
  int copies = 1;  ///< Of each frame's noise.
};

/// The frames that are sent of `scene(frame, channel, x, y)`, at ten a second.
template <class Scene>
Numbers sent(const Clip& clip, Scene scene) {
  const Engine engine(std::move(*make_backend({.name = "cpu", .threads = 2})));
  Pipeline pipeline(engine, {.idle_fps = clip.idle_fps, .reshaping = {.crop = clip.crop}}, {});
  Numbers numbers;
  for (int i = 0; i < clip.frames; ++i) {
    const auto frame = film(format_of(clip.pixels, 202, 122), clip.noise, i / clip.copies,
                            [&](int c, int x, int y) -> double { return scene(i, c, x, y); });
    frame->stamp.pts = i * 100'000;
    pipeline.push(frame);
    if (pipeline.pop()->kind == Encoder::Outcome::Kind::encoded) numbers.push_back(i);
  }
  return numbers;
}

double nothing_moves(int /*frame*/, int /*channel*/, int x, int y) { return landscape(x, y); }

TEST(Idle, NoiseIsNoChange) {
  for (const double noise : {0, 1, 4, 10})
    EXPECT_EQ(sent({.noise = noise, .idle_fps = {2, 1}}, nothing_moves), (Numbers{0, 5, 10, 15}))
        << noise;
}

TEST(Idle, ACaretInAnyCornerGoesOutAtOnce) {
  for (const std::string_view pixels : {"i420", "yuyv", "bgr24", "gray16le"}) {
    for (const Point at : {Point{0, 0}, Point{201, 110}}) {
      const auto blinks = [at](int i, int c, int x, int y) {
        return c == 0 && x == at.x && y >= at.y && y < at.y + 12 && i / 6 == 1 ? 255 : 60;
      };
      EXPECT_EQ(sent({.noise = 3, .pixels = pixels}, blinks), (Numbers{0, 6, 12})) << pixels;
    }
  }
}

TEST(Idle, OnAScreenSoDoesOnePixelOrAShiftByOne) {
  EXPECT_EQ(sent({}, [](int i, int c, int x,
                        int y) { return c == 0 && x == 50 && y == 50 && i >= 7 ? 140 : 200; }),
            (Numbers{0, 7}));
  EXPECT_EQ(sent({}, [](int i, int c, int x,
                        int y) { return c == 0 && x == 49 + i / 9 && y < 12 ? 150 : 200; }),
            (Numbers{0, 9}));
}

TEST(Idle, SoDoesEachNewPageOfFaintText) {
  const auto pages = [](int i, int c, int x, int y) {
    const auto glyph =
        static_cast<unsigned>(x / 6 * 7919 + y / 10 * 104729 + i / 10 * 613) * 2654435761U;
    return c == 0 && (glyph >> (8 + x % 6 / 2 + y % 10 / 2 * 3) & 1) != 0 ? 90 : 30;
  };
  EXPECT_EQ(sent({.frames = 50}, pages), (Numbers{0, 10, 20, 30, 40}));
}

TEST(Idle, ACameraThatGivesEachFrameTwiceRests) {
  EXPECT_LE(sent({.noise = 4, .frames = 40, .copies = 2}, nothing_moves).size(), 2U);
}

TEST(Idle, AChangeOfColourAloneCounts) {
  EXPECT_EQ(
      sent({.noise = 3}, [](int i, int c, int x,
                            int y) { return c == 2 && x < 6 && y < 6 && i >= 9 ? 190 : 128; }),
      (Numbers{0, 9}));
}

TEST(Idle, ASlowDriftAddsUp) {
  const Numbers numbers = sent({.noise = 3, .frames = 60}, [](int i, int /*c*/, int x, int y) {
    return landscape(x, y) + i / 4.0;
  });
  EXPECT_GE(numbers.size(), 3U);
  EXPECT_LE(numbers.size(), 6U);
}

TEST(Idle, APanIsNotTakenForNoise) {
  const auto pans = [](int i, int /*c*/, int x, int y) {
    return landscape(x + 3 * std::max(i - 9, 0), y);
  };
  EXPECT_EQ(sent({.noise = 3}, pans), (Numbers{0, 10, 11, 12, 13, 14, 15}));
}

TEST(Idle, OnlyTheCroppedPartCounts) {
  const auto walks = [](int i, int c, int x, int y) {
    return c == 0 && x / 12 == i && y < 20 ? 250 : 100;
  };
  EXPECT_EQ(sent({.noise = 2, .crop = Rectangle{{100, 60}, 0, 60}}, walks), Numbers{0});
  EXPECT_EQ(sent({.noise = 2, .crop = Rectangle{{12, 60}, 96, 0}}, walks),
            (Numbers{0, 7, 8, 9, 10}));
}

}  // namespace
}  // namespace mjpegd::test
