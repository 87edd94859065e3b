// What a viewer with `adapt` sees as a picture moves and rests, on a made-up clock and link.

#include "server/viewers/adaptation.h"

#include <gtest/gtest.h>

#include <algorithm>
#include <cmath>
#include <deque>
#include <set>
#include <utility>

namespace mjpegd {
namespace {

/// A viewer of a stream whose own frames take 270 kB, at 30 a second.
class AdaptingViewer {
 public:
  using Seconds = Adaptation::Seconds;

  struct Setup {
    double megabits = 8;
    bool screen = false;
    bool patches = false;  ///< A frame that has not moved then takes 2 kB.
  };

  enum class Source : std::uint8_t { moves, still, ticks_each_second, silent };

  /// Of the frames that arrived in a stretch of time.
  struct Seen {
    std::set<int> rungs;
    int frames = 0;
    int changes_of_rung = 0;
    double first = INFINITY;  ///< In seconds from its start, as is the next.
    double first_of_top = INFINITY;
  };

  explicit AdaptingViewer(const Setup& setup) : setup_(setup) {}

  Seen run(double seconds, Source source) {
    Seen seen;
    const long start = tick_;
    for (const long end = tick_ + std::lround(seconds * kTicksASecond); tick_ < end; ++tick_) {
      if (source != Source::silent && tick_ % (kTicksASecond / 30) == 0) {
        ++waiting_;
        if (source == Source::moves ||
            (source == Source::ticks_each_second && tick_ % kTicksASecond == 0))
          moved_ = now();
      }
      if (written_ - arrived_ < kBacklog) serve();
      arrived_ = std::min(written_, arrived_ + setup_.megabits * 125e3 / kTicksASecond);
      for (; !on_link_.empty() && on_link_.front().first <= arrived_; on_link_.pop_front()) {
        const int rung = on_link_.front().second;
        const double time = static_cast<double>(tick_ - start) / kTicksASecond;
        seen.rungs.insert(rung);
        ++seen.frames;
        seen.changes_of_rung += std::exchange(shown_, rung) != rung ? 1 : 0;
        seen.first = std::min(seen.first, time);
        if (rung == 0) seen.first_of_top = std::min(seen.first_of_top, time);
      }
    }
    return seen;
  }

  [[nodiscard]] bool watches_movement() const { return adaptation_.watches_movement(); }

 private:
  static constexpr long kTicksASecond = 300;
  static constexpr double kBacklog = 32e3;

  [[nodiscard]] Seconds now() const { return Seconds(static_cast<double>(tick_) / kTicksASecond); }

  /// As a ViewerSession does, it acts only on a new frame, or when it asked to be woken.
  void serve() {
    if (waiting_ == 0 && !(wake_at_ && now() >= *wake_at_)) return;
    const int rung = adaptation_.rung();
    const auto queued = static_cast<std::size_t>(written_ - arrived_);
    if (waiting_ == 0 && !holds_) {
      adaptation_.advance(now(), queued);
    } else {
      const bool small = setup_.patches && sent_ == std::pair(rung, moved_);
      const auto bytes = static_cast<std::size_t>(small ? 2e3 : 270e3 * ladder_.share(rung));
      const bool has_moved = std::exchange(offered_, moved_) != moved_;
      holds_ = !adaptation_.admits(
          {Seconds(1.0 / 30), bytes, std::max<std::uint64_t>(std::exchange(waiting_, 0), 1) - 1,
           has_moved ? moved_ : std::nullopt,
           watches_movement() ? std::optional(setup_.screen) : std::nullopt},
          now(), queued);
      if (!holds_) {
        adaptation_.sent(now(), bytes);
        sent_ = {rung, moved_};
        written_ += static_cast<double>(bytes);
        on_link_.emplace_back(written_, rung);
      }
    }
    if (adaptation_.rung() != rung) waiting_ = 1;
    wake_at_ = adaptation_.wake_at(now());
  }

