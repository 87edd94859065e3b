#include "backends/cpu/step_runner.h"

#include <algorithm>
#include <cstring>

namespace mjpegd::cpu {
namespace {

void transfer_all(const std::vector<Transfer>& transfers) {
  for (const auto& [to, from, bytes] : transfers) std::memcpy(to, from, bytes);
}

}  // namespace

struct StepRunner::Running {
  Round round;
  std::function<void(bool)> then;
};

void StepRunner::run(Round round, std::function<void(bool)> then) {
  transfer_all(round.uploads);
  run_stage(std::make_shared<Running>(Running{std::move(round), std::move(then)}), 0);
}

void StepRunner::run_stage(const std::shared_ptr<Running>& running, std::size_t index) {
  const Stage& stage = running->round.stages[index];
  std::vector<int> firsts = {0};
  for (const Step& step : stage) firsts.push_back(firsts.back() + tiles_of(step, tile_).count());
  workers_.run(
      firsts.back(), Workers::Turn::first,
      [this, &stage, firsts](int item, WorkerMemory& memory) {
        const auto step = std::ranges::upper_bound(firsts, item) - firsts.begin() - 1;
        kernels_.run(stage[step], tiles_of(stage[step], tile_)[item - firsts[step]],
                     memory.scratch.data());
      },
      [this, running, index] {
        bool finished = true;
        try {
          if (index + 1 < running->round.stages.size()) return run_stage(running, index + 1);
          transfer_all(running->round.downloads);
        } catch (const std::bad_alloc&) {
          finished = false;
        }
        std::exchange(running->then, nullptr)(finished);
      });
}

}  // namespace mjpegd::cpu
