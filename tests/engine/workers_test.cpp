#include "backends/cpu/workers.h"

#include <gtest/gtest.h>

#include <atomic>
#include <future>
#include <string>
#include <thread>

namespace mjpegd::cpu {
namespace {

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

TEST(Workers, KeepToTheMostImportantWorkWhenOtherItemsAreSlow) {
  constexpr int kSlowItems = 20;
  for (const int threads : {1, 2}) {
    Workers workers{scalar_kernels(), threads, 1};
    std::atomic<int> slow_begun = 0;
    std::atomic<bool> recorded = false;
    const auto slow = [&](int, WorkerMemory&) {
      if (recorded) return;
      ++slow_begun;
      std::this_thread::sleep_for(2 * Workers::kLongestStarvation);
    };
    for (const Priority priority : {Priority::viewer, Priority::stream})
      workers.run(kSlowItems, {priority}, slow, [] {});
    // The recording arrives once the lower priorities have taken turns at starving each other.
    while (slow_begun < 2 * threads) std::this_thread::yield();
    workers.run(100, {Priority::recording}, [](int, WorkerMemory&) {}, [&] { recorded = true; });
    workers.drain();
    EXPECT_LT(slow_begun, kSlowItems) << threads << " threads";
  }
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
