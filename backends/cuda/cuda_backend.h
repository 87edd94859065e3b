#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <string>

#include "backends/cpu/cpu_backend.h"

namespace mjpegd::cuda {

enum class Policy : std::uint8_t {
  every_frame,
  where_it_pays,  ///< Small frames stay on the CPU, which is done before a GPU has started.
};

/// After a GPU has had no memory for a frame, so many that are as large go straight to the CPU.
inline constexpr int kFramesBeforeRetry = 100;

using Warn = std::function<void(const std::string&)>;

/// The names of the GPUs that pass a comparison with the reference, or why there are none.
Result<std::string> probe();

using MakeFallback = std::function<std::unique_ptr<cpu::CpuBackend>()>;

/// A back end on the GPUs, with a fallback that encodes whatever they fail to. The module is
/// loaded, and a GPU is compared with the reference, only when there is work for it. With
/// `every_frame`, both are done at once. `warn` and `tell` are as in BackendOptions.
Result<std::unique_ptr<Backend>> make_backend(const MakeFallback& make_fallback, Policy policy,
                                              const Warn& warn, const Warn& tell);

}  // namespace mjpegd::cuda
