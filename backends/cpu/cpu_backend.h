#pragma once

#include <memory>
#include <string>

#include "backends/cpu/jpeg_runner.h"
#include "backends/cpu/step_runner.h"
#include "backends/tuning.h"
#include "encoder/backend.h"
#include "encoder/workspaces.h"

namespace mjpegd::cpu {

/// One instruction set's kernels on a pool of workers.
class CpuBackend final : public Backend {
 public:
  /// `memory` limits what filters and codecs take beside the frame, unless it is null.
  CpuBackend(const Kernels& kernels, int threads, const Tuning& tuning = {},
             std::shared_ptr<MemoryBudget> memory = {});
  ~CpuBackend() override { drain(); }

  void submit(std::shared_ptr<const Frame> frame, const Settings& settings,
              Completion done) override;
  void filter(std::shared_ptr<const Frame> frame, const Filters& filters, Filtered done) override;
  void share(int count, const std::function<void(int)>& each) override;
  [[nodiscard]] filters::Fft::Kernel fourier() const override { return kernels_.steps->fourier; }

  /// Finishes all that was submitted, and ends the workers.
  void drain() { workers_.drain(); }

  [[nodiscard]] int depth() const override;
  [[nodiscard]] std::string status() const override;
  [[nodiscard]] const Tuning& tuning() const { return tuning_; }

 private:
  static constexpr std::size_t kIdlePackets = 32;

  template <class Outcome>
  struct Work;

  void encode(std::shared_ptr<const Frame> frame, const Settings& settings, Completion done,
              Workers::Turn turn);
  void run_rounds(const std::shared_ptr<Work<Packet>>& work, Round round);
  void post(Workers::Turn turn, std::function<void()> work);

  const Kernels& kernels_;
  const Tuning tuning_;
  Workers workers_;
  BufferPool packets_{kIdlePackets};
  Workspaces workspaces_;
  JpegRunner jpeg_;
  StepRunner steps_;
};

}  // namespace mjpegd::cpu
