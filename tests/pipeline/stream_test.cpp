#include <gtest/gtest.h>

#include "server/media/timeline.h"
#include "server/stream/hub.h"
#include "tests/pipeline/manual_backend.h"

namespace mjpegd {
namespace {

class Streams : public testing::Test {
 protected:
  static void publish(Stream::Publisher& publisher, int frames) {
    for (int i = 0; i < frames; ++i) ASSERT_TRUE(publisher.publish(numbered_frame(), {}));
  }

  std::unique_ptr<Stream::Publisher> claim(const std::string& name, Producer producer = {}) {
    return std::move(*hub.claim(name, std::move(producer)));
  }

  Rendition::Subscription watch(const std::string& name) const {
    return {hub.find(name)->rendition(), [] {}};
  }

  static int taken(Rendition::Subscription& viewer) {
    const std::optional<Result<Packet>> newest = viewer.take();
    return newest ? static_cast<int>((*newest)->stamp.sequence) : -1;
  }

  static Stream::Clock::time_point after(std::chrono::seconds wait) {
    return Stream::Clock::now() + wait + std::chrono::seconds(1);
  }

  ManualBackend backend{1};
  Hub hub{backend, {.max_streams = 2, .queue = 1}};
};

TEST_F(Streams, AnUnwatchedStreamIsEncodedOnlyOnDemand) {
  publish(*claim("cam"), 5);
  EXPECT_EQ(backend.in_flight(), 0U);
  auto viewer = watch("cam");
  backend.finish(4);
  EXPECT_EQ(taken(viewer), 4);
  EXPECT_EQ(taken(viewer), -1);
}

TEST_F(Streams, ANewViewerNeverGetsAStaleFrame) {
  const auto publisher = claim("cam");
  publish(*publisher, 1);
  watch("cam");
  publish(*publisher, 1);
  auto viewer = watch("cam");
  backend.finish(0);
  EXPECT_EQ(taken(viewer), -1);
  backend.finish(1);
  EXPECT_EQ(taken(viewer), 1);
}

TEST_F(Streams, ViewersShareOneEncodingAndDropsAreCounted) {
  const auto publisher = claim("cam");
  auto fast = watch("cam");
  auto slow = watch("cam");
  publish(*publisher, 4);
  backend.finish(0);
  EXPECT_EQ(taken(fast), 0);
  backend.finish(3);
  EXPECT_EQ(taken(fast), 3);
  EXPECT_EQ(taken(slow), 3);
  const StreamStatus status = hub.find("cam")->status();
  EXPECT_EQ(status.frames_in, 4U);
  EXPECT_EQ(status.output.frames_encoded, 2U);
  EXPECT_EQ(status.output.frames_dropped, 2U);
  EXPECT_EQ(status.output.viewers, 2U);
}

TEST_F(Streams, AReplyingProducersFramesAreNotEncodedTwice) {
  const auto publisher = claim("cam", {.kind = Producer::Kind::replying});
  auto viewer = watch("cam");
  publish(*publisher, 1);
  EXPECT_EQ(backend.in_flight(), 0U);
  publisher->share({});
  EXPECT_EQ(taken(viewer), 0);
}

TEST_F(Streams, OnlyASilentProducerIsReplaced) {
  const auto first = claim("cam");
  EXPECT_FALSE(hub.claim("cam", {}));
  const auto second = hub.claim("cam", {}, after(Stream::kReplaceableAfter));
  ASSERT_TRUE(second);
  EXPECT_FALSE(first->publish(numbered_frame(), {}));
  publish(**second, 1);

  const auto source = claim("door", {.kind = Producer::Kind::resident});
  EXPECT_FALSE(hub.claim("door", {}, after(Stream::kReplaceableAfter)));
}

TEST_F(Streams, AnAbandonedStreamLastsAMinuteOrWhileWatched) {
  publish(*claim("left"), 1);
  publish(*claim("watched"), 1);
  const auto viewer = watch("watched");
  hub.sweep();
  EXPECT_NE(hub.find("left"), nullptr);
  hub.sweep(after(Hub::kKeepAbandoned));
  EXPECT_EQ(hub.find("left"), nullptr);
  EXPECT_NE(hub.find("watched"), nullptr);
}

TEST_F(Streams, AtTheLimitOnlyAnAbandonedStreamMakesWay) {
  const auto first = claim("a");
  publish(*claim("b"), 1);
  const auto third = claim("c");
  EXPECT_EQ(hub.find("b"), nullptr);
  EXPECT_FALSE(hub.claim("d", {}));
}

TEST_F(Streams, ClosingEndsSubscriptionsAfterTheFramesInFlight) {
  auto publisher = claim("cam");
  auto viewer = watch("cam");
  hub.close();
  EXPECT_FALSE(viewer.ended());
  publish(*publisher, 1);
  publisher.reset();
  EXPECT_FALSE(viewer.ended());
  backend.finish(0);
  EXPECT_FALSE(viewer.ended());
  EXPECT_EQ(taken(viewer), 0);
  EXPECT_TRUE(viewer.ended());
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
