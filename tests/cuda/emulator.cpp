#include "tests/cuda/emulator.h"

#include <array>
#include <cstdlib>
#include <cstring>
#include <deque>
#include <mutex>
#include <utility>

struct CUstream_st {
  int device;
  std::deque<std::function<void()>> queued;
};

struct CUevent_st {
  CUstream_st* stream = nullptr;
  std::size_t after = 0;  ///< So many of the stream's queued steps come before it.
};

namespace mjpegd::test {
namespace {

constexpr int kMaxDevices = 4;

struct State {
  Machine machine;
  int calls_until_failure = -1;
  cudaError_t failure = cudaSuccess;
  bool failed = false;
  std::array<cudaError_t, kMaxDevices> stuck{};
  std::array<int, kMaxDevices> launches{};
  int resources = 0;
  int registered = 0;
};

std::mutex mutex;
State state;
thread_local int current_device = 0;
thread_local cudaError_t last_error = cudaSuccess;

template <class Action>
auto locked(Action action) {
  const std::scoped_lock lock(mutex);
  return action();
}

/// Runs `action` unless this call is to fail.
template <class Action>
cudaError_t call(Action action) {
  const cudaError_t status = locked([] {
    if (state.calls_until_failure < 0 || state.calls_until_failure-- > 0)
      return state.stuck[current_device];
    state.failed = true;
    if (state.failure != cudaErrorMemoryAllocation) state.stuck[current_device] = state.failure;
    return state.failure;
  });
  if (status != cudaSuccess) return last_error = status;
  action();
  return cudaSuccess;
}

template <class Action>
cudaError_t acquire(Action action) {
  return call([&] {
    action();
    locked([] { ++state.resources; });
  });
}

/// The resource goes even when the call reports an error, so that only our own leaks are counted.
cudaError_t released() {
  locked([] { --state.resources; });
  return call([] {});
}

cudaError_t enqueue(cudaStream_t stream, std::function<void()> step) {
  if (stream->device != current_device) std::abort();
  return call([&] { stream->queued.push_back(std::move(step)); });
}

void run_queued(CUstream_st& stream, std::size_t steps) {
  for (; steps > 0; --steps, stream.queued.pop_front()) stream.queued.front()();
}

}  // namespace

void emulate(const Machine& machine) {
  current_device = 0;
  locked([&] { state = {machine}; });
}

void fail_call(int call, cudaError_t error) {
  locked([&] {
    state.calls_until_failure = call;
    state.failure = error;
  });
}

bool failure_happened() {
  return locked([] { return state.failed; });
}
int live_resources() {
  return locked([] { return state.resources; });
}
int registered_buffers() {
  return locked([] { return state.registered; });
}
int launches_on(int device) {
  return locked([&] { return state.launches[device]; });
}
Order emulated_order() { return state.machine.order; }

cudaError_t enqueue_kernel(cudaStream_t stream, std::function<void()> kernel) {
  locked([&] { ++state.launches[stream->device]; });
  enqueue(stream, std::move(kernel));
  return cudaGetLastError();
}

}  // namespace mjpegd::test

using namespace mjpegd::test;  // NOLINT(google-build-using-namespace): CUDA's functions are global.

const char* cudaGetErrorString(cudaError_t status) {
  return status == cudaErrorMemoryAllocation ? "out of memory" : "emulated failure";
}

cudaError_t cudaGetLastError() { return std::exchange(last_error, cudaSuccess); }

cudaError_t cudaGetDeviceCount(int* count) {
  if (state.machine.devices == 0) return cudaErrorInsufficientDriver;
  return call([&] { *count = state.machine.devices; });
}

cudaError_t cudaGetDeviceProperties(cudaDeviceProp* properties, int device) {
  const int own = std::exchange(current_device, device);
  const cudaError_t status = call([&] { *properties = {"Emulated GPU"}; });
  current_device = own;
  return status;
}

cudaError_t cudaGetDevice(int* device) {
  *device = current_device;
  return cudaSuccess;
}

cudaError_t cudaSetDevice(int device) {
  current_device = device;
  return call([] {});
}

cudaError_t cudaStreamCreateWithFlags(cudaStream_t* stream, unsigned /*flags*/) {
  return acquire([&] { *stream = new CUstream_st{current_device, {}}; });
}

cudaError_t cudaStreamSynchronize(cudaStream_t stream) {
  return call([&] { run_queued(*stream, stream->queued.size()); });
}

cudaError_t cudaStreamDestroy(cudaStream_t stream) {
  delete stream;
  return released();
}

cudaError_t cudaEventCreateWithFlags(cudaEvent_t* event, unsigned /*flags*/) {
  return acquire([&] { *event = new CUevent_st; });
}

cudaError_t cudaEventRecord(cudaEvent_t event, cudaStream_t stream) {
  return call([&] { *event = {stream, stream->queued.size()}; });
}

cudaError_t cudaEventSynchronize(cudaEvent_t event) {
  return call([&] { run_queued(*event->stream, std::exchange(event->after, 0)); });
}

cudaError_t cudaEventDestroy(cudaEvent_t event) {
  delete event;
  return released();
}

cudaError_t cudaMalloc(void** memory, std::size_t bytes) {
  return acquire([&] { *memory = std::memset(::operator new(bytes), 0xA5, bytes); });
}

cudaError_t cudaFree(void* memory) {
  ::operator delete(memory);
  return released();
}

cudaError_t cudaMallocHost(void** memory, std::size_t bytes) { return cudaMalloc(memory, bytes); }
cudaError_t cudaFreeHost(void* memory) { return cudaFree(memory); }

cudaError_t cudaHostRegister(void* /*memory*/, std::size_t /*bytes*/, unsigned /*flags*/) {
  return acquire([] { locked([] { ++state.registered; }); });
}

cudaError_t cudaHostUnregister(void* /*memory*/) {
  locked([] { --state.registered; });
  return released();
}

cudaError_t cudaMemcpyAsync(void* to, const void* from, std::size_t bytes, cudaMemcpyKind kind,
                            cudaStream_t stream) {
  return enqueue(stream, [=] {
    std::memcpy(to, from, bytes);
    if (kind == cudaMemcpyHostToDevice && state.machine.corrupts) static_cast<char*>(to)[0] ^= 0x40;
  });
}

cudaError_t cudaMemsetAsync(void* to, int value, std::size_t bytes, cudaStream_t stream) {
  return enqueue(stream, [=] { std::memset(to, value, bytes); });
}
