#include "server/stream/signal_state.h"

#include <gtest/gtest.h>

#include <random>

#include "server/stream/demand_state.h"

namespace mjpegd {
namespace {

using namespace std::chrono_literals;
using State = SignalState::State;

constexpr SignalState::Clock::time_point kStart{100h};

TEST(SignalState, WaitsWithoutACardUntilSomethingHappens) {
  SignalState signal;
  signal.producer_stopped();
  EXPECT_EQ(signal.at(kStart + 1h), State::waiting);
  EXPECT_FALSE(signal.needs_card(kStart + 1h));
}

TEST(SignalState, IsLostSoonerIfTheProducerHasStopped) {
  SignalState signal;
  signal.frame_arrived(kStart, 40ms);
  EXPECT_EQ(signal.at(kStart + 4999ms), State::live);
  EXPECT_EQ(signal.at(kStart + 5s), State::lost);
  signal.frame_arrived(kStart, 60s);
  EXPECT_EQ(signal.at(kStart + 179s), State::live);
  EXPECT_EQ(signal.at(kStart + 180s), State::lost);
  signal.producer_stopped();
  EXPECT_EQ(signal.at(kStart + 999ms), State::live);
  EXPECT_EQ(signal.at(kStart + 1s), State::lost);
}

TEST(SignalState, SilenceCountsOnlyFromWhenAProducerIsWoken) {
  SignalState signal;
  signal.frame_arrived(kStart, 40ms);
  signal.producer_rests();
  EXPECT_EQ(signal.at(kStart + 1h), State::live);
  signal.producer_woken(kStart + 1h);
  EXPECT_EQ(signal.at(kStart + 1h + 4999ms), State::live);
  EXPECT_EQ(signal.at(kStart + 1h + 5s), State::lost);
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
  EXPECT_TRUE(demand.wanted() && demand.asleep());
  demand.frame_arrived();
  EXPECT_FALSE(demand.asleep());
}

TEST(SignalState, OnlyAFailureThatLastsShowsTheCard) {
  SignalState signal;
  signal.frame_arrived(kStart, 40ms);
  signal.failed(kStart);
  signal.failed(kStart + 800ms);
  EXPECT_EQ(signal.at(kStart), State::failing);
  EXPECT_FALSE(signal.needs_card(kStart + 900ms));
  EXPECT_TRUE(signal.needs_card(kStart + 901ms));
  signal.clear_failure();
  EXPECT_EQ(signal.at(kStart + 1s), State::live);
}

TEST(SignalState, CardsKeepTheirPaceAndNeverHideAGoodPicture) {
  for (unsigned seed = 0; seed < 200; ++seed) {
    SCOPED_TRACE(seed);
    std::mt19937 random(seed);
    SignalState signal;
    std::optional<SignalState::Clock::time_point> last_card;
    std::optional<SignalState::Clock::time_point> last_good;
    auto now = kStart;
    for (int step = 0; step < 300; ++step) {
      now += random() % 700 * 1ms;
      const unsigned event = random() % 16;
      if (event < 2) signal.frame_arrived(now, 40ms);
      if (event == 0) signal.clear_failure();
      if (event == 0) last_good = now;
      if (event == 1) signal.failed(now);
      if (event == 2) signal.producer_stopped();

      if (last_good && now - *last_good <= SignalState::kCardInterval) {
        ASSERT_FALSE(signal.needs_card(now));
      }
      const bool rested = !last_card || now - *last_card >= SignalState::kCardInterval;
      if (signal.last_frame() && now - *signal.last_frame() >= SignalState::kLostAfterSilence) {
        ASSERT_EQ(signal.card_is_due(now), rested);
      }
      if (!signal.card_is_due(now)) continue;
      ASSERT_TRUE(rested);
      signal.card_requested(now);
      last_card = now;
    }
  }
}

}  // namespace
}  // namespace mjpegd
