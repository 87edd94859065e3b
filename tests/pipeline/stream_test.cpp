#include <gtest/gtest.h>

#include "server/media/timeline.h"
#include "server/stream/hub.h"
#include "tests/pipeline/manual_backend.h"

namespace mjpegd {
namespace {

class Streams : public testing::Test {
 protected:
  void publish(Stream::Publisher& publisher, int frames) {
    for (int i = 0; i < frames; ++i) ASSERT_TRUE(publisher.publish(numbered_frame(++pictures), {}));
  }

  std::unique_ptr<Stream::Publisher> claim(const std::string& name, Producer producer = {}) {
    return std::move(*hub.claim(name, std::move(producer)));
  }

  Stream::Subscription watch(const std::string& name, const Fields& keys = {}) const {
    return std::move(*hub.find(name)->subscribe(keys, {}));
  }

  static int number_of(const std::optional<Result<Packet>>& packet) {
    return packet ? static_cast<int>((*packet)->stamp.sequence) : -1;
  }
  static int taken(const Stream::Subscription& viewer) { return number_of(viewer->take()); }

  static Stream::Clock::time_point after(std::chrono::seconds wait) {
    return Stream::Clock::now() + wait + std::chrono::seconds(1);
  }

  Engine engine{std::make_unique<ManualBackend>(1)};
  ManualBackend& backend = static_cast<ManualBackend&>(*engine.backend);
  Hub hub{engine, {.max_streams = 2, .limits = {.queue = 1, .max_renditions = 2}}};
  int pictures = 0;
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
  EXPECT_EQ(status.counts.frames_encoded, 2U);
  EXPECT_EQ(status.counts.frames_dropped, 2U);
  EXPECT_EQ(status.viewers(), 2U);
}

TEST_F(Streams, AReplyingProducersFramesAreNotEncodedTwice) {
  const auto publisher = claim("cam", {.kind = Producer::Kind::replying});
  auto viewer = watch("cam");
  publish(*publisher, 1);
  EXPECT_EQ(backend.in_flight(), 0U);
  publisher->share({});
  EXPECT_EQ(taken(viewer), 0);
}

TEST_F(Streams, AnUnchangedFrameIsSentAgainInItsTurnWithoutEncoding) {
  const auto publisher = claim("cam");
  auto viewer = watch("cam");
  for (int i = 0; i < 2; ++i) ASSERT_TRUE(publisher->publish(numbered_frame(7), {}));
  EXPECT_EQ(taken(viewer), -1);
  backend.finish(0);
  EXPECT_EQ(taken(viewer), 1);
  ASSERT_TRUE(publisher->publish(numbered_frame(7), {}));
  EXPECT_EQ(taken(viewer), 2);
  EXPECT_EQ(backend.in_flight(), 0U);
  publish(*publisher, 1);
  EXPECT_EQ(backend.in_flight(), 1U);
}

TEST_F(Streams, AChangeEncodesTheNewestFrameAgainAndOutlivesTheProducer) {
  auto publisher = claim("cam");
  auto viewer = watch("cam");
  publish(*publisher, 1);
  ASSERT_TRUE(hub.find("cam")->change({{"quality", "5"}}));
  backend.finish(0);
  EXPECT_EQ(taken(viewer), -1) << "that packet has the old quality";
  backend.finish(0);
  EXPECT_EQ((*viewer->take())->quality, 5);
  publisher.reset();
  publish(*claim("cam", {.recipe = {.settings = {.quality = 99}}}), 1);
  backend.finish(1);
  EXPECT_EQ((*viewer->take())->quality, 5);
}

TEST_F(Streams, OnlyAnUnwatchedRenditionMakesWay) {
  const auto publisher = claim("cam");
  auto first = watch("cam", {{"quality", "5"}});
  EXPECT_TRUE(hub.find("cam")->subscribe({{"quality", "05"}}, {}));
  EXPECT_FALSE(hub.find("cam")->subscribe({{"quality", "6"}}, {}));
  first.reset();
  EXPECT_TRUE(hub.find("cam")->subscribe({{"quality", "6"}}, {}));
}

TEST_F(Streams, AViewerWhoseThreadWasLateCatchesUpOnFreshFramesOnly) {
  const auto publisher = claim("cam");
  auto viewer = watch("cam");
  const auto arrive = [&](int number, std::chrono::hours age) {
    const auto frame = numbered_frame(number);
    frame->stamp.arrival -= age;
    ASSERT_TRUE(publisher->publish(frame, {}));
    backend.finish(number);
  };
  taken(viewer);
  for (const int number : {0, 1}) arrive(number, std::chrono::hours(-1));
  EXPECT_EQ(number_of(viewer->take_in_turn()), 0);
  EXPECT_EQ(number_of(viewer->take_in_turn()), 1);
  for (const int number : {2, 3}) arrive(number, std::chrono::hours(1));
  EXPECT_EQ(number_of(viewer->take_in_turn()), 3);
}

TEST_F(Streams, ARenditionWithWorkInHandDoesNotMakeWay) {
  publish(*claim("cam"), 1);
  watch("cam", {{"quality", "5"}});
  EXPECT_FALSE(hub.find("cam")->subscribe({{"quality", "6"}}, {}));
  backend.finish(0);
  EXPECT_TRUE(hub.find("cam")->subscribe({{"quality", "6"}}, {}));
}

TEST_F(Streams, AFrameThatFailedIsTriedAgainForTheNextViewer) {
  publish(*claim("cam"), 1);
  auto viewer = watch("cam");
  backend.fail(0);
  EXPECT_FALSE(*viewer->still());
  viewer.reset();
  viewer = watch("cam");
  backend.finish(0);
  EXPECT_EQ(taken(viewer), 0);
}

TEST_F(Streams, AnOutputGetsEachFrameOnceWhateverTheRecipesDo) {
  std::vector<int> written;
  auto publisher = claim("cam");
  const auto output =
      hub.find("cam")->subscribe({}, {.output = [&](const Packet& packet, const Settings&) {
                                   written.push_back(number_of(packet));
                                 }});
  publish(*publisher, 1);
  backend.finish(0);
  ASSERT_TRUE(hub.find("cam")->change({{"quality", "5"}}));
  backend.finish(0);
  publisher.reset();
  publish(*claim("cam", {.recipe = {.settings = {.restart = 9}}}), 1);
  backend.finish(1);
  EXPECT_EQ(written, (std::vector{0, 1}));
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
  hub.tick();
  EXPECT_NE(hub.find("left"), nullptr);
  hub.tick(after(Hub::kKeepAbandoned));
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
  EXPECT_FALSE(viewer->ended());
  publish(*publisher, 1);
  publisher.reset();
  EXPECT_FALSE(viewer->ended());
  backend.finish(0);
  EXPECT_FALSE(viewer->ended());
  EXPECT_EQ(taken(viewer), 0);
  EXPECT_TRUE(viewer->ended());
}

TEST(FrameGate, HoldsItsRateThroughJitter) {
  for (const int ceiling : {1, 5, 7, 29, 30, 60}) {
    FrameGate gate;
    int passed = 0;
    for (int i = 0; i < 3000; ++i) {
      const std::chrono::duration<double> time(i / 30.0 + i * 7 % 5 * 0.0004);
      passed += gate.admits(time, Ratio{ceiling, 1}) ? 1 : 0;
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
