#include "server/stream/producer_slot.h"

#include <gtest/gtest.h>

#include <random>

namespace mjpegd {
namespace {

using namespace std::chrono_literals;

class Slot : public testing::Test {
 protected:
  [[nodiscard]] StreamStatus status() const {
    StreamStatus described;
    slot.describe(described, now);
    return described;
  }

  ProducerSlot::Clock::time_point now{100h};
  EventLog events;
  SignalState signal;
  ProducerSlot slot{"cam", events, signal};
};

TEST_F(Slot, AProducerInStandbyKeepsItsNameAndItsSignal) {
  int told = 0;
  ASSERT_TRUE(slot.claim({.on_demand = [&] { ++told; }}, now));
  slot.frame_arrived(40ms, now);
  slot.update_demand(/*has_readers=*/false, now);
  now += 1h;
  EXPECT_TRUE(status().standby && status().live);
  EXPECT_FALSE(slot.claim({}, now));

  slot.update_demand(/*has_readers=*/true, now);
  EXPECT_EQ(told, 2);
  EXPECT_TRUE(status().waking);
  now += SignalState::kLostAfterSilence;
  EXPECT_FALSE(status().live);
  EXPECT_TRUE(slot.claim({}, now));
}

TEST_F(Slot, ASourceThatHangsGetsAnErrorOnce) {
  ASSERT_TRUE(slot.claim({.resident = true}, now));
  EXPECT_TRUE(slot.check_silence(now + ProducerSlot::kSilentSource - 1ms));
  now += ProducerSlot::kSilentSource;
  const Result<> heard = slot.check_silence(now);
  ASSERT_FALSE(heard);
  slot.fail(heard.error());
  slot.fail(heard.error());
  EXPECT_TRUE(slot.check_silence(now + 1h));
  EXPECT_EQ(events.all().size(), 1U);
  EXPECT_EQ(status().reason, heard.error().message);
}

TEST_F(Slot, WhateverHappensOneProducerHoldsItAndTheStatusIsTrue) {
  int replaced = 0;
  for (unsigned seed = 0; seed < 300; ++seed) {
    SCOPED_TRACE(seed);
    std::mt19937 random(seed);
    auto heard_at = now;
    int stays = 0;
    int ends = 0;
    for (int step = 0; step < 200; ++step) {
      now += random() % 2500 * 1ms;
      const ProducerSlot::Tenancy* before = slot.tenant();
      const bool protected_tenant =
          before != nullptr && (before->producer.resident || !before->demand.wanted() ||
                                now - heard_at < ProducerSlot::kReplaceableAfter);
      const unsigned event = before == nullptr ? 0 : random() % 12;
      if (event < 3) {
        Producer producer = {.resident = random() % 4 == 0,
                             .dismiss = [&](const Error&) { ++ends; }};
        if (random() % 2 == 0) producer.on_demand = [] {};
        if (!slot.claim(producer, now)) {
          ASSERT_NE(before, nullptr) << "a free name was refused";
          continue;
        }
        ASSERT_FALSE(protected_tenant);
        replaced += before != nullptr ? 1 : 0;
        ++stays;
        heard_at = now;
      } else if (event < 7) {
        slot.frame_arrived(40ms, now);
        heard_at = now;
        ASSERT_TRUE(status().live && status().error.empty());
      } else if (event < 9) {
        slot.update_demand(random() % 2 == 0, now);
        std::ignore = slot.check_silence(now);
      } else if (event == 9) {
        slot.fail({Error::Code::io, "a fault"});
        ASSERT_FALSE(status().live);
      } else if (event == 10) {
        slot.dismiss({Error::Code::unavailable, "a reload"});
      } else {
        slot.leave(now);
        ++ends;
      }
      ASSERT_EQ(stays - ends, slot.tenant() != nullptr ? 1 : 0);
      ASSERT_EQ(status().live, status().reason.empty());
      ASSERT_TRUE(slot.tenant() != nullptr || !(status().live || status().held));
    }
    slot.dismiss({Error::Code::unavailable, "the end"});
  }
  EXPECT_GT(replaced, 300);
}

}  // namespace
}  // namespace mjpegd
