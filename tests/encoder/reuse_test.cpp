#include "encoder/jpeg/reuse.h"

#include <gtest/gtest.h>

#include <algorithm>
#include <atomic>

#include "backends/cpu/cpu_backend.h"
#include "tests/support/frames.h"

namespace mjpegd::test {
namespace {

std::shared_ptr<Frame> copy_of(const Frame& frame) {
  std::shared_ptr<Frame> copy = guarded_frame(frame.format);
  std::ranges::copy(frame.bytes, copy->bytes.begin());
  return copy;
}

/// Changes nothing, a few single bytes, or a long stretch.
void scribble(Frame& frame, Random& random) {
  const int size = static_cast<int>(frame.bytes.size());
  for (int marks = between(random, 0, 3); marks > 0; --marks) {
    const int first = between(random, 0, size - 1);
    const int count = random() % 4 == 0 ? between(random, 1, (size - first + 7) / 8) : 1;
    for (std::uint8_t& byte : frame.bytes.subspan(first, count))
      byte = static_cast<std::uint8_t>(random());
  }
}

TEST(Reuse, GivesAFreshEncodersBytesFromABufferThatIsOverwritten) {
  cpu::CpuBackend fresh(cpu::best_kernels(), 1);
  int cases_that_reused = 0;
  for (unsigned seed = 0; seed < 120; ++seed) {
    Random random(seed);
    auto [frame, settings, description] = random_case(seed, 900, 90);
    cpu::CpuBackend backend(cpu::best_kernels(), between(random, 1, 4),
                            {.slice = Tuning::kLeastSlice});
    const auto reuse = jpeg::Reuse::make(nullptr);
    for (int index = 0; index < 10; ++index) {
      scribble(*frame, random);
      if (random() % 24 == 0) settings.quality = between(random, 1, 100);
      if (random() % 24 == 0) settings.restart = between(random, 0, 40);
      if (random() % 24 == 0) frame->format.range = static_cast<Range>(random() % 2);
      ASSERT_EQ(outcome(encode(backend, frame, settings, reuse)),
                outcome(encode(fresh, frame, settings)))
          << description << ", frame " << index;
    }
    cases_that_reused += reuse->reused_blocks() > 0 ? 1 : 0;
  }
  EXPECT_GT(cases_that_reused, 60);
}

TEST(Reuse, TakesFramesInAnyOrderAndSeveralAtOnce) {
  cpu::CpuBackend fresh(cpu::best_kernels(), 1);
  for (unsigned seed = 0; seed < 4; ++seed) {
    Random random(seed);
    const Settings settings = {.restart = static_cast<int>(7 * seed)};
    std::vector frames = {make_frame(format_of("nv12", 700, 200), Picture::scene, seed)};
    while (frames.size() < 30) scribble(*frames.emplace_back(copy_of(*frames.back())), random);
    std::shuffle(frames.begin() + 10, frames.end(), random);

    const auto reuse = jpeg::Reuse::make(nullptr);
    std::vector<Bytes> got(frames.size());
    cpu::CpuBackend backend(cpu::best_kernels(), 4, {.slice = Tuning::kLeastSlice});
    for (std::size_t i = 0; i < frames.size(); ++i) {
      backend.submit(
          frames[i], settings, static_cast<Priority>(random() % kPriorities),
          [&got, i](const Result<Packet>& packet) { got[i] = outcome(packet); }, reuse);
    }
    backend.drain();
    for (std::size_t i = 0; i < frames.size(); ++i)
      ASSERT_EQ(got[i], outcome(encode(fresh, frames[i], settings))) << "seed " << seed;
    EXPECT_GT(reuse->reused_blocks(), 0);
  }
}

class ReuseMemory : public testing::Test {
 protected:
  /// Whether it holds regions after this frame.
  bool holds_after(const std::shared_ptr<Frame>& frame) {
    EXPECT_TRUE(encode(backend, frame, {}, reuse));
    return budget->used() > 0;
  }

  const FrameFormat format = format_of("gray", 512, 64);
  cpu::CpuBackend backend{cpu::best_kernels(), 1};
  const std::shared_ptr<MemoryBudget> budget = std::make_shared<MemoryBudget>(1 << 20);
  const std::shared_ptr<jpeg::Reuse> reuse = jpeg::Reuse::make(budget);
};

TEST_F(ReuseMemory, CodesOnlyTheRegionThatChanged) {
  const auto frame = make_frame(format, Picture::scene);
  EXPECT_FALSE(holds_after(frame));
  EXPECT_TRUE(holds_after(frame));
  frame->bytes[20 * 512 + 300] ^= 0xFF;
  EXPECT_TRUE(holds_after(frame));
  EXPECT_EQ(reuse->reused_blocks(), 64 * 8 - 32);
}

TEST_F(ReuseMemory, TakesNoneWhileEverythingChanges) {
  for (unsigned seed = 0; seed < 10; ++seed)
    EXPECT_FALSE(holds_after(make_frame(format, Picture::noise, seed)));
}

TEST_F(ReuseMemory, PausesWhileItDoesNotPayAndThenResumes) {
  const auto frame = make_frame(format, Picture::scene);
  int held = 0;
  for (int index = 0; index < 400; ++index) {
    for (std::size_t at = 100; at < frame->bytes.size(); at += 256) ++frame->bytes[at];
    held += holds_after(frame) ? 1 : 0;
  }
  EXPECT_GT(held, 0);
  EXPECT_LT(held, 20);
  for (int index = 0; index <= jpeg::Reuse::kLongestPause; ++index) holds_after(frame);
  EXPECT_GT(reuse->reused_blocks(), 0);
}

TEST_F(ReuseMemory, GivesWayToAnyClaimAndTakesOnlyWhatIsPlentiful) {
  const auto frame = make_frame(format, Picture::scene);
  holds_after(frame);
  ASSERT_TRUE(holds_after(frame));
  const std::size_t most = budget->ceiling(Priority::viewer);
  ASSERT_TRUE(budget->take(most, Priority::viewer));
  budget->give_back(most / 4);
  holds_after(frame);
  EXPECT_EQ(budget->used(), most - most / 4);
}

}  // namespace
}  // namespace mjpegd::test
