// `hold`: which pixels are kept, and which are not.

#include <gtest/gtest.h>

#include "backends/registry.h"
#include "encoder/steps/plane.h"
#include "engine/pipeline.h"
#include "tests/support/footage.h"

namespace mjpegd::test {
namespace {

constexpr Size kHeldSize = {266, 134};
using Frames = std::vector<std::shared_ptr<const Frame>>;

struct Shoot {
  double noise = 3;
  std::string_view pixels = "gray";
  int frames = 24;
  Recipe recipe = {.hold = true};
};

struct Footage {
  Frames filmed;
  Frames held;  ///< As they were encoded.
};

/// Films `scene(frame, channel, x, y)` at ten frames a second.
template <class Scene>
Footage shoot(const Shoot& how, Scene scene) {
  const Engine engine(std::move(*make_backend({.name = "cpu", .threads = 2})));
  Pipeline pipeline(engine, how.recipe, {.keeps_input = true});
  FrameFormat format = format_of(how.pixels, kHeldSize.width, kHeldSize.height);
  format.rate = {10, 1};
  Footage footage;
  for (int i = 0; i < how.frames; ++i) {
    const auto frame = film(format, how.noise, i,
                            [&](int c, int x, int y) -> double { return scene(i, c, x, y); });
    pipeline.push(frame);
    footage.filmed.push_back(frame);
    footage.held.push_back(pipeline.pop()->input);
  }
  return footage;
}

int level_at(const Frame& frame, int x, int y, int channel = 0) {
  const auto plane = channel_plane<std::uint8_t>(frame, channel, frame.bytes.data());
  return plane.row(y)[x * plane.step + (plane.depth > 8 ? 1 : 0)];
}

/// Whether the 8 by 8 pixels from that corner are the same in both.
bool same_block(const Frame& a, const Frame& b, int left, int top) {
  for (int i = 0; i < 64; ++i) {
    if (level_at(a, left + i % 8, top + i / 8) != level_at(b, left + i % 8, top + i / 8))
      return false;
  }
  return true;
}

template <class Visit>
void for_each_block(Visit visit) {
  for (int y = 0; y + 8 <= kHeldSize.height; y += 8) {
    for (int x = 0; x + 8 <= kHeldSize.width; x += 8) visit(x, y);
  }
}

/// How far the mean of any 8 by 8 pixels is from the scene's, at worst, in any frame.
template <class Scene>
double worst_error(const Frames& frames, Scene scene, int channel = 0, int shift = 0) {
  double worst = 0;
  for (int i = 0; i < std::ssize(frames); ++i) {
    for_each_block([&](int left, int top) {
      double error = 0;
      for (int k = 0; k < 64; ++k) {
        const int x = (left + k % 8) >> shift;
        const int y = (top + k / 8) >> shift;
        error += level_at(*frames[i], x, y, channel) - scene(i, channel, x, y);
      }
      worst = std::max(worst, std::abs(error) / 64);
    });
  }
  return worst;
}

double empty_room(int /*frame*/, int /*channel*/, int x, int y) { return landscape(x, y); }

double share_renewed(const Frames& held) {
  int renewed = 0;
  int all = 0;
  for (std::size_t i = 4; i < held.size(); ++i) {
    for_each_block([&](int x, int y) {
      renewed += same_block(*held[i], *held[i - 1], x, y) ? 0 : 1;
      ++all;
    });
  }
  return 1.0 * renewed / all;
}

TEST(Hold, AnEmptyRoomKeepsItsPixelsInEveryLayout) {
  for (const std::string_view pixels : {"gray", "i420", "nv12", "uyvy", "bgr24", "p010"})
    EXPECT_LT(share_renewed(shoot({.pixels = pixels, .frames = 12}, empty_room).held), 0.05)
        << pixels;
  for (const double noise : {1, 6})
    EXPECT_LT(share_renewed(shoot({.noise = noise, .frames = 12}, empty_room).held), 0.05) << noise;
}

TEST(Hold, WorksWithEachDenoiser) {
  for (const Denoiser denoiser : {Denoiser::temporal, Denoiser::bilateral, Denoiser::wavelet}) {
    for (const double strength : {3.0, Filters::kAuto}) {
      const Recipe recipe = {.hold = true,
                             .settings = {.filters = {.denoise = strength, .denoiser = denoiser}}};
      EXPECT_LT(share_renewed(shoot({.frames = 12, .recipe = recipe}, empty_room).held), 0.35)
          << static_cast<int>(denoiser) << " at " << strength;
    }
  }
}

TEST(Hold, RenewsEveryPartWithinFiveSeconds) {
  const Footage footage = shoot({.frames = 56}, empty_room);
  for_each_block([&](int x, int y) {
    const auto& [filmed, held] = footage;
    int renewed_at = 0;
    for (int i = 0; i < std::ssize(held); ++i) {
      if (same_block(*held[i], *filmed[i], x, y)) renewed_at = i;
      ASSERT_LT(i - renewed_at, 50) << x << ", " << y;
    }
  });
}

TEST(Hold, ADarkCoatBeforeADarkWallIsNeitherMissedNorLeftBehind) {
  const auto walks = [](int i, int /*channel*/, int x, int y) {
    return x >= 7 * i && x < 7 * i + 40 && y >= 37 && y < 121 ? 12 : 20;
  };
  const auto [filmed, held] = shoot({}, walks);
  EXPECT_LT(worst_error(held, walks), worst_error(filmed, walks) + 2.5);
}

TEST(Hold, NorIsAChangeOfColourAlone) {
  const auto turns_red = [](int i, int c, int x, int y) {
    return c == 2 && i >= 9 && x >= 40 && x < 56 && y >= 20 && y < 36 ? 140 : 128;
  };
  EXPECT_LT(worst_error(shoot({.pixels = "i420", .frames = 12}, turns_red).held, turns_red, 2, 1),
            7);
}

TEST(Hold, FollowsASlowDawn) {
  const auto dawn = [](int i, int /*channel*/, int x, int y) {
    return landscape(x, y) / 4 + 0.2 * i;
  };
  const auto [filmed, held] = shoot({.frames = 30}, dawn);
  EXPECT_LT(worst_error(held, dawn), worst_error(filmed, dawn) + 2);
}

TEST(Hold, LeavesAScreenAsItIs) {
  const auto typing = [](int i, int /*channel*/, int x, int y) {
    return x == 3 * i && y == 70 ? 199 : 200;
  };
  const auto [filmed, held] = shoot({.noise = 0}, typing);
  for (int i = 0; i < std::ssize(held); ++i) EXPECT_EQ(level_at(*held[i], 3 * i, 70), 199);
}

TEST(Hold, DoesNotTakeAPanForNoise) {
  const auto pans = [](int i, int /*channel*/, int x, int y) {
    return 125 + 60 * std::sin(0.1 * (x + 0.5 * i)) * std::sin(0.13 * y);
  };
  const auto [filmed, held] = shoot({.noise = 1}, pans);
  EXPECT_LT(worst_error(held, pans), worst_error(filmed, pans) + 1.5);
}

}  // namespace
}  // namespace mjpegd::test
