// backends/cuda/module/launch.cu for the emulator.

#include <algorithm>
#include <cstring>
#include <memory>
#include <numeric>
#include <random>
#include <vector>

#include "backends/cuda/kernels/code.h"
#include "backends/cuda/kernels/merge.h"
#include "backends/cuda/kernels/steps.h"
#include "tests/cuda/emulator.h"

namespace mjpegd::cuda {
namespace {

std::vector<int> in_order(int count, std::minstd_rand& random) {
  std::vector<int> indices(count);
  std::iota(indices.begin(), indices.end(), 0);
  if (test::emulated_order() == test::Order::reversed) std::ranges::reverse(indices);
  if (test::emulated_order() == test::Order::shuffled) std::ranges::shuffle(indices, random);
  return indices;
}

class EmulatedBlock {
 public:
  EmulatedBlock(int index, int threads, std::minstd_rand& random)
      : index_(index), threads_(threads), random_(random) {}

  [[nodiscard]] int index() const { return index_; }
  [[nodiscard]] int threads() const { return threads_; }

  template <class Phase>
  void each(Phase phase) const {
    for (const int thread : in_order(threads_, random_)) phase(thread);
  }

 private:
  int index_;
  int threads_;
  std::minstd_rand& random_;
};

template <class Kernel, class Arguments>
cudaError_t queue(const Arguments& work, cudaStream_t stream) {
  static_assert(sizeof(Kernel) <= 48 << 10, "more shared memory than a block may have");
  return test::enqueue_kernel(stream, [work] {
    std::minstd_rand random(Kernel::blocks(work));
    const auto kernel = std::make_unique<Kernel>();
    for (const int index : in_order(Kernel::blocks(work), random)) {
      std::memset(static_cast<void*>(kernel.get()), 0x5A, sizeof(Kernel));
      kernel->run(EmulatedBlock(index, Kernel::threads(work), random), work);
    }
  });
}

}  // namespace
}  // namespace mjpegd::cuda

#include "backends/cuda/kernels/launches.h"
