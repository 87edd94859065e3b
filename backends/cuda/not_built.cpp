#include "backends/cuda/cuda_backend.h"

namespace mjpegd::cuda {

Result<std::string> probe() {
  return Error{Error::Code::unavailable,
               "this program was built without CUDA (build it with nvcc on the PATH)"};
}

Result<std::unique_ptr<Backend>> make_backend(const MakeFallback& /*make_fallback*/,
                                              Policy /*policy*/, const Warn& /*warn*/) {
  return probe().error();
}

}  // namespace mjpegd::cuda
