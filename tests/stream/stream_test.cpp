#include <gtest/gtest.h>

#include <random>
#include <thread>

#include "server/stream/hub.h"
#include "server/stream/intake.h"
#include "server/stream/ladder.h"
#include "server/viewers/viewer.h"
#include "tests/support/manual_backend.h"

namespace mjpegd {
namespace {

using Sequences = std::vector<std::uint64_t>;

RecipePatch keys(const std::string& words) { return *RecipePatch::parse(split_fields(words)); }

class Streams : public testing::Test {
 protected:
  using Watcher = std::unique_ptr<Subscription>;

  void TearDown() override { backend.finish_all(); }

  Result<> send(const Publisher& publisher, std::shared_ptr<Frame> frame) {
    Intake intake(engine, publisher, [] {});
    Result<> taken = intake.take(std::move(frame), {});
    backend.run_tasks();
    return taken;
  }

  void publish(Publisher& publisher, int frames) {
    for (int i = 0; i < frames; ++i) EXPECT_TRUE(send(publisher, numbered_frame(++pictures)));
  }

  std::unique_ptr<Publisher> claim(const std::string& name, Producer producer = {}) {
    return std::move(*hub.claim(name, std::move(producer)));
  }

  [[nodiscard]] Watcher watch(const std::string& name, const RecipePatch& own = {},
                              Reader::Kind kind = Reader::Kind::viewer) const {
    return std::move(*hub.find(name)->subscribe({own}, {kind}));
  }

  static int taken(const Watcher& watcher) {
    const std::optional<Message> message = watcher->take();
    return message ? static_cast<int>(message->packet->stamp.sequence) : -1;
  }

  static int newest(const Watcher& watcher) {
    watcher->skip_to_newest();
    return taken(watcher);
  }

  static Stream::Clock::time_point after(std::chrono::seconds wait) {
    return Stream::Clock::now() + wait + std::chrono::seconds(1);
  }

