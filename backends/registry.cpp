#include "backends/registry.h"

#include <algorithm>
#include <array>
#include <string_view>

#include "backends/cpu/cpu_backend.h"
#include "backends/cuda/cuda_backend.h"
#include "backends/cuda/runtime.h"
#include "backends/machine.h"

namespace mjpegd {
namespace {

struct InstructionSet {
  std::string_view name;
  const cpu::Kernels* kernels;
  std::string_view needs;
};

std::array<InstructionSet, 4> instruction_sets() {
  return {{{"avx512", cpu::avx512_kernels(),
            "an x86-64 processor with AVX-512 VBMI2 (Ice Lake, Zen 4 or later)"},
           {"avx2", cpu::avx2_kernels(),
            "an x86-64 processor with AVX2, FMA and BMI2 (Haswell, Zen or later)"},
           {"neon", cpu::neon_kernels(), "a 64-bit Arm processor"},
           {"scalar", &cpu::scalar_kernels(), ""}}};
}

Error unavailable(const std::string& name, const std::string& reason) {
  return {Error::Code::unavailable,
          "the " + name + " back end can't run: " + reason + "; use --backend auto"};
}

Result<std::unique_ptr<cpu::CpuBackend>> make_cpu_backend(const BackendOptions& options,
                                                          int threads) {
  const bool best = options.name == "auto" || options.name == "cpu" || options.name == "cuda";
  for (const InstructionSet& set : instruction_sets()) {
    if (set.name != (best ? cpu::best_kernels().name : options.name)) continue;
    if (set.kernels == nullptr)
      return unavailable(options.name, "it needs " + std::string(set.needs));
    return std::make_unique<cpu::CpuBackend>(*set.kernels, threads, options.tuning, options.memory);
  }
  return Error{Error::Code::bad_option,
               "there is no such back end: use auto, or see `mjpegd info`"};
}

}  // namespace

std::vector<std::string> backend_names() {
  return {"auto", "cpu", "scalar", "avx2", "avx512", "neon", "cuda"};
}

filters::Fft::Kernel fft_kernel() { return cpu::best_kernels().steps->fourier; }

TileKernel tile_kernel() { return cpu::best_kernels().steps->run; }

const jpeg::DecodeKernels& decode_kernels() { return *cpu::best_kernels().decoding; }

jpeg::Stuff stuffing_kernel() { return cpu::best_kernels().stuff; }

Resampling::Kernel resampling_kernel() { return cpu::best_kernels().resample; }

Result<> check_backend_module(const std::string& name) {
  if (name != "cuda") return {};
  const auto loaded = cuda::cuda_module().load("the cuda back end");
  return loaded ? Result<>() : loaded.error();
}

std::vector<BackendReport> probe_backends() {
  const Result<std::string> gpus = cuda::probe();
  std::vector<BackendReport> reports = {
      {"cuda", static_cast<bool>(gpus), gpus ? *gpus : gpus.error().message}};
  for (const InstructionSet& set : instruction_sets()) {
    const bool usable = set.kernels != nullptr;
    reports.push_back(
        {std::string(set.name), usable, usable ? "" : "it needs " + std::string(set.needs)});
  }
  return reports;
}

Result<std::unique_ptr<Backend>> make_backend(const BackendOptions& options) {
  const int threads = options.threads > 0 ? std::min(options.threads, kMaxThreads) : usable_cpus();
  const auto make_gpu_backend = [&](cuda::Policy policy) {
    return cuda::make_backend([&] { return std::move(*make_cpu_backend(options, threads)); },
                              policy, options.warn, options.tell);
  };
  if (options.name == "cuda") {
    auto gpu = make_gpu_backend(cuda::Policy::every_frame);
    if (!gpu) return unavailable("cuda", gpu.error().message);
    return gpu;
  }
  if (options.name == "auto") {
    const Result<> found = cuda::find_driver_and_module();
    if (found) return make_gpu_backend(cuda::Policy::where_it_pays);
    options.tell("no GPU is used, since " + found.error().message);
  }
  auto workers =
      TRY(make_cpu_backend(options, threads == 1 && options.for_one_pipeline ? 0 : threads));
  return std::unique_ptr<Backend>(std::move(workers));
}

}  // namespace mjpegd
