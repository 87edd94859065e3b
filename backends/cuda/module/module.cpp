// The CUDA module's table, on CUDA's runtime.

#include "backends/cuda/module/launch.h"

namespace mjpegd::cuda {
namespace {

/// Clears the error of a call whose failure is not thrown, or the next launch would report it.
bool succeeded(cudaError_t status) {
  if (status != cudaSuccess) cudaGetLastError();
  return status == cudaSuccess;
}

template <auto Release, class T>
void release(T* handle) {
  succeeded(Release(handle));
}

Result<std::vector<std::string>> list_device_names() {
  int count = 0;
  const cudaError_t status = cudaGetDeviceCount(&count);
  if (status == cudaErrorInsufficientDriver) {
    return Error{Error::Code::unavailable, "there is no NVIDIA driver, or it is too old for CUDA " +
                                               std::to_string(CUDART_VERSION / 1000)};
  }
  if (status != cudaSuccess) count = 0;
  std::vector<std::string> names;
  for (int index = 0; index < count; ++index) {
    cudaDeviceProp properties{};
    // If this fails, so will the device's check, which says why.
    const bool named = cudaGetDeviceProperties(&properties, index) == cudaSuccess;
    names.push_back(named ? properties.name : "GPU " + std::to_string(index));
  }
  if (!names.empty()) return names;
  const std::string cause =
      status == cudaSuccess ? "" : std::string(" (") + cudaGetErrorString(status) + ")";
  return Error{Error::Code::unavailable, "CUDA finds no GPU" + cause};
}

Stream make_stream() {
  cudaStream_t stream = nullptr;
  check(cudaStreamCreateWithFlags(&stream, cudaStreamNonBlocking));
  return {stream, release<cudaStreamDestroy>};
}

Event make_event(bool asleep) {
  cudaEvent_t event = nullptr;
  check(cudaEventCreateWithFlags(&event,
                                 cudaEventDisableTiming | (asleep ? cudaEventBlockingSync : 0)));
  return {event, release<cudaEventDestroy>};
}

Owned<void> allocate(std::size_t bytes, bool pinned) {
  void* memory = nullptr;
  check(pinned ? cudaMallocHost(&memory, bytes) : cudaMalloc(&memory, bytes));
  return {memory, pinned ? release<cudaFreeHost, void> : release<cudaFree, void>};
}

bool pin_memory(void* memory, std::size_t bytes) {
  return succeeded(cudaHostRegister(memory, bytes, cudaHostRegisterPortable));
}

bool unpin_memory(void* memory, int device) {
  cudaSetDevice(device);
  return succeeded(cudaHostUnregister(memory));
}

template <cudaMemcpyKind Direction>
void queue_copy(void* to, const void* from, std::size_t bytes, cudaStream_t stream) {
  check(cudaMemcpyAsync(to, from, bytes, Direction, stream));
}

void queue_clearing(void* memory, std::size_t bytes, cudaStream_t stream) {
  check(cudaMemsetAsync(memory, 0, bytes, stream));
}

void run_kernel(JpegKernel kernel, const Work& work, cudaStream_t stream) {
  check(launch(kernel, work, stream));
}

void run_step(const Step& step, Size block_shape, cudaStream_t stream) {
  check(launch(step, block_shape, stream));
}

void wait_for_stream(cudaEvent_t event, cudaStream_t stream) {
  check(cudaEventRecord(event, stream));
  check(cudaEventSynchronize(event));
}

}  // namespace

const Runtime kRuntime = {
    .list_devices = list_device_names,
    .use_device = [](int device) { check(cudaSetDevice(device)); },
    .make_stream = make_stream,
    .make_event = make_event,
    .allocate = allocate,
    .pin = pin_memory,
    .unpin = unpin_memory,
    .upload = queue_copy<cudaMemcpyHostToDevice>,
    .download = queue_copy<cudaMemcpyDeviceToHost>,
    .clear = queue_clearing,
    .run_kernel = run_kernel,
    .run_step = run_step,
    .wait = wait_for_stream,
    .settle = [](cudaStream_t stream) { succeeded(cudaStreamSynchronize(stream)); }};

extern "C" [[gnu::visibility("default")]] const ModuleEntry mjpegd_module = {
    kCudaDigest, []() -> const void* { return &kRuntime; }};

}  // namespace mjpegd::cuda
