#include "server/viewers/viewer_session.h"

#include <gtest/gtest.h>

#include <random>
#include <utility>
#include <vector>

#include "server/stream/hub.h"
#include "tests/support/manual_backend.h"

namespace mjpegd {
namespace {

using namespace std::chrono_literals;

/// A session whose packets are put straight into the channels, on a made-up clock.
class SessionRig {
 public:
  using Clock = ViewerSession::Clock;
  static constexpr Clock::time_point kStart{100h};
  static constexpr std::size_t kFrameBytes = 100'000;

  explicit SessionRig(Viewer::Request request, ViewerSession::Pacing pacing = {})
      : session(open(std::move(request)), pacing, "test", 10ms) {}

  /// Publishes the next frame on each rung that is watched. Its bytes are never read.
  void publish(bool idle = false, bool admin_only = false) {
    static constexpr std::uint8_t kByte = 0;
    Packet packet = {.format = {.rate = {30, 1}}, .ready = now, .admin_only = admin_only};
    packet.stamp.sequence = ++newest;
    packet.stamp.arrival += newest * 1ms;
    packet.stamp.idle = idle;
    packet.stamp.meta = std::make_shared<const std::string>("{}");
    // A rendition that nobody watches has no old picture for its next viewer.
    for (const auto& left : std::exchange(watched_, stream_->viewed_renditions(kStart))) {
      if (left->channel().readers() == 0) left->channel().expire();
    }
    for (const auto& rendition : watched_) {
      packet.bytes = {&kByte, kFrameBytes >> rendition->status(now).rung};
      rendition->channel().publish({packet, {.viewers = true}}, now);
    }
  }

  std::optional<Packet> next() { return *session.next(link, now); }
  void close() { stream_->close(); }

  Clock::time_point now = kStart;
  ViewerSession::Link link;
  std::uint64_t newest = 0;
  int relays_asked_for = 0;

 private:
  Viewer open(Viewer::Request request) {
    request.codec = Codec::jpeg;
    request.needs_relay = [this] { ++relays_asked_for; };
    return std::move(*Viewer::open(stream_, Codec::jpeg, std::move(request), now));
  }

  Engine engine_{std::make_unique<ManualBackend>(1), {}, {}};
  Hub hub_{engine_, {}};
  std::shared_ptr<Stream> stream_ = *hub_.find_or_create("cam");
  std::vector<std::shared_ptr<Rendition>> watched_;

 public:
  ViewerSession session;
};

TEST(ViewerSessions, TheLastFrameBeforeAPauseIsSentOnceMoreUnlessItIsIdle) {
  SessionRig rig({}, {.repeats_before_pause = true});
  rig.publish();
  ASSERT_TRUE(rig.next());
  EXPECT_EQ(rig.session.wake_at(rig.now), rig.now + 400ms);
  rig.now += 399ms;
  EXPECT_FALSE(rig.next());
  rig.now += 1ms;
  EXPECT_EQ(rig.next().value().stamp.sequence, 1U);
  EXPECT_EQ(rig.session.wake_at(rig.now), SessionRig::Clock::time_point::max());

  rig.publish(/*idle=*/true);
  ASSERT_TRUE(rig.next());
  EXPECT_EQ(rig.session.wake_at(rig.now), SessionRig::Clock::time_point::max());
}

TEST(ViewerSessions, ItEndsOnceItHasGivenTheLastPacket) {
  SessionRig rig({});
  rig.publish();
  rig.close();
  EXPECT_FALSE(rig.session.ended());
  EXPECT_TRUE(rig.next());
  EXPECT_TRUE(rig.session.ended());
}

TEST(ViewerSessions, OnlyTheAdminGetsAPacketThatShowsMoreThanTheStream) {
  for (const Clearance clearance : {Clearance::link, Clearance::viewer, Clearance::admin}) {
    SessionRig rig({.clearance = clearance});
    rig.publish(/*idle=*/false, /*admin_only=*/true);
    const Result<std::optional<Packet>> given = rig.session.next(rig.link, rig.now);
    EXPECT_EQ(!given && given.error().code == Error::Code::forbidden,
              clearance != Clearance::admin);
  }
}

TEST(ViewerSessions, AnotherNodeHasAHeartbeatAndGetsNothingFromANodeWithoutFrames) {
  SessionRig rig({.reader = {Reader::Kind::node}}, {.heartbeat = 1s});
  EXPECT_EQ(rig.session.wake_at(rig.now), rig.now + 1s);
  EXPECT_FALSE(rig.next());
  EXPECT_TRUE(rig.session.ended());
}

TEST(ViewerSessions, ASlowLinkIsMovedToARungThatItCarriesAndThatRungIsRelayed) {
  constexpr std::size_t kCarriedEachFrame = SessionRig::kFrameBytes / 5;
  SessionRig rig({.adapts = true});
  std::size_t bytes = 0;
  for (int frame = 0; frame < 300; ++frame) {
    rig.now += 33ms;
    rig.link.queued_bytes -= std::min(rig.link.queued_bytes, kCarriedEachFrame);
    rig.publish();
    if (const std::optional<Packet> packet = rig.next()) {
      bytes = packet->bytes.size();
      rig.link.queued_bytes += bytes;
    }
  }
  EXPECT_LE(bytes, kCarriedEachFrame);
  EXPECT_GT(rig.relays_asked_for, 1);
}

/// Holds what a session gives to what every session promises.
class Promises {
 public:
  Promises(SessionRig& rig, bool repeats, bool by_link)
      : rig_(rig), repeats_(repeats), by_link_(by_link) {}

