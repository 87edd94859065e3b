#pragma once

#include <string>
#include <vector>

#include "backends/cuda/cuda_backend.h"

namespace mjpegd::cuda {

struct Device {
  int index = 0;
  std::string name;
};

/// The GPUs that give the reference's bytes for a few test frames: one or more, or why there are
/// none. `warn` hears of each that is passed over.
Result<std::vector<Device>> find_devices(Size block_shape, const Warn& warn);

/// "NVIDIA L4", or "2 GPUs: NVIDIA L4, NVIDIA T4".
std::string describe(const std::vector<Device>& devices);

}  // namespace mjpegd::cuda
