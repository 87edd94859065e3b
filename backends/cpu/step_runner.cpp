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
  Priority priority;
  std::function<void()> then;
};

void StepRunner::run(Round round, Priority priority, std::function<void()> then) {
  transfer_all(round.uploads);
  run_stage(std::make_shared<Running>(Running{std::move(round), priority, std::move(then)}), 0);
}

void StepRunner::run_stage(const std::shared_ptr<Running>& running, std::size_t index) {
  const Stage& stage = running->round.stages[index];
  std::vector<int> firsts = {0};
  for (const Step& step : stage) firsts.push_back(firsts.back() + tiles_of(step, tile_).count());
  workers_.run(
      firsts.back(), Workers::Rank{running->priority}.continued(),
      [this, &stage, firsts](int item, WorkerMemory& memory) {
        const auto step = std::ranges::upper_bound(firsts, item) - firsts.begin() - 1;
        kernels_.run(stage[step], tiles_of(stage[step], tile_)[item - firsts[step]],
                     memory.scratch.data());
      },
      [this, running, index] {
        if (index + 1 < running->round.stages.size()) return run_stage(running, index + 1);
        transfer_all(running->round.downloads);
        std::exchange(running->then, nullptr)();
      });
}

}  // namespace mjpegd::cpu
