#include "backends/cuda/runtime.h"

#include <unistd.h>

#include <algorithm>
#include <array>

namespace mjpegd::cuda {

Module<Runtime>& cuda_module() {
  static Module<Runtime> module("cuda", kCudaDigest);
  return module;
}

const Runtime& runtime() { return **cuda_module().load("a GPU"); }

Result<> find_driver_and_module() {
  // The usual driver has the first two, the one of WSL the third, and those of Jetson the rest.
  constexpr std::array kDriverFiles = {"/dev/nvidiactl", "/proc/driver/nvidia", "/dev/dxg",
                                       "/dev/nvgpu", "/dev/nvhost-gpu"};
  if (std::ranges::none_of(kDriverFiles, [](const char* file) { return access(file, F_OK) == 0; }))
    return Error{Error::Code::unavailable, "there is no NVIDIA driver"};
  return find_module("cuda", "a GPU");
}

}  // namespace mjpegd::cuda
