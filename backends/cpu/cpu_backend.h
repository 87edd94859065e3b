#pragma once

#include <condition_variable>
#include <deque>
#include <memory>
#include <mutex>
#include <string>
#include <thread>
#include <vector>

#include "backends/cpu/kernels.h"
#include "encoder/backend.h"
#include "encoder/jpeg/job.h"

namespace mjpegd::cpu {

class SliceCoder;

/// Workers that take slices of the oldest frame first: one frame uses every core, and many streams
/// share them fairly. The bytes don't depend on how a frame was sliced.
class CpuBackend final : public Backend {
 public:
  CpuBackend(const Kernels& kernels, int threads);
  ~CpuBackend() override;

  void submit(std::shared_ptr<const Frame> frame, const Settings& settings,
              Completion done) override;

  /// Carries a job on from its current pass.
  void adopt(std::unique_ptr<jpeg::Job> job);

  /// Finishes all that was submitted, and ends the workers.
  void drain();

  [[nodiscard]] int depth() const override;
  [[nodiscard]] std::string status() const override;

 private:
  struct Slice;
  struct Task;
  using Lock = std::unique_lock<std::mutex>;

  void work();
  void survey_some(Task& task, SliceCoder& coder, Lock& lock);
  void encode_some(Task& task, SliceCoder& coder, Lock& lock);
  jpeg::McuRange claim(Task& task, int blocks_each, int granule);
  void merge_ready(Task& task, Lock& lock);
  void end_pass(Task& task, Lock& lock);
  void enqueue(std::unique_ptr<jpeg::Job> job, bool first);

  const Kernels& kernels_;
  int threads_;
  BufferPool slices_;
  BufferPool packets_;
  std::mutex mutex_;
  std::condition_variable wake_;
  std::deque<std::shared_ptr<Task>> tasks_;  ///< Those with work that nobody has claimed.
  bool stopping_ = false;
  std::vector<std::thread> workers_;
};

}  // namespace mjpegd::cpu
