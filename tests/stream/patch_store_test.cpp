#include "server/viewers/patch_store.h"

#include <gtest/gtest.h>

#include <algorithm>

#include "proto/jpeg_patch.h"

namespace mjpegd {
namespace {

class PatchStoreTest : public testing::Test {
 protected:
  static constexpr std::size_t kJpegBytes = 10'000;

  /// Two of these differ in their last byte.
  Packet jpeg(std::uint8_t last) {
    const auto buffer = std::make_shared<Buffer>(kJpegBytes, Buffer::Pages::small, budget_);
    EXPECT_TRUE(buffer->charge(kJpegBytes, Priority::stream));
    std::fill_n(buffer->data(), kJpegBytes, 0xFF)[-1] = last;
    return {.bytes = {buffer->data(), kJpegBytes}, .buffer = buffer};
  }

  /// Gives the message for a viewer that has `base`, and moves that on.
  Packet send(std::shared_ptr<PatchStore::Base>& base, const Packet& packet) {
    PatchStore::Step step = store_->step(base, packet, now_ += std::chrono::seconds(1));
    base = step.base;
    return step.message;
  }

  std::shared_ptr<MemoryBudget> budget_ = std::make_shared<MemoryBudget>(10 * kJpegBytes);
  std::shared_ptr<PatchStore> store_ = PatchStore::make(budget_);
  PatchStore::Clock::time_point now_;
};

TEST_F(PatchStoreTest, ViewersWithOneBaseShareAPatchAndLeaveNothingBehind) {
  {
    std::shared_ptr<PatchStore::Base> one;
    std::shared_ptr<PatchStore::Base> other;
    const Packet first = jpeg(1);
    const Packet second = jpeg(2);
    EXPECT_EQ(send(one, first).bytes.data(), first.bytes.data());
    EXPECT_EQ(send(other, first).bytes.data(), first.bytes.data());
    const Packet patch = send(one, second);
    EXPECT_TRUE(jpeg_patch::is_patch(patch.bytes));
    EXPECT_EQ(send(other, second).bytes.data(), patch.bytes.data());
    EXPECT_EQ(budget_->used(), 2 * kJpegBytes + patch.bytes.size());
    EXPECT_EQ(send(one, second).bytes.size(), 1U);
  }
  budget_->free_idle();
  EXPECT_EQ(budget_->used(), 0U);
}

TEST_F(PatchStoreTest, TheBudgetTakesTheOldestBaseAndItsViewerGetsAWholeJpeg) {
  std::shared_ptr<PatchStore::Base> stalled;
  std::shared_ptr<PatchStore::Base> reading;
  send(stalled, jpeg(1));
  send(reading, jpeg(2));
  EXPECT_EQ(budget_->used(), 2 * kJpegBytes);
  ASSERT_TRUE(MemoryClaim::take(budget_, 9 * kJpegBytes, Priority::recording));
  EXPECT_EQ(budget_->used(), kJpegBytes);
  const Packet next = jpeg(3);
  EXPECT_EQ(send(stalled, next).bytes.data(), next.bytes.data());
  EXPECT_TRUE(jpeg_patch::is_patch(send(reading, next).bytes));
}

TEST_F(PatchStoreTest, WithoutMemoryForAPatchTheWholeJpegGoes) {
  std::shared_ptr<PatchStore::Base> base;
  send(base, jpeg(1));
  const Packet next = jpeg(2);
  const auto rest = MemoryClaim::take(budget_, 8 * kJpegBytes, Priority::recording);
  EXPECT_EQ(send(base, next).bytes.data(), next.bytes.data());
}

}  // namespace
}  // namespace mjpegd
