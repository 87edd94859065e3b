// Who gets work memory when there is too little for all.

#include "encoder/base/workspaces.h"

#include <gtest/gtest.h>

#include <map>

namespace mjpegd::test {
namespace {

class ScarceMemory : public testing::Test {
 protected:
  void ask(char name, std::size_t bytes, Priority priority = Priority::recording) {
    workspaces_.request(bytes, 0, priority, [this, name](Result<Workspaces::Grant> grant) {
      (grant ? granted_ : refused_) += name;
      if (grant) held_[name] = std::move(grant->workspace);
    });
  }
  void finish(char name) { held_.at(name).reset(); }

  const std::shared_ptr<MemoryBudget> budget_ = std::make_shared<MemoryBudget>(100);
  Workspaces workspaces_{2, budget_};
  std::string granted_;
  std::string refused_;
  std::map<char, std::shared_ptr<Buffer>> held_;
};

TEST_F(ScarceMemory, SmallRequestsDoNotPassALargeOne) {
  ask('a', 20);
  ask('b', 70);
  ask('c', 20);
  EXPECT_EQ(granted_, "a");
  finish('a');
  EXPECT_EQ(granted_, "ab");
  finish('b');
  EXPECT_EQ(granted_, "abc");
  finish('c');
  budget_->free_idle();
  EXPECT_EQ(budget_->used(), 0U);
}

TEST_F(ScarceMemory, ARecordingPassesViewersThatWait) {
  ask('a', 60);
  ask('b', 60, Priority::viewer);
  ask('c', 60);
  finish('a');
  EXPECT_EQ(granted_, "ac");
  finish('c');
  EXPECT_EQ(granted_, "acb");
}

TEST_F(ScarceMemory, ARecordingDoesNotWaitForViewersWork) {
  ask('a', 60, Priority::viewer);
  ask('b', 30);
  EXPECT_EQ(granted_, "ab");
}

TEST_F(ScarceMemory, WhatCanNeverFitIsRefusedAtOnce) {
  ask('a', 20);
  ask('b', 76);
  EXPECT_EQ(refused_, "b");
}

TEST_F(ScarceMemory, NewcomersDoNotStarveWorkThatHasRun) {
  ask('a', 20);
  finish('a');
  ASSERT_TRUE(budget_->take(75, kNewcomerPriority));
  ask('b', 21);
  ask('c', 20);
  ask('d', 1);
  EXPECT_EQ(refused_, "b");
  EXPECT_EQ(granted_, "ac");
  finish('c');
  EXPECT_EQ(granted_, "acd");
}

}  // namespace
}  // namespace mjpegd::test
