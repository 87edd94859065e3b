// How `adapt` follows a link, on a made-up clock and made-up links.

#include "server/viewers/link_follower.h"

#include <gtest/gtest.h>

#include <cmath>
#include <random>
#include <utility>
#include <vector>

#include "engine/plan.h"

namespace mjpegd {
namespace {

/// A viewer of 100 kB frames at 30 a second.
class Watching {
 public:
  static constexpr double kFullRate = 3e6;  ///< Bytes a second.

  struct Link {
    double round_trip = 0.02;
    /// What may be on its way before a write has to wait.
    double buffer = 100e3;
    /// Rungs shrink by their shares to this power.
    double steepness = 1;
  };

  struct Seen {
    int moves = 0;
    double frames_a_second = 0;
    double worst_delay = 0;
  };

  explicit Watching(const Link& link)
      : link_(link), follower_(ladder_, LinkFollower::Seconds(link.round_trip)) {}

  /// Goes on for so long, on a link that carries this share of the full rate.
  Seen run(double seconds, double share, int frames_a_second = 30) {
    Seen seen;
    const double rate = share * kFullRate;
    for (const auto end = tick_ + std::lround(seconds * kTicksASecond); tick_ < end; ++tick_) {
      queued_ = std::max(queued_ - rate / kTicksASecond, 0.0);
      through_.push_back(written_ - queued_);
      if (tick_ % (kTicksASecond / frames_a_second) == 0) ++waiting_;
      if (waiting_ == 0 || queued_ > link_.buffer) continue;

      const int rung = follower_.rung();
      const double bytes = kFullRate / 30 * std::pow(ladder_.share(rung), link_.steepness) *
                           (0.9 + static_cast<double>(random_() % 100) / 500);
      const auto answered = std::max(tick_ - std::lround(link_.round_trip * kTicksASecond), 0L);
      const LinkFollower::Seconds now(static_cast<double>(tick_) / kTicksASecond);
      follower_.observe({now, LinkFollower::Seconds(1.0 / 30), static_cast<std::size_t>(bytes),
                         std::exchange(waiting_, 0) - 1,
                         static_cast<std::size_t>(written_ - through_[answered])});
      if (follower_.rung() != rung) {
        ++seen.moves;
        waiting_ = 1;
        continue;
      }
      follower_.sent(now, static_cast<std::size_t>(bytes));
      queued_ += std::floor(bytes);
      written_ += std::floor(bytes);
      seen.frames_a_second += 1 / seconds;
      if (rate > 0) seen.worst_delay = std::max(seen.worst_delay, queued_ / rate);
    }
    return seen;
  }

  [[nodiscard]] int rung() const { return follower_.rung(); }
  [[nodiscard]] double share() const { return std::pow(ladder_.share(rung()), link_.steepness); }

 private:
  static constexpr long kTicksASecond = 300;

