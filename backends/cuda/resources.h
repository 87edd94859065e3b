#pragma once

// Owners of what the CUDA runtime hands out.

#include <cuda_runtime.h>

#include <cstddef>
#include <memory>
#include <stdexcept>
#include <type_traits>

namespace mjpegd::cuda {

/// Never leaves the back end: the CPU takes over the frame.
class Failure : public std::runtime_error {
 public:
  explicit Failure(cudaError_t status)
      : std::runtime_error(cudaGetErrorString(status)), status_(status) {}

  [[nodiscard]] bool out_of_memory() const { return status_ == cudaErrorMemoryAllocation; }

 private:
  cudaError_t status_;
};

inline void check(cudaError_t status) {
  if (status == cudaSuccess) return;
  cudaGetLastError();  // Or the next launch would report it again.
  throw Failure(status);
}

template <auto Release>
struct Releaser {
  template <class Handle>
  void operator()(Handle handle) const {
    if (Release(handle) != cudaSuccess) cudaGetLastError();
  }
};

using Stream = std::unique_ptr<std::remove_pointer_t<cudaStream_t>, Releaser<cudaStreamDestroy>>;
using Event = std::unique_ptr<std::remove_pointer_t<cudaEvent_t>, Releaser<cudaEventDestroy>>;

inline Stream make_stream() {
  cudaStream_t stream = nullptr;
  check(cudaStreamCreateWithFlags(&stream, cudaStreamNonBlocking));
  return Stream(stream);
}

inline Event make_event(unsigned flags) {
  cudaEvent_t event = nullptr;
  check(cudaEventCreateWithFlags(&event, flags));
  return Event(event);
}

/// An array that only grows, and loses its contents when it does.
template <class T, bool Pinned = false>
class Array {
 public:
  T* reserve(std::size_t count) {
    if (count > capacity_) {
      capacity_ = 0;
      memory_.reset();
      void* memory = nullptr;
      check(Pinned ? cudaMallocHost(&memory, count * sizeof(T))
                   : cudaMalloc(&memory, count * sizeof(T)));
      memory_.reset(memory);
      capacity_ = count;
    }
    return data();
  }

  [[nodiscard]] T* data() const { return static_cast<T*>(memory_.get()); }
  [[nodiscard]] std::size_t capacity() const { return capacity_; }

 private:
  std::unique_ptr<void, std::conditional_t<Pinned, Releaser<cudaFreeHost>, Releaser<cudaFree>>>
      memory_;
  std::size_t capacity_ = 0;
};

/// Host memory that the device can reach.
template <class T>
using PinnedArray = Array<T, true>;

}  // namespace mjpegd::cuda
