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

/// A back end on those GPUs. On success it takes `fallback`, to encode whatever they fail to.
Result<std::unique_ptr<Backend>> make_backend(std::unique_ptr<cpu::CpuBackend>& fallback,
                                              Policy policy, const Warn& warn);

}  // namespace mjpegd::cuda