  Engine engine{std::make_unique<ManualBackend>(1), {}, {nullptr, [](Frame&, std::string_view) {}}};
  ManualBackend& backend = static_cast<ManualBackend&>(engine.backend);
  Hub hub{engine, {.max_streams = 2, .limits = {.queue = 1, .max_renditions = 2}}};
  int pictures = 0;
};

TEST_F(Streams, AnUnwatchedStreamIsEncodedOnlyOnDemand) {
  publish(*claim("cam"), 5);
  EXPECT_EQ(backend.in_flight(), Sequences{});
  auto viewer = watch("cam");
  backend.finish(4);
  EXPECT_EQ(taken(viewer), 4);
  EXPECT_EQ(taken(viewer), -1);
}

TEST_F(Streams, AViewerOfAnotherNodesStreamGetsTheFramesOfAProducerHere) {
  const std::shared_ptr<Stream> stream = *hub.find_or_create("cam");
  Viewer viewer = std::move(*Viewer::open(stream, Codec::jpeg, {}));
  const auto now = Stream::Clock::now();
  stream->follow_other_node(now, Size{16, 16}, 900);
  stream->viewed_renditions(now).at(0)->relayed_feed()->push(Packet{.stamp = {.sequence = 905}});
  EXPECT_EQ((*viewer.take())->stamp.sequence, 905);

  publish(*claim("cam"), 1);
  backend.finish_all();
  const std::optional<Packet> packet = *viewer.take();
  ASSERT_TRUE(packet);
  EXPECT_GE(packet->stamp.sequence, 900);
}

TEST_F(Streams, NothingIsRelayedForAViewerThatStaysStalled) {
  const std::shared_ptr<Stream> stream = *hub.find_or_create("cam");
  const auto viewer = watch("cam");
  const auto now = Stream::Clock::now();
  stream->viewed_renditions(now).at(0)->relayed_feed()->push(Packet{});
  EXPECT_EQ(stream->viewed_renditions(now + std::chrono::seconds(2)).size(), 1);
  EXPECT_EQ(stream->viewed_renditions(now + std::chrono::seconds(4)).size(), 0);
  EXPECT_TRUE(viewer->take());
  EXPECT_EQ(stream->viewed_renditions(now + std::chrono::seconds(4)).size(), 1);
}

TEST_F(Streams, ASlowProducerHasThreeFramePeriods) {
  const auto publisher = claim("cam");
  const std::shared_ptr<Frame> frame = numbered_frame(1);
  frame->format.rate = {1, 5};
  ASSERT_TRUE(send(*publisher, frame));
  EXPECT_FALSE(hub.claim("cam", {}, after(std::chrono::seconds(5))));
  EXPECT_TRUE(hub.claim("cam", {}, after(std::chrono::seconds(15))));
}

TEST_F(Streams, ANewViewerNeverGetsAStaleFrame) {
  const auto publisher = claim("cam");
  publish(*publisher, 1);
  watch("cam").reset();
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
  EXPECT_EQ(newest(slow), 3);
  const StreamStatus status = hub.find("cam")->status();
  EXPECT_EQ(status.frames_in, 4U);
  EXPECT_EQ(status.counts.frames_encoded, 2U);
  EXPECT_EQ(status.counts.frames_dropped, 2U);
  EXPECT_EQ(status.viewers(), 2U);
}

TEST_F(Streams, NothingIsEncodedForAStalledViewerUntilItTakesAgain) {
  const auto publisher = claim("cam");
  auto viewer = watch("cam");
  publish(*publisher, 1);
  backend.finish(0);
  std::this_thread::sleep_for(Channel::kStalledAfter + std::chrono::milliseconds(10));
  publish(*publisher, 2);
  EXPECT_EQ(backend.in_flight(), Sequences{});
  EXPECT_EQ(taken(viewer), -1) << "the first frame is stale by now";
  backend.finish(2);
  EXPECT_EQ(taken(viewer), 2);
}

TEST_F(Streams, RecordingsComeBeforeTheStreamsOwnViewersAndThoseBeforeOthers) {
  const auto publisher = claim("cam");
  const auto priority_for = [&](const Watcher& /*watcher*/) {
    publish(*publisher, 1);
    const Priority priority = backend.priority_of(backend.in_flight().at(0));
    backend.finish_all();
    return priority;
  };
  EXPECT_EQ(priority_for(watch("cam", {}, Reader::Kind::output)), Priority::recording);
  EXPECT_EQ(priority_for(watch("cam")), Priority::stream);
  EXPECT_EQ(priority_for(watch("cam", keys("quality=5"))), Priority::viewer);
}

TEST_F(Streams, AReplyingProducersFramesAreNotEncodedTwice) {
  const auto publisher = claim("cam");
  auto viewer = watch("cam");
  Pipeline reply(engine, {}, {});
  ASSERT_TRUE(Intake(reply, publisher.get()).take(numbered_frame(), {}));
  EXPECT_EQ(backend.in_flight(), Sequences{0});
  backend.finish(0);
  EXPECT_EQ(taken(viewer), 0) << "it does not wait for the reply to be read";
  EXPECT_TRUE(reply.try_pop()->packet);
}

TEST_F(Streams, AnUnchangedFrameIsSentAgainInItsTurnWithoutEncoding) {
  const auto publisher = claim("cam");
  auto viewer = watch("cam");
  Intake intake(engine, *publisher, [] {});
  const auto send_pixel = [&](int pixel) {
    ASSERT_TRUE(intake.take(numbered_frame(pixel), {}));
    backend.run_tasks();
  };
  for (int i = 0; i < 2; ++i) send_pixel(7);
  EXPECT_EQ(taken(viewer), -1);
  backend.finish(0);
  EXPECT_EQ(newest(viewer), 1);
  send_pixel(7);
  EXPECT_EQ(taken(viewer), 2);
  EXPECT_EQ(backend.in_flight(), Sequences{});
  send_pixel(8);
  EXPECT_EQ(backend.in_flight(), Sequences{3});
}

TEST_F(Streams, AChangeEncodesTheNewestFrameAgainAndOutlivesTheProducer) {
  auto publisher = claim("cam");
  auto viewer = watch("cam");
  publish(*publisher, 1);
  ASSERT_TRUE(hub.find("cam")->change(keys("quality=5")));
  backend.finish(0);
  EXPECT_EQ(taken(viewer), -1) << "that packet has the old quality";
  backend.finish(0);
  EXPECT_EQ(viewer->take()->packet->quality, 5);
  publisher.reset();
  publish(*claim("cam", {.keys = keys("quality=99")}), 1);
  backend.finish(1);
  EXPECT_EQ(viewer->take()->packet->quality, 5);
}

TEST_F(Streams, FramesInFlightAreRecordedUnderTheKeysThatTheyBeganWith) {
  const auto publisher = claim("cam");
  const auto output = watch("cam", {}, Reader::Kind::output);
  publish(*publisher, 2);
  ASSERT_TRUE(hub.find("cam")->change(keys("quality=5")));
  backend.finish_all();
  publish(*publisher, 1);
  backend.finish_all();
  for (const int quality : {80, 80, 5}) EXPECT_EQ(output->take()->packet->quality, quality);
  EXPECT_EQ(taken(output), -1);
}

TEST_F(Streams, EveryFrameIsRecordedOnceOrCountedAsDroppedWhateverHappens) {
  for (unsigned seed = 0; seed < 50; ++seed) {
    SCOPED_TRACE(seed);
    std::mt19937 random(seed);
    auto publisher = claim("cam");
    const std::shared_ptr<Stream> stream = hub.find("cam");
    const auto output = watch("cam", {}, Reader::Kind::output);
    auto intake = std::make_unique<Intake>(engine, *publisher, [] {});
    for (int step = 0; step < 100; ++step) {
      const Sequences flying = backend.in_flight();
      const unsigned event = random() % 12;
      if (event < 5 || flying.empty()) {
        ASSERT_TRUE(intake->take(numbered_frame(random() % 3), {}));
        backend.run_tasks();
      } else if (event < 9) {
        backend.finish(flying.front());
      } else if (event == 9) {
        backend.abandon(flying.front());
      } else if (event == 10) {
        ASSERT_TRUE(stream->change(keys("quality=" + std::to_string(1 + random() % 3))));
      } else {
        publisher.reset();
        publisher = claim("cam", {.keys = keys("restart=" + std::to_string(random() % 2))});
        intake = std::make_unique<Intake>(engine, *publisher, [] {});
      }
    }
    hub.remove("cam", "a test");
    backend.finish_all();
    std::uint64_t recorded = 0;
    for (int last = -1; !output->cursor().ended(); ++recorded) {
      const int sequence = taken(output);
      ASSERT_GT(sequence, std::exchange(last, sequence));
    }
    const StreamStatus status = stream->status();
    EXPECT_EQ(status.frames_in, recorded + status.counts.frames_dropped);
  }
}

TEST_F(Streams, OnlyAnUnwatchedRenditionMakesWay) {
  const auto publisher = claim("cam");
  auto first = watch("cam", keys("quality=5"));
  EXPECT_TRUE(hub.find("cam")->subscribe({.keys = keys("quality=05")}, {}));
  EXPECT_FALSE(hub.find("cam")->subscribe({.keys = keys("quality=6")}, {}));
  first.reset();
  EXPECT_TRUE(hub.find("cam")->subscribe({.keys = keys("quality=6")}, {}));
}

TEST_F(Streams, RungsTakeNoRenditionFromOtherViewers) {
  const auto publisher = claim("cam");
  std::vector<Watcher> adapting;
  adapting.reserve(Ladder::kRungs);
  for (int rung = 0; rung < Ladder::kRungs; ++rung)
    adapting.push_back(std::move(*hub.find("cam")->subscribe({.rung = rung}, {})));
  const auto other = watch("cam", keys("quality=5"));
  EXPECT_TRUE(hub.find("cam")->subscribe({.keys = keys("quality=5"), .rung = 3}, {}));
  EXPECT_FALSE(hub.find("cam")->subscribe({.keys = keys("quality=6"), .rung = 3}, {}));
}

TEST_F(Streams, ARenditionWithWorkInHandDoesNotMakeWay) {
  publish(*claim("cam"), 1);
  watch("cam", keys("quality=5")).reset();
  EXPECT_FALSE(hub.find("cam")->subscribe({.keys = keys("quality=6")}, {}));
  backend.finish(0);
  EXPECT_TRUE(hub.find("cam")->subscribe({.keys = keys("quality=6")}, {}));
}

TEST_F(Streams, AFrameThatFailedIsTriedAgainForTheNextViewer) {
  publish(*claim("cam"), 1);
  auto viewer = watch("cam", {}, Reader::Kind::snapshot);
  backend.fail(0);
  EXPECT_FALSE(viewer->take()->packet);
  viewer.reset();
  viewer = watch("cam");
  backend.finish(0);
  EXPECT_EQ(taken(viewer), 0);
}

TEST_F(Streams, AStillThatFoundNoMemoryIsInTheStatusAndIsTriedAgain) {
  const auto publisher = claim("cam");
  publish(*publisher, 1);
  auto viewer = watch("cam");
  backend.fail(0, Error::Code::out_of_memory);
  EXPECT_NE(hub.find("cam")->status().renditions[0].error, "");
  hub.tick(after(std::chrono::seconds(1)));
  backend.finish_all();
  EXPECT_FALSE(viewer->take()->packet->stamp.no_signal);
  EXPECT_EQ(hub.find("cam")->status().renditions[0].error, "");
}

TEST_F(Streams, AViewerKeepsItsCodecAndItsStream) {
  const auto publisher = claim("cam");
  Result<Viewer> viewer = Viewer::open(hub.find("cam"), Codec::jpeg, {.codec = Codec::jpeg});
  ASSERT_TRUE(hub.find("cam")->change(keys("codec=j2k")));
  publish(*publisher, 1);
  backend.finish_all();
  hub.remove("cam", "a test");
  for (int takes = 0; takes < 3; ++takes) EXPECT_FALSE(*viewer->take());
  EXPECT_TRUE(viewer->ended());
  EXPECT_EQ(hub.find("cam"), nullptr);
}

TEST_F(Streams, AProducerAsksAgainOnlyOnceSomethingHasChanged) {
  const auto publisher = claim("cam");
  Stream& stream = publisher->stream();
  const auto viewer = watch("cam");
  const std::uint64_t version = stream.version();
  publish(*publisher, 3);
  EXPECT_EQ(stream.version(), version);

  ASSERT_TRUE(stream.change(keys("mask=1x1+0+0")));
  EXPECT_NE(stream.version(), version);
  EXPECT_FALSE(stream.admit(publisher->tenancy(), numbered_frame()->format)->needs.mask.empty());
}

TEST_F(Streams, OnlyASilentProducerIsReplaced) {
  const auto first = claim("cam");
  EXPECT_FALSE(hub.claim("cam", {}));
  const auto second = hub.claim("cam", {}, after(ProducerSlot::kReplaceableAfter));
  ASSERT_TRUE(second);
  EXPECT_FALSE(send(*first, numbered_frame()));
  publish(**second, 1);
  EXPECT_EQ(hub.find("cam")->status().frames_in, 1U);

  const auto source = claim("door", {.resident = true});
  EXPECT_FALSE(hub.claim("door", {}, after(ProducerSlot::kReplaceableAfter)));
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
  EXPECT_FALSE(viewer->cursor().ended());
  publish(*publisher, 1);
  publisher.reset();
  EXPECT_FALSE(viewer->cursor().ended());
  backend.finish(0);
  EXPECT_FALSE(viewer->cursor().ended());
  EXPECT_EQ(taken(viewer), 0);
  EXPECT_TRUE(viewer->cursor().ended());
}

}  // namespace
}  // namespace mjpegd