  Setup setup_;
  Ladder ladder_{{}};
  Adaptation adaptation_{ladder_, Seconds(0.005)};
  long tick_ = 0;
  std::uint64_t waiting_ = 0;
  bool holds_ = false;
  std::optional<Seconds> wake_at_;
  std::optional<Seconds> moved_;
  std::optional<Seconds> offered_;
  std::pair<int, std::optional<Seconds>> sent_{-1, {}};
  double written_ = 0;
  double arrived_ = 0;
  std::deque<std::pair<double, int>> on_link_;  ///< The total at each frame's end, and its rung.
  int shown_ = 0;
};

using enum AdaptingViewer::Source;

TEST(Adaptation, ASlowLinkHasAPictureAtOnceAndAFastOneTheFullPicture) {
  for (const bool screen : {false, true}) {
    EXPECT_LT(AdaptingViewer({0.4, screen}).run(1, moves).first, 0.3);
    AdaptingViewer fast({200, screen});
    EXPECT_LT(fast.run(1, moves).first_of_top, 0.05);
    EXPECT_EQ(fast.run(10, moves).rungs, std::set{0});
    EXPECT_FALSE(fast.watches_movement()) << "it costs the stream nothing more";
  }
}

TEST(Adaptation, ACameraThatMovesKeepsPlayingFromTheStartOnAVerySlowLink) {
  const AdaptingViewer::Seen seen = AdaptingViewer({0.4}).run(3, moves);
  EXPECT_EQ(seen.rungs, std::set{Ladder::kSmallest});
  EXPECT_GT(seen.frames, 15);
}

TEST(Adaptation, AScreenGivesUpFramesAndNotLegibility) {
  for (const double megabits : {0.4, 2.0, 8.0, 30.0}) {
    AdaptingViewer viewer({megabits, /*screen=*/true});
    viewer.run(12, moves);
    EXPECT_EQ(viewer.run(60, moves).rungs, std::set{Ladder::kLegible}) << megabits;
  }
}

TEST(Adaptation, TheFullPictureComesWithinTwoSecondsOfEveryMovementsEndAndStays) {
  for (const bool screen : {false, true}) {
    for (const auto after : {still, silent}) {
      for (const double megabits : {3.0, 8.0, 30.0}) {
        AdaptingViewer viewer({megabits, screen});
        SCOPED_TRACE(testing::Message() << screen << ", " << (after == still) << ", " << megabits);
        for (const double seconds : {6.0, 3.1, 4.7}) {
          viewer.run(seconds - 1, moves);
          EXPECT_NE(*viewer.run(1, moves).rungs.rbegin(), 0);
          EXPECT_LT(viewer.run(2, after).first_of_top, 2);
          EXPECT_EQ(viewer.run(10, after).changes_of_rung, 0);
        }
      }
    }
  }
}

TEST(Adaptation, ACameraAtRestIgnoresItsClockAndPlaysSmoothlyOnceItMoves) {
  AdaptingViewer viewer({8});
  viewer.run(5, moves);
  viewer.run(3, still);
  const AdaptingViewer::Seen resting = viewer.run(20, ticks_each_second);
  EXPECT_EQ(resting.rungs, std::set{0});
  EXPECT_GE(resting.frames, 19);
  viewer.run(0.5, moves);
  const AdaptingViewer::Seen moving = viewer.run(3, moves);
  EXPECT_GE(moving.frames, 89);
  EXPECT_EQ(moving.changes_of_rung, 0);
}

TEST(Adaptation, ShortPausesSoonStopBlockingAVerySlowLink) {
  AdaptingViewer viewer({1});
  int full_pictures = 0;
  for (int i = 0; i < 20; ++i) {
    full_pictures += static_cast<int>(viewer.run(4, moves).rungs.count(0));
    full_pictures += static_cast<int>(viewer.run(1.2, still).rungs.count(0));
  }
  EXPECT_LE(full_pictures, 2);
  EXPECT_LT(viewer.run(6, still).first_of_top, 6);
}

TEST(Adaptation, TypingAndWindowsThatOpenKeepAScreenOnTheTopRung) {
  for (const bool patches : {false, true}) {
    AdaptingViewer viewer({3, /*screen=*/true, patches});
    viewer.run(5, moves);
    viewer.run(3, still);
    for (int window = 0; window < 5; ++window) {
      viewer.run(1.0 / 30, moves);
      const AdaptingViewer::Seen seen = viewer.run(5, still);
      EXPECT_EQ(seen.rungs, std::set{0});
      EXPECT_GT(seen.frames, patches ? 120 : 5);
    }
  }
}

}  // namespace
}  // namespace mjpegd
