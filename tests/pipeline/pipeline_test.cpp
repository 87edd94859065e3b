#include "encoder/pipeline/pipeline.h"

#include <gtest/gtest.h>

#include <algorithm>
#include <vector>

#include "backends/registry.h"
#include "tests/pipeline/manual_backend.h"

namespace mjpegd {
namespace {

using Sequences = std::vector<std::uint64_t>;

Sequences pop_finished(Pipeline& pipeline) {
  Sequences sequences;
  while (const auto outcome = pipeline.try_pop()) sequences.push_back((*outcome)->stamp.sequence);
  return sequences;
}

TEST(Pipeline, DeliversInOrderWhateverFinishesFirst) {
  Sequences order = {0, 1, 2, 3};
  do {
    ManualBackend backend(4);
    Sequences delivered;
    Pipeline pipeline(backend, 0, [&] {
      for (const std::uint64_t sequence : pop_finished(pipeline)) delivered.push_back(sequence);
    });
    for (int i = 0; i < 4; ++i) pipeline.push(numbered_frame(i), {});
    for (const std::uint64_t sequence : order) backend.finish(sequence);
    EXPECT_EQ(delivered, (Sequences{0, 1, 2, 3}));
  } while (std::next_permutation(order.begin(), order.end()));
}

TEST(Pipeline, DropsTheOldestWaitingFrame) {
  ManualBackend backend(1);
  Pipeline pipeline(backend, 2);
  for (int i = 0; i < 5; ++i) {
    EXPECT_EQ(pipeline.full(), i >= 3);
    EXPECT_EQ(pipeline.push(numbered_frame(i), {}) == Pipeline::Pushed::dropped_oldest, i >= 3);
  }
  for (const std::uint64_t sequence : {0, 3, 4}) {
    EXPECT_EQ(backend.in_flight(), 1U);
    backend.finish(sequence);
    EXPECT_EQ(pop_finished(pipeline), Sequences{sequence});
  }
  EXPECT_TRUE(pipeline.empty());
}

TEST(Pipeline, StaysFullUntilItsConsumerPops) {
  ManualBackend backend(1);
  Pipeline pipeline(backend, 0);
  pipeline.push(numbered_frame(0), {});
  backend.finish(0);
  EXPECT_TRUE(pipeline.full());
  EXPECT_TRUE(pipeline.pop());
  EXPECT_FALSE(pipeline.full());
}

TEST(Pipeline, AFailureTakesItsFramesPlace) {
  ManualBackend backend(2);
  Pipeline pipeline(backend, 0);
  pipeline.push(numbered_frame(0), {});
  pipeline.push(numbered_frame(1), {});
  backend.fail(1);
  backend.finish(0);
  EXPECT_TRUE(pipeline.pop());
  EXPECT_FALSE(pipeline.pop());
}

TEST(Pipeline, MayGoBeforeItsFramesFinish) {
  ManualBackend backend(1);
  std::weak_ptr<const Frame> waiting;
  {
    Pipeline pipeline(backend, 1);
    const std::shared_ptr<Frame> second = numbered_frame(1);
    waiting = second;
    pipeline.push(numbered_frame(0), {});
    pipeline.push(second, {});
  }
  backend.finish(0);
  EXPECT_EQ(backend.in_flight(), 0U);
  EXPECT_TRUE(waiting.expired());
}

TEST(Pipeline, LosesNothingOnRealWorkers) {
  const auto backend = make_backend({.name = "cpu", .threads = 5});
  ASSERT_TRUE(backend);
  const FrameFormat format{.width = 64, .height = 48};
  FramePool pool(format, *lay_out(format), 8);
  Pipeline pipeline(**backend, 0);
  std::uint64_t expected = 0;
  for (std::uint64_t sequence = 0; sequence < 500; ++sequence) {
    if (pipeline.full()) {
      ASSERT_EQ(pipeline.pop()->stamp.sequence, expected++);
    }
    const std::shared_ptr<Frame> frame = *pool.acquire();
    frame->stamp.sequence = sequence;
    pipeline.push(frame, {});
  }
  while (!pipeline.empty()) ASSERT_EQ(pipeline.pop()->stamp.sequence, expected++);
  EXPECT_EQ(expected, 500U);
}

}  // namespace
}  // namespace mjpegd
