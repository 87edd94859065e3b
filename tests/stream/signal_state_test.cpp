#include "server/stream/signal_state.h"

#include <gtest/gtest.h>

#include <random>

#include "server/stream/card_feed.h"
#include "server/stream/demand_state.h"

namespace mjpegd {
namespace {

using namespace std::chrono_literals;

constexpr SignalState::Clock::time_point kStart{100h};

TEST(SignalState, WaitsWithoutACardUntilSomethingHappens) {
  SignalState signal;
  signal.producer_stopped();
  EXPECT_FALSE(signal.live(kStart + 1h));
  EXPECT_FALSE(CardTimer(signal).needed(kStart + 1h));
}

TEST(SignalState, IsLostSoonerIfTheProducerHasStopped) {
  SignalState signal;
  signal.frame_arrived(kStart, 40ms);
  EXPECT_FALSE(signal.lost(kStart + 4999ms));
  EXPECT_TRUE(signal.lost(kStart + 5s));
  signal.frame_arrived(kStart, 60s);
  EXPECT_FALSE(signal.lost(kStart + 179s));
  EXPECT_TRUE(signal.lost(kStart + 180s));
  signal.producer_stopped();
  EXPECT_FALSE(signal.lost(kStart + 999ms));
  EXPECT_TRUE(signal.lost(kStart + 1s));
}

TEST(SignalState, SilenceCountsOnlyFromWhenAProducerIsWoken) {
  SignalState signal;
  signal.frame_arrived(kStart, 40ms);
  signal.set_standby(true, kStart);
  signal.frame_arrived(kStart, 40ms);
  EXPECT_FALSE(signal.lost(kStart + 1h));
  signal.set_standby(false, kStart + 1h);
  EXPECT_FALSE(signal.lost(kStart + 1h + 4999ms));
  EXPECT_TRUE(signal.lost(kStart + 1h + 5s));
}

TEST(DemandState, FramesAreWantedUntilOneAnswersAndThenLinger) {
  DemandState demand;
  EXPECT_FALSE(demand.update(false, kStart));
  demand.frame_arrived();
  EXPECT_FALSE(demand.update(false, kStart + 999ms));
  EXPECT_TRUE(demand.update(false, kStart + 1s));
  EXPECT_FALSE(demand.wanted());

  EXPECT_TRUE(demand.update(true, kStart + 1h));
  EXPECT_FALSE(demand.update(false, kStart + 2h));
  EXPECT_TRUE(demand.waking());
  demand.frame_arrived();
  EXPECT_FALSE(demand.waking());
}

TEST(CardTimer, OnlyAFailureThatLastsShowsTheCard) {
  SignalState signal;
  CardTimer cards(signal);
  signal.frame_arrived(kStart, 40ms);
  cards.failed(kStart);
  cards.failed(kStart + 800ms);
  EXPECT_FALSE(cards.needed(kStart + 900ms));
  EXPECT_TRUE(cards.needed(kStart + 901ms));
  cards.clear_failure();
  EXPECT_FALSE(cards.needed(kStart + 1s));
}

TEST(CardTimer, CardsKeepTheirPaceAndNeverHideAGoodPicture) {
  for (unsigned seed = 0; seed < 200; ++seed) {
    SCOPED_TRACE(seed);
    std::mt19937 random(seed);
    SignalState signal;
    CardTimer cards(signal);
    std::optional<SignalState::Clock::time_point> last_card;
    std::optional<SignalState::Clock::time_point> last_good;
    auto now = kStart;
    for (int step = 0; step < 300; ++step) {
      now += random() % 700 * 1ms;
      const unsigned event = random() % 16;
      if (event < 2) signal.frame_arrived(now, 40ms);
      if (event == 0) cards.clear_failure();
      if (event == 0) last_good = now;
      if (event == 1) cards.failed(now);
      if (event == 2) signal.producer_stopped();

      if (last_good && now - *last_good <= CardTimer::kInterval) {
        ASSERT_FALSE(cards.needed(now));
      }
      const bool waited = !last_card || now - *last_card >= CardTimer::kInterval;
      const bool due = cards.take_turn(now);
      if (signal.last_frame() && now - *signal.last_frame() >= SignalState::kLostAfterSilence) {
        ASSERT_EQ(due, waited);
      }
      if (!due) continue;
      ASSERT_TRUE(waited);
      last_card = now;
    }
  }
}

}  // namespace
}  // namespace mjpegd
