#include "backends/cpu/workers.h"

#include <gtest/gtest.h>

#include <atomic>
#include <future>
#include <string>
#include <thread>

namespace mjpegd::cpu {
namespace {

constexpr auto kSlow = 2 * Workers::kLongestStarvation;

class OneWorker : public testing::Test {
 protected:
  Workers workers{scalar_kernels(), 1, 1};
};

TEST_F(OneWorker, TakesTheMostImportantWorkFirst) {
  // A pause of this thread could let a lower priority have its item, so there are several tries.
  std::string order;
  for (int attempt = 0; attempt < 20 && order != "rsv"; ++attempt) {
    order.clear();
    std::promise<void> done;
    const auto add = [&](char name) {
      order += name;
      if (order.size() == 3) done.set_value();
    };
    workers.post(Priority::recording, [&] {
      workers.post(Priority::viewer, [&] { add('v'); });
      workers.post(Priority::stream, [&] { add('s'); });
      workers.post(Priority::recording, [&] { add('r'); });
    });
    done.get_future().wait();
  }
  EXPECT_EQ(order, "rsv");
}

TEST_F(OneWorker, StarvesNoPriorityForEver) {
  const auto deadline = Workers::Clock::now() + std::chrono::minutes(1);
  std::atomic<int> served = 0;
  std::function<void()> hog = [&] {
    if (served < 2 && Workers::Clock::now() < deadline) workers.post(Priority::recording, hog);
  };
  workers.post(Priority::recording, hog);
  for (const Priority priority : {Priority::stream, Priority::viewer})
    workers.post(priority, [&] { served += Workers::Clock::now() < deadline ? 1 : 0; });
  workers.drain();
  EXPECT_EQ(served, 2);
}

TEST_F(OneWorker, DoesNotTakeAPriorityThatHasJustRunForStarved) {
  // A pause of the worker could starve the viewer in earnest, so there are several tries.
  std::string order;
  for (int attempt = 0; attempt < 20 && order != "rv"; ++attempt) {
    order.clear();
    std::promise<void> done;
    const auto add = [&](char name) {
      order += name;
      if (order.size() == 2) done.set_value();
    };
    workers.post(Priority::viewer, [&] {
      workers.post(Priority::viewer, [&] { add('v'); });
      workers.post(Priority::recording, [&] { add('r'); });
      std::this_thread::sleep_for(kSlow);
    });
    done.get_future().wait();
  }
  EXPECT_EQ(order, "rv");
}

/// Fills every worker with recording work, calls `begin`, and returns once `done` is set.
void record_until(Workers& workers, const std::atomic<bool>& done,
                  const std::function<void()>& begin) {
  std::function<void()> hog = [&] {
    if (!done) workers.post(Priority::recording, hog);
  };
  // With these to spare, the queue is never empty when a worker looks.
  for (int i = 0; i < 2 * workers.count(); ++i) workers.post(Priority::recording, hog);
  begin();
  workers.drain();
}

TEST(Workers, GiveSlowItemsOfLowPrioritiesOneThreadAndAPauseWhileRecording) {
  constexpr int kItems = 3;
  for (const int threads : {1, 3}) {
    Workers workers{scalar_kernels(), threads, 1};
    std::atomic<int> left = 2 * kItems;
    std::atomic<bool> done = false;
    std::atomic<Workers::Clock::time_point> next_allowed;
    const auto slow = [&](int, WorkerMemory&) {
      const auto allowed = next_allowed.exchange(Workers::Clock::time_point::max());
      EXPECT_TRUE(Workers::Clock::now() >= allowed) << threads << " threads";
      std::this_thread::sleep_for(kSlow);
      next_allowed = Workers::Clock::now() + Workers::kLongestStarvation;
      if (--left == 0) done = true;
    };
    record_until(workers, done, [&] {
      for (const Priority priority : {Priority::viewer, Priority::stream})
        workers.run(kItems, {priority}, slow, [] {});
    });
    EXPECT_EQ(left, 0);
  }
}

TEST(Workers, DoNotLeaveARecordingToHelpAViewer) {
  Workers workers{scalar_kernels(), 3, 1};
  std::atomic<bool> done = false;
  std::atomic<int> alone = 0;
  const auto scale = [&] {
    const std::thread::id caller = std::this_thread::get_id();
    workers.parallel_for(3, [&](int) {
      if (std::this_thread::get_id() == caller) ++alone;
      std::this_thread::sleep_for(kSlow);
    });
    done = true;
  };
  record_until(workers, done, [&] { workers.post(Priority::viewer, scale); });
  EXPECT_EQ(alone, 3);
}

TEST_F(OneWorker, AbandonsABatchThatFindsNoMemoryAndGoesOn) {
  std::string ran;
  workers.run(2, {}, [](int, WorkerMemory&) { throw std::bad_alloc(); }, [&] { ran += "then"; });
  workers.post(Priority::recording, [] { throw std::bad_alloc(); });
  workers.post(Priority::recording, [&] { ran += "next"; });
  workers.drain();
  EXPECT_EQ(ran, "next");
}

}  // namespace
}  // namespace mjpegd::cpu
