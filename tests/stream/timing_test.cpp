#include <gtest/gtest.h>

#include "engine/frame_gate.h"
#include "engine/timeline.h"
#include "server/stream/rate_meter.h"

namespace mjpegd {
namespace {

TEST(FrameGate, HoldsItsRateThroughJitter) {
  const PreparedFrame frame(std::make_shared<Frame>(), 0);
  for (const int ceiling : {1, 5, 7, 29, 30, 60}) {
    FrameGate gate;
    int passed = 0;
    for (int i = 0; i < 3000; ++i) {
      const std::chrono::duration<double> time(i / 30.0 + i * 7 % 5 * 0.0004);
      passed += FrameGate::admits(gate.judge(time, frame, {.fps = Ratio{ceiling, 1}})) ? 1 : 0;
    }
    EXPECT_NEAR(passed, 100 * std::min(ceiling, 30), 2) << ceiling;
  }
}

TEST(RateMeter, MeasuresAndThenForgets) {
  RateMeter meter;
  auto now = RateMeter::Clock::time_point(std::chrono::hours(1));
  for (int i = 0; i < 60; ++i) meter.add(2, now += std::chrono::milliseconds(40));
  EXPECT_DOUBLE_EQ(meter.per_second(now), 50);
  EXPECT_EQ(meter.per_second(now + std::chrono::seconds(4)), 0);
}

TEST(Timeline, FollowsRisingTimestampsAndElseTheRate) {
  Timeline timeline;
  const auto place = [&](std::optional<std::int64_t> pts) {
    return timeline.place({.pts = pts}, {10, 1}).count();
  };
  EXPECT_EQ(place(5000), 0);
  EXPECT_EQ(place(12000), 7000);
  EXPECT_EQ(place(5000), 107000);
  EXPECT_EQ(place(6000), 108000);
  EXPECT_EQ(place(std::nullopt), 208000);
}

}  // namespace
}  // namespace mjpegd
