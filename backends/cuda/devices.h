#pragma once

#include <string>
#include <vector>

#include "backends/cuda/cuda_backend.h"

namespace mjpegd::cuda {

struct Device {
  int index = 0;
  std::string name;
  bool checked = false;
};

/// One or more, or why there are none. It loads the module, but makes no context on any GPU.
Result<std::vector<Device>> list_devices();

/// Fails unless it gives the reference's bytes for a few test frames.
Result<> check_device(const Device& device, Size block_shape);

/// "NVIDIA L4", or "2 GPUs: NVIDIA L4, NVIDIA T4".
std::string describe(const std::vector<Device>& devices);

}  // namespace mjpegd::cuda
