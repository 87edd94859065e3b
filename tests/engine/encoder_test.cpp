#include "engine/encoder.h"

#include <gtest/gtest.h>

#include <algorithm>
#include <random>
#include <set>

#include "tests/support/manual_backend.h"

namespace mjpegd {
namespace {

using Sequences = std::vector<std::uint64_t>;
using Kind = Encoder::Outcome::Kind;
using Outcomes = std::vector<std::pair<std::uint64_t, Kind>>;

class Encoding : public testing::Test {
 protected:
  void TearDown() override { backend.finish_all(); }

  static std::shared_ptr<PreparedFrame> prepared(std::uint64_t sequence,
                                                 std::optional<std::uint64_t> content = {}) {
    return std::make_shared<PreparedFrame>(numbered_frame(sequence), content.value_or(sequence));
  }

  static std::shared_ptr<const Plan> planned(const Recipe& recipe) {
    static PlanCache plans;
    return plans.get(recipe, numbered_frame()->format);
  }

  static void push(Encoder& encoder, std::uint64_t sequence,
                   std::optional<std::uint64_t> content = {}) {
    encoder.push({prepared(sequence, content), planned({}), Priority::viewer}, sequence);
  }

  static Outcomes pop_all(Encoder& encoder) {
    Outcomes all;
    while (const auto outcome = encoder.try_pop())
      all.emplace_back(std::any_cast<std::uint64_t>(outcome->tag), outcome->kind);
    return all;
  }

