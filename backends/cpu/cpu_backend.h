#pragma once

#include <memory>
#include <string>

#include "backends/cpu/jpeg_runner.h"
#include "backends/cpu/step_runner.h"
#include "backends/tuning.h"
#include "encoder/backend.h"
#include "encoder/base/workspaces.h"

namespace mjpegd::cpu {

/// One instruction set's kernels on a pool of workers.
class CpuBackend final : public Backend {
 public:
  /// `threads` is as for Workers. `memory` limits work memory and packets, unless it is null.
  CpuBackend(const Kernels& kernels, int threads, const Tuning& tuning = {},
             const std::shared_ptr<MemoryBudget>& memory = {});
  ~CpuBackend() override { drain(); }

  void submit(std::shared_ptr<const Frame> frame, const Settings& settings, Priority priority,
              Completion done, std::shared_ptr<jpeg::Reuse> reuse = nullptr) override;
  void filter(std::shared_ptr<const Frame> frame, const Filters& filters, Priority priority,
              Filtered done) override;
  WorkerPool& workers() override { return workers_; }

  /// Finishes all that was submitted, and ends the workers.
  void drain() { workers_.drain(); }

  [[nodiscard]] int depth() const override;
  [[nodiscard]] std::string status() const override;
  [[nodiscard]] const Tuning& tuning() const { return tuning_; }
  BufferPool& packets() { return packets_; }

 private:
  static constexpr std::size_t kIdlePackets = 32;

  template <class Outcome>
  struct Work;

  void encode(std::shared_ptr<const Frame> frame, const Settings& settings, Workers::Rank rank,
              Completion done, std::shared_ptr<jpeg::Reuse> reuse);
  void run_rounds(const std::shared_ptr<Work<Packet>>& work, Priority priority, Round round);

  const Kernels& kernels_;
  const Tuning tuning_;
  Workers workers_;
  BufferPool packets_;
  Workspaces workspaces_;
  JpegRunner jpeg_;
  StepRunner steps_;
};

}  // namespace mjpegd::cpu
