#include "engine/pipeline.h"

#include <gtest/gtest.h>

#include <future>
#include <thread>

#include "backends/registry.h"
#include "tests/support/manual_backend.h"

namespace mjpegd {
namespace {

Engine real_engine() { return Engine(std::move(*make_backend({.name = "cpu", .threads = 5}))); }

TEST(Pipeline, LosesNothingOnRealWorkers) {
  const Engine engine = real_engine();
  const FrameFormat format{.width = 64, .height = 48};
  FramePool pool(format, *lay_out(format), 8);
  for (const bool stabilize : {false, true}) {
    Pipeline pipeline(engine, {.settings = {.filters = {.stabilize = stabilize}}}, {});
    std::uint64_t expected = 0;
    for (std::uint64_t sequence = 0; sequence < 300; ++sequence) {
      if (pipeline.full()) {
        ASSERT_EQ(pipeline.pop()->packet->stamp.sequence, expected++);
      }
      const std::shared_ptr<Frame> frame = *pool.acquire();
      frame->stamp.sequence = sequence;
      pipeline.push(frame);
    }
    while (const auto outcome = pipeline.pop())
      ASSERT_EQ(outcome->packet->stamp.sequence, expected++);
    EXPECT_EQ(expected, 300U);
  }
}

TEST(Pipeline, ReleasesBorrowedMemoryOnceItIsNoLongerRead) {
  const Engine engine = real_engine();
  const FrameFormat format{.width = 64, .height = 48};
  std::vector<std::uint8_t> pixels(lay_out(format)->bytes);
  std::promise<void> released;
  Pipeline pipeline(engine, {.settings = {.filters = {.denoise = 8, .stabilize = true}}}, {});
  pipeline.push(borrow_frame(format, *lay_out(format), pixels, [&] { released.set_value(); }));
  EXPECT_EQ(released.get_future().wait_for(std::chrono::minutes(1)), std::future_status::ready);
  pixels = std::vector<std::uint8_t>();  // The sanitizers would see any later read.
  EXPECT_TRUE(pipeline.pop()->packet);
}

TEST(Pipeline, ReadsAheadOnlyWhileMemoryIsPlentiful) {
  const auto budget = std::make_shared<MemoryBudget>(1000);
  const Engine engine(std::make_unique<ManualBackend>(2), {.memory = budget});
  Pipeline pipeline(engine, {}, {});
  ASSERT_TRUE(budget->take(800, Priority::recording));
  EXPECT_FALSE(pipeline.full());
  pipeline.push(numbered_frame());
  EXPECT_TRUE(pipeline.full());
  budget->give_back(800);
  EXPECT_FALSE(pipeline.full());
  static_cast<ManualBackend&>(engine.backend).finish_all();
}

TEST(Preprocessor, WorksOnPixelsOnlyOnTheWorkersAndKeepsTheOrder) {
  const Engine engine(std::make_unique<ManualBackend>(1));
  Preprocessor preprocessor(engine);
  std::vector<std::shared_ptr<PreparedFrame>> received;
  const auto push = [&](int pixel, bool compare) {
    preprocessor.push(numbered_frame(pixel), {.compare = compare, .remember = true},
                      [&](const auto& frame) { received.push_back(frame); });
  };
  push(1, false);
  push(1, true);
  push(1, false);
  push(2, true);
  EXPECT_EQ(received.size(), 1U);
  static_cast<ManualBackend&>(engine.backend).run_tasks();
  ASSERT_EQ(received.size(), 4U);
  EXPECT_EQ(received[1]->content, received[0]->content);
  EXPECT_NE(received[2]->content, received[1]->content) << "it was not compared";
  EXPECT_NE(received[3]->content, received[2]->content);
  EXPECT_EQ(received[3]->frame->bytes[0], 2);
}

}  // namespace
}  // namespace mjpegd
