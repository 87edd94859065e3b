#include <gtest/gtest.h>

#include "encoder/base/buffer.h"

namespace mjpegd::test {
namespace {

class Budget : public testing::Test {
 protected:
  const std::shared_ptr<MemoryBudget> budget_ = std::make_shared<MemoryBudget>(1600);
  BufferPool pool_{4, budget_};
};

TEST_F(Budget, TheLessImportantFailFirst) {
  ASSERT_TRUE(budget_->take(1200, Priority::viewer));
  EXPECT_FALSE(budget_->take(1, Priority::viewer));
  ASSERT_TRUE(budget_->take(300, Priority::stream));
  EXPECT_FALSE(budget_->take(1, Priority::stream));
  ASSERT_TRUE(budget_->take(100, Priority::recording));
  EXPECT_FALSE(budget_->take(1, Priority::recording));
  EXPECT_EQ(budget_->used(), 1600U);
}

TEST_F(Budget, IdleBuffersCountUntilTheRoomIsNeeded) {
  ASSERT_TRUE(pool_.acquire(1000, 1000));
  EXPECT_EQ(budget_->used(), 1000U);
  EXPECT_TRUE(budget_->has_room(1200, Priority::viewer));
  EXPECT_FALSE(budget_->take(1201, Priority::viewer));
  EXPECT_EQ(budget_->used(), 1000U) << "nothing is freed for a hopeless claim";
  EXPECT_TRUE(budget_->take(1200, Priority::viewer));
  EXPECT_EQ(budget_->used(), 1200U);
}

TEST_F(Budget, OnlyBuffersThatHaveLainIdleAreReturned) {
  const auto held = pool_.acquire(100, 100);
  const auto before = Reclaimable::Clock::now();
  ASSERT_TRUE(pool_.acquire(200, 200));
  budget_->free_idle(before);
  EXPECT_EQ(budget_->used(), 300U);
  budget_->free_idle();
  EXPECT_EQ(budget_->used(), 100U);
}

TEST(HugePages, CountWhole) {
  const auto budget = std::make_shared<MemoryBudget>(1 << 30);
  Buffer buffer(3'000'000, Buffer::Pages::huge, budget);
  ASSERT_TRUE(buffer.charge(1, Priority::recording));
  EXPECT_EQ(budget->used(), 2U << 20);
}

}  // namespace
}  // namespace mjpegd::test
