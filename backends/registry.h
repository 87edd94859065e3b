#pragma once

#include <functional>
#include <memory>
#include <string>
#include <vector>

#include "backends/tuning.h"
#include "encoder/backend.h"
#include "encoder/filters/fft.h"
#include "encoder/jpeg/decode_kernels.h"
#include "encoder/jpeg/merge.h"
#include "encoder/resampling.h"
#include "encoder/steps/step.h"

namespace mjpegd {

inline constexpr int kMaxThreads = 1024;

struct BackendOptions {
  std::string name = "auto";  ///< One of backend_names().
  int threads = 0;            ///< CPU workers, to kMaxThreads; 0 for usable_cpus().
  /// Hears, on any thread, of a device that failed or was passed over.
  std::function<void(const std::string&)> warn = [](const std::string&) {};
  /// Hears why `auto` has no GPU.
  std::function<void(const std::string&)> tell = [](const std::string&) {};
  Tuning tuning;
  /// Limits work memory and packets on the host, unless it is null.
  std::shared_ptr<MemoryBudget> memory;
  /// Only one Pipeline will use it. If there is to be one worker, that pipeline's thread is then
  /// it.
  bool for_one_pipeline = false;
};

struct BackendReport {
  std::string name;
  bool usable = false;
  std::string detail;  ///< Why it can't run; else what it runs on, if there is more to say.
};

/// auto, cpu, scalar, avx2, avx512, neon and cuda, whether or not they run here.
std::vector<std::string> backend_names();

/// Fails if that back end needs a module that can't be loaded. It touches no device.
Result<> check_backend_module(const std::string& name);

/// Tries each implementation: all the names but `auto` and `cpu`.
std::vector<BackendReport> probe_backends();

Result<std::unique_ptr<Backend>> make_backend(const BackendOptions& options);

/// The fastest that this CPU runs. All give the same bits.
filters::Fft::Kernel fft_kernel();
Resampling::Kernel resampling_kernel();
TileKernel tile_kernel();
const jpeg::DecodeKernels& decode_kernels();
jpeg::Stuff stuffing_kernel();

}  // namespace mjpegd