  Link link_;
  Ladder ladder_{{}};
  LinkFollower follower_;
  std::minstd_rand random_;
  long tick_ = 0;
  std::uint64_t waiting_ = 0;
  double queued_ = 0;
  double written_ = 0;
  std::vector<double> through_;  ///< The bytes that had crossed the link, at each tick.
};

TEST(LinkFollower, StaysAtTheTopOnALinkThatKeepsUpHoweverFarItIs) {
  for (const double round_trip : {0.0, 0.1, 0.7})
    EXPECT_EQ(Watching({.round_trip = round_trip}).run(120, 1.3).moves, 0) << round_trip;
}

TEST(LinkFollower, StepsDownFastToTheBestThatFits) {
  for (const double steepness : {0.75, 1.0, 1.25}) {
    for (const double buffer : {32e3, 100e3, 500e3}) {
      for (const double link : {0.9, 0.5, 0.25, 0.125}) {
        Watching viewer({.buffer = buffer, .steepness = steepness});
        viewer.run(5, 2);
        viewer.run(buffer > 100e3 ? 11 : 5, link);
        const Watching::Seen seen = viewer.run(5, link);
        SCOPED_TRACE(testing::Message() << steepness << ", " << buffer << ", " << link);
        EXPECT_GT(seen.frames_a_second, 29);
        EXPECT_LT(seen.worst_delay, 0.5);
        EXPECT_GT(viewer.share(), link / 2.6);
      }
    }
  }
}

TEST(LinkFollower, SeldomTriesALinkThatStaysSlow) {
  for (int percent = 5; percent < 100; percent += 3) {
    Watching viewer({});
    viewer.run(120, percent / 100.0);
    const Watching::Seen seen = viewer.run(600, percent / 100.0);
    EXPECT_LE(seen.moves, 40) << "a try a minute, of two rungs at most; at " << percent;
    EXPECT_GT(seen.frames_a_second, 29) << percent;
  }
}

TEST(LinkFollower, ClimbsSlowlyOnceTheLinkIsBetter) {
  Watching viewer({});
  viewer.run(5, 0.1);
  const int low = viewer.rung();
  viewer.run(5, 2);
  EXPECT_EQ(viewer.rung(), low);
  EXPECT_EQ(viewer.run(35, 2).moves, low);
  EXPECT_EQ(viewer.rung(), 0);

  viewer.run(900, 0.1);
  viewer.run(90, 2);
  EXPECT_EQ(viewer.rung(), 0) << "even after many tries have failed";
}

TEST(LinkFollower, AnOutageIsNoSlowLink) {
  Watching viewer({});
  for (const double outage : {0.2, 1.0, 10.0}) {
    viewer.run(5, 2);
    viewer.run(outage, 0);
    EXPECT_EQ(viewer.run(5, 2).moves, 0) << outage;
  }
}

TEST(LinkFollower, ARestIsNoProofOfRoom) {
  Watching viewer({});
  viewer.run(5, 0.15);
  int moves = 0;
  for (int i = 0; i < 2; ++i) moves += viewer.run(60, 0.15, 1).moves + viewer.run(3, 0.15).moves;
  EXPECT_EQ(moves, 0);
}

TEST(LinkFollower, DoesNotFollowALinkThatSwings) {
  Watching viewer({});
  int moves = 0;
  for (int i = 0; i < 30; ++i) moves += viewer.run(5, 0.2).moves + viewer.run(5, 1.5).moves;
  EXPECT_LE(moves, 24) << "of 60 swings, and the link is tried only six times";
}

TEST(Ladder, KeepsASizeThatTheViewerGaveAndLowersABitrate) {
  const Recipe top = {.settings = {.quality = 90, .bitrate = 1'000'000}};
  EXPECT_EQ(Ladder({}).recipe(top, 0), top);
  for (int rung = 1; rung <= Ladder::kSmallest; ++rung) {
    const Recipe sized = Ladder(RecipePatch().set(&Reshaping::height, 360)).recipe(top, rung);
    const Recipe above = Ladder(RecipePatch().set(&Reshaping::height, 360)).recipe(top, rung - 1);
    EXPECT_EQ(sized.reshaping, top.reshaping);
    EXPECT_LT(sized.quality_percent, above.quality_percent);
    EXPECT_LT(sized.settings.bitrate, above.settings.bitrate);
  }
  EXPECT_LT(Ladder(RecipePatch().set(&Reshaping::width, 0))
                .recipe(top, Ladder::kSmallest)
                .reshaping.percent,
            50);
}

TEST(Ladder, AScreenKeepsItsSizeAndALegibleQuality) {
  const FrameFormat format = {find_pixel_format("i420"), 1920, 1080};
  for (const auto& [own, reduced] : {std::pair(95, 50), {60, 50}, {50, 50}, {30, 30}}) {
    const Plan planned =
        plan(Ladder({}).recipe({.settings = {.quality = own}}, Ladder::kLegible), format);
    EXPECT_EQ(planned.settings_for({}, {}).quality, reduced);
    EXPECT_EQ(planned.geometry.output, (Size{1920, 1080}));
  }
}

}  // namespace
}  // namespace mjpegd