  /// Asks the session for a packet, and gives whether it had rig.
  bool poll(bool link_was_slow) {
    if (link_was_slow) ++rig_.link.waits;
    const std::optional<Packet> packet = rig_.next();
    if (!packet) return false;
    const std::uint64_t sequence = packet->stamp.sequence;
    EXPECT_EQ(packet->stamp.meta == nullptr, by_link_);
    EXPECT_GE(sequence, last_) << "order is kept";
    EXPECT_TRUE(!link_was_slow || sequence == rig_.newest) << "a slow link never catches up";
    if (sequence == last_) {
      EXPECT_TRUE(std::exchange(owes_repeat_, false)) << "a frame comes twice only before a pause";
      EXPECT_GE(rig_.now - sent_, 400ms);
      return true;
    }
    const bool is_news = last_ == 0 || (link_was_slow && sequence > last_ + 1);
    EXPECT_FALSE(is_news && packet->stamp.idle);
    owes_repeat_ = repeats_ && !packet->stamp.idle;
    last_ = sequence;
    sent_ = rig_.now;
    rig_.link.queued_bytes += packet->bytes.size();
    return true;
  }

  /// With no more frames, the viewer comes to have the newest on its screen, and is left in peace.
  void settle() {
    while (poll(false)) {
    }
    rig_.now += 1s;
    poll(false);
    EXPECT_GT(rig_.session.wake_at(rig_.now), rig_.now);
    if (rig_.session.adapts()) return;  // A new rung has no packet until the next frame.
    EXPECT_EQ(rig_.session.wake_at(rig_.now), SessionRig::Clock::time_point::max());
    EXPECT_EQ(last_, rig_.newest);
    EXPECT_FALSE(owes_repeat_);
  }

 private:
  SessionRig& rig_;
  bool repeats_;
  bool by_link_;
  std::uint64_t last_ = 0;
  SessionRig::Clock::time_point sent_;
  bool owes_repeat_ = false;
};

TEST(ViewerSessionProperties, OrderIsKeptASlowLinkGetsTheNewestAndTheLastFrameIsShown) {
  for (unsigned seed = 0; seed < 200; ++seed) {
    SCOPED_TRACE(testing::Message() << "seed " << seed);
    std::mt19937 random(seed);
    const bool repeats = random() % 2 == 0;
    const bool by_link = random() % 2 == 0;
    SessionRig rig(
        {.adapts = random() % 2 == 0, .clearance = by_link ? Clearance::link : Clearance::viewer},
        {.repeats_before_pause = repeats});
    Promises promises(rig, repeats, by_link);
    const std::size_t carried_each_step = random() % SessionRig::kFrameBytes;
    for (int step = 0; step < 400; ++step) {
      rig.now += random() % 40 * 1ms;
      rig.link.queued_bytes -= std::min(rig.link.queued_bytes, carried_each_step);
      const unsigned event = random() % 20;
      if (event < 9) {
        rig.publish(/*idle=*/random() % 3 == 0);
      } else if (event < 19) {
        promises.poll(/*link_was_slow=*/event < 11);
      } else {
        promises.settle();
      }
    }
  }
}

}  // namespace
}  // namespace mjpegd
