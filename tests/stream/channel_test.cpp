#include "server/stream/channel.h"

#include <gtest/gtest.h>

#include <algorithm>
#include <random>

namespace mjpegd {
namespace {

using namespace std::chrono_literals;
using enum Reader::Kind;

constexpr Message::Audience kEveryone = {true, true, true};

class Channels : public testing::Test {
 protected:
  /// Returns the packet's number. Its bytes are never read, so they need not exist.
  int publish(Message::Audience audience = kEveryone, std::size_t bytes = 1) {
    const auto buffer = std::make_shared<Buffer>(1);
    buffers.push_back(buffer);
    const Packet packet = {.stamp = {.sequence = buffers.size() - 1},
                           .bytes = {buffer->data(), bytes},
                           .buffer = buffer};
    channel.publish({packet, audience}, now);
    return static_cast<int>(packet.stamp.sequence);
  }

  int take(Cursor& cursor) const {
    const std::optional<Message> message = cursor.take(now);
    return message ? static_cast<int>(message->packet->stamp.sequence) : -1;
  }

  [[nodiscard]] std::size_t held() const {
    return std::ranges::count_if(buffers, [](const auto& buffer) { return !buffer.expired(); });
  }

  const std::shared_ptr<MemoryBudget> budget = std::make_shared<MemoryBudget>(1000);
  Channel channel{budget};
  Channel::Clock::time_point now{100h};
  std::vector<std::weak_ptr<Buffer>> buffers;
};

TEST_F(Channels, AViewerStartsWithTheNewestAndAnOutputWithTheNext) {
  publish();
  publish();
  EXPECT_EQ(held(), 1U);
  Cursor watching(channel, {viewer});
  Cursor recording(channel, {output});
  EXPECT_EQ(take(watching), 1);
  EXPECT_EQ(take(watching), -1);
  EXPECT_EQ(take(recording), -1);
}

TEST_F(Channels, AViewerCatchesUpOnFreshPacketsOnlyAndNotIfItWasSlowItself) {
  int woken = 0;
  Cursor late(channel, {viewer, [&] { ++woken; }});
  Cursor slow(channel, {viewer});
  publish();
  now += Channel::kFreshFor + 1ms;
  publish();
  publish();
  slow.skip_to_newest();
  EXPECT_EQ(take(slow), 2);
  EXPECT_EQ(take(late), 1);
  EXPECT_EQ(woken, 4) << "once for each, and once more for the one that is left";
  EXPECT_EQ(take(late), 2);
  EXPECT_EQ(late.dropped(), 1U);
}

TEST_F(Channels, ASnapshotGetsThePictureBehindACardAndAnErrorInItsPlace) {
  publish();
  publish({.viewers = true});
  Cursor still(channel, {snapshot});
  Cursor watching(channel, {viewer});
  EXPECT_EQ(take(still), 0);
  EXPECT_EQ(take(watching), 1);
  channel.publish({Error{Error::Code::io, "no"}, {.snapshots = true}}, now);
  EXPECT_FALSE(still.take(now)->packet);
  EXPECT_EQ(take(watching), -1);
}

TEST_F(Channels, WhatHasExpiredIsOnlyForOutputs) {
  Cursor watching(channel, {viewer});
  Cursor recording(channel, {output});
  publish();
  channel.expire();
  EXPECT_EQ(take(watching), -1);
  EXPECT_EQ(take(recording), 0);
  EXPECT_EQ(held(), 0U);
}

TEST_F(Channels, AStalledViewerIsNoDemandUntilItTakesAgain) {
  Cursor watching(channel, {viewer});
  now += 1h;
  EXPECT_EQ(channel.demand(now), Channel::Demand::viewers);
  publish();
  now += Channel::kStalledAfter + 1ms;
  channel.expire();
  EXPECT_EQ(channel.demand(now), Channel::Demand::none);
  take(watching);
  EXPECT_EQ(channel.demand(now), Channel::Demand::viewers);
  const Cursor recording(channel, {output});
  EXPECT_EQ(channel.demand(now), Channel::Demand::outputs);
}

TEST_F(Channels, AnOutputsBacklogIsBoundedInPacketsAndInBytes) {
  Cursor recording(channel, {output});
  for (std::size_t i = 0; i < Channel::kMostBacklogPackets + 3; ++i) publish();
  EXPECT_EQ(recording.dropped(), 3U);
  EXPECT_EQ(take(recording), 3);
  const int huge = publish(kEveryone, Channel::kMostBacklogBytes + 1);
  EXPECT_EQ(take(recording), huge);
}

TEST_F(Channels, OnlyAnOldBacklogGivesWayWhenMemoryIsShort) {
  Cursor recording(channel, {output});
  publish();
  now += 2s;
  publish();
  publish();
  EXPECT_EQ(recording.dropped(), 0U);
  ASSERT_TRUE(budget->take(990, Priority::recording));
  channel.trim(now);
  EXPECT_EQ(take(recording), 1);
}

/// Follows one reader, and holds it to what every cursor promises.
struct Follower {
  Follower(Channel& channel, Reader::Kind reader_kind)
      : kind(reader_kind), cursor(channel, {reader_kind}), offered(cursor.waiting()) {}