  const std::shared_ptr<MemoryBudget> budget = std::make_shared<MemoryBudget>(1000);
  Engine engine{std::make_unique<ManualBackend>(2), {.memory = budget}};
  ManualBackend& backend = static_cast<ManualBackend&>(engine.backend);
};

TEST_F(Encoding, TellsWhichFrameItDropped) {
  Encoder encoder(engine, {.queue_limit = 1});
  for (int i = 0; i < 5; ++i) push(encoder, i);
  EXPECT_EQ(pop_all(encoder), (Outcomes{{2, Kind::dropped}, {3, Kind::dropped}}));
  backend.fail(1);
  EXPECT_EQ(pop_all(encoder), Outcomes{});
  backend.finish(0);
  EXPECT_EQ(pop_all(encoder), (Outcomes{{0, Kind::encoded}, {1, Kind::failed}}));
  EXPECT_EQ(backend.in_flight(), Sequences{4});
}

TEST_F(Encoding, RepeatsAnUnchangedFrameInItsTurnWithItsOwnStamp) {
  Encoder encoder(engine, {.queue_limit = 0, .repeats = true});
  for (int i = 0; i < 9; ++i) push(encoder, i, 7);
  EXPECT_EQ(backend.in_flight(), Sequences{0});
  backend.finish(0);
  for (std::uint64_t i = 0; i < 9; ++i) {
    const auto outcome = encoder.try_pop();
    EXPECT_EQ(outcome->kind, i == 0 ? Kind::encoded : Kind::repeated);
    EXPECT_EQ(outcome->packet->stamp.sequence, i);
  }
}

TEST_F(Encoding, RepeatsNeitherAFailureNorAnotherRecipe) {
  Encoder encoder(engine, {.repeats = true});
  push(encoder, 0, 7);
  backend.fail(0);
  push(encoder, 1, 7);
  backend.finish(1);
  pop_all(encoder);
  encoder.push({prepared(2, 7), planned({.settings = {.quality = 5}})});
  EXPECT_EQ(backend.in_flight(), Sequences{2});
}

TEST_F(Encoding, AFrameThatTheWorkersAbandonFails) {
  Encoder encoder(engine, {});
  push(encoder, 0);
  backend.abandon(0);
  EXPECT_EQ(encoder.try_pop()->packet.error().code, Error::Code::out_of_memory);
}

TEST_F(Encoding, HoldsFewerFramesWhileMemoryIsShort) {
  Encoder encoder(engine, {.queue_limit = 8});
  ASSERT_TRUE(budget->take(950, Priority::recording));
  for (std::uint64_t i = 0; i < 3; ++i)
    encoder.push({prepared(i), planned({}), Priority::stream}, i);
  EXPECT_EQ(backend.in_flight(), Sequences{0});
  EXPECT_EQ(pop_all(encoder), (Outcomes{{1, Kind::dropped}}));
}

TEST_F(Encoding, AViewersFrameDoesNotWaitWhileMemoryIsShort) {
  Encoder encoder(engine, {});
  ASSERT_TRUE(budget->take(800, Priority::recording));
  push(encoder, 0);
  EXPECT_EQ(pop_all(encoder), (Outcomes{{0, Kind::failed}}));
}

TEST_F(Encoding, EncodersShareAFilterAndARecipeAtTheHighestPriority) {
  const Recipe shared = {.settings = {.filters = {.denoise = 8}}};
  Recipe other = shared;
  other.settings.quality = 5;
  const auto frame = prepared(0);
  frame->sharing = {.encoders = 2, .priority = Priority::recording, .encoding = shared};
  Encoder first(engine, {});
  Encoder second(engine, {});
  first.push({frame, planned(shared), Priority::viewer});
  second.push({frame, planned(shared), Priority::recording});
  second.push({frame, planned(other), Priority::viewer});
  EXPECT_EQ(backend.in_flight(), (Sequences{0, 0}));
  EXPECT_EQ(backend.frames_filtered, 1);
  EXPECT_EQ(backend.priority_of(0), Priority::recording);
  backend.finish(0);
  EXPECT_TRUE(first.try_pop()->packet && second.try_pop()->packet);
  EXPECT_EQ(backend.priority_of(0), Priority::viewer);
}

TEST_F(Encoding, ALoneEncoderLeavesFilteringToTheBackEnd) {
  Encoder encoder(engine, {});
  const EncodeJob job = {prepared(0), planned({.settings = {.filters = {.denoise = 8}}})};
  job.frame->sharing.add(*job.plan, job.priority);
  encoder.push(job);
  EXPECT_EQ(backend.in_flight(), Sequences{0});
  EXPECT_EQ(backend.frames_filtered, 0);
}

TEST_F(Encoding, MayGoBeforeItsFramesFinish) {
  std::weak_ptr<PreparedFrame> waiting;
  {
    Encoder encoder(engine, {});
    for (int i = 0; i < 3; ++i) {
      const auto frame = prepared(i);
      waiting = frame;
      encoder.push({frame, planned({})});
    }
  }
  backend.finish_all();
  EXPECT_TRUE(waiting.expired());
}

TEST_F(Encoding, EveryFrameHasOneOutcomeAndThoseNotDroppedKeepTheirOrder) {
  for (unsigned seed = 0; seed < 200; ++seed) {
    SCOPED_TRACE(seed);
    std::mt19937 random(seed);
    Encoder encoder(engine, {.queue_limit = random() % 3, .repeats = true});
    Outcomes outcomes;
    const auto collect = [&] { std::ranges::copy(pop_all(encoder), std::back_inserter(outcomes)); };
    std::uint64_t pushed = 0;
    for (int step = 0; step < 100; ++step) {
      const Sequences flying = backend.in_flight();
      const unsigned choice = random() % 8;
      if (choice < 3 || flying.empty()) {
        push(encoder, pushed++, random() % 3);
      } else if (const std::uint64_t one = flying[random() % flying.size()]; choice < 5) {
        backend.finish(one);
      } else if (choice == 5) {
        random() % 2 == 0 ? backend.fail(one) : backend.abandon(one);
      } else {
        collect();
      }
    }
    for (collect(); !encoder.empty(); collect()) backend.finish_all();

    std::set<std::uint64_t> told;
    for (const auto& [sequence, kind] : outcomes) told.insert(sequence);
    EXPECT_EQ(outcomes.size(), pushed);
    EXPECT_EQ(told.size(), pushed);
    std::erase_if(outcomes, [](const auto& outcome) { return outcome.second == Kind::dropped; });
    EXPECT_TRUE(std::ranges::is_sorted(outcomes));
  }
}

}  // namespace
}  // namespace mjpegd