  void take(Channel::Clock::time_point now) {
    const std::optional<Message> message = cursor.take(now);
    if (!message) return;
    EXPECT_TRUE(is_for(message->audience));
    const auto sequence = static_cast<std::int64_t>(message->packet->stamp.sequence);
    EXPECT_GT(sequence, last) << "order is kept, and nothing comes twice";
    last = sequence;
    ++taken;
  }

  [[nodiscard]] bool is_for(const Message::Audience& audience) const {
    return kind == output     ? audience.outputs
           : kind == snapshot ? audience.snapshots
                              : audience.viewers;
  }

  Reader::Kind kind;
  Cursor cursor;
  std::uint64_t offered;
  std::uint64_t taken = 0;
  std::int64_t last = -1;
};

/// The channel keeps these as counts, which must equal what a look at every cursor gives.
void expect_true_counts(const Channel& channel, const std::list<Follower>& readers,
                        Channel::Clock::time_point now) {
  std::size_t viewers = 0;
  Channel::Demand demand = Channel::Demand::none;
  for (const Follower& reader : readers) {
    if (reader.kind == viewer || reader.kind == snapshot) ++viewers;
    if (reader.kind == output) demand = Channel::Demand::outputs;
    if (!reader.cursor.stalled(now)) demand = std::max(demand, Channel::Demand::viewers);
  }
  EXPECT_EQ(channel.readers(), readers.size());
  EXPECT_EQ(channel.viewers(), viewers);
  EXPECT_EQ(channel.demand(now), demand);
}

TEST(ChannelProperties, OrderIsKeptNothingComesTwiceAndAllIsTakenOrCountedAsDropped) {
  for (unsigned seed = 0; seed < 100; ++seed) {
    SCOPED_TRACE(seed);
    std::mt19937 random(seed);
    Channel channel;
    Channel::Clock::time_point now{100h};
    std::list<Follower> readers;
    // With large packets, outputs overflow. With small ones, they must lose nothing.
    const bool large = seed % 2 == 0;
    const std::uint8_t byte = 0;
    for (std::uint64_t step = 0; step < 250; ++step) {
      now += random() % 60 * 1ms;
      const unsigned event = random() % 20;
      const auto chosen =
          std::next(readers.begin(), readers.empty() ? 0 : random() % readers.size());
      if (event < 8) {
        const Message::Audience audience = {random() % 4 > 0, random() % 4 > 0, random() % 4 > 0};
        const Packet packet = {.stamp = {step}, .bytes = {&byte, large ? 20'000'000U : 1U}};
        channel.publish({packet, audience}, now);
        for (Follower& reader : readers) reader.offered += reader.is_for(audience) ? 1 : 0;
      } else if (event == 8 || readers.empty()) {
        readers.emplace_back(channel, static_cast<Reader::Kind>(random() % 4));
      } else if (event == 9) {
        random() % 2 == 0 ? channel.expire() : channel.trim(now);
      } else if (event == 10 && random() % 2 == 0) {
        readers.erase(chosen);
      } else {
        if (event == 11 && chosen->kind != output) chosen->cursor.skip_to_newest();
        chosen->take(now);
      }
      expect_true_counts(channel, readers, now);
    }
    channel.close();
    for (Follower& reader : readers) {
      while (!reader.cursor.ended()) reader.take(now);
      EXPECT_EQ(reader.taken + reader.cursor.dropped(), reader.offered);
      if (reader.kind == output && !large) {
        EXPECT_EQ(reader.taken, reader.offered);
      }
    }
  }
}

}  // namespace
}  // namespace mjpegd
