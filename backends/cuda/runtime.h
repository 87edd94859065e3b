#pragma once

// What the CUDA module does for the back end. No code outside the module needs CUDA's headers.

#include <cstddef>
#include <cstdint>
#include <memory>
#include <stdexcept>
#include <string>
#include <vector>

#include "backends/cuda/work.h"
#include "backends/module_loader.h"
#include "encoder/steps/step.h"

// CUDA's handles point to these.
struct CUstream_st;
struct CUevent_st;

namespace mjpegd {
extern const char kCudaDigest[];
}

namespace mjpegd::cuda {

/// A call of CUDA has failed. It never leaves the back end, since the CPU takes over the frame.
class Failure : public std::runtime_error {
 public:
  Failure(const char* reason, bool out_of_memory)
      : std::runtime_error(reason), out_of_memory_(out_of_memory) {}

  [[nodiscard]] bool out_of_memory() const { return out_of_memory_; }

 private:
  bool out_of_memory_;
};

/// Owns something that CUDA has handed out.
template <class T>
using Owned = std::unique_ptr<T, void (*)(T*)>;
using Stream = Owned<CUstream_st>;
using Event = Owned<CUevent_st>;

enum class JpegKernel : std::uint8_t { survey_patches, code_tiles, measure_tiles, scatter_tiles };

/// The module's table. Its functions throw Failure, unless they say otherwise. Those that take a
/// stream only queue their work on it.
struct Runtime {
  /// The names of one or more GPUs, or why there are none. It makes no context on any.
  Result<std::vector<std::string>> (*list_devices)();
  /// Makes it the calling thread's device.
  void (*use_device)(int device);
  Stream (*make_stream)();
  /// A thread that waits for it sleeps if `asleep`, and otherwise spins.
  Event (*make_event)(bool asleep);
  /// Pinned memory is on the host, where the device can reach it.
  Owned<void> (*allocate)(std::size_t bytes, bool pinned);

  /// These two lock and unlock memory of ours. They return false after a failure.
  bool (*pin)(void* memory, std::size_t bytes);
  bool (*unpin)(void* memory, int device);

  void (*upload)(void* to, const void* from, std::size_t bytes, CUstream_st* stream);
  void (*download)(void* to, const void* from, std::size_t bytes, CUstream_st* stream);
  void (*clear)(void* memory, std::size_t bytes, CUstream_st* stream);
  void (*run_kernel)(JpegKernel kernel, const Work& work, CUstream_st* stream);
  void (*run_step)(const Step& step, Size block_shape, CUstream_st* stream);

  /// These two wait for all that is queued. The second ignores a failure.
  void (*wait)(CUevent_st* event, CUstream_st* stream);
  void (*settle)(CUstream_st* stream);
};

Module<Runtime>& cuda_module();

/// The module's table, which must have been loaded.
const Runtime& runtime();

/// Fails if this machine has no NVIDIA driver or no CUDA module. It loads neither.
Result<> find_driver_and_module();

/// An array that only grows, and loses its contents when it does.
template <class T, bool Pinned = false>
class Array {
 public:
  T* reserve(std::size_t count) {
    if (count > capacity_) {
      capacity_ = 0;
      memory_.reset();
      memory_ = runtime().allocate(count * sizeof(T), Pinned);
      capacity_ = count;
    }
    return data();
  }

  [[nodiscard]] T* data() const { return static_cast<T*>(memory_.get()); }
  [[nodiscard]] std::size_t capacity() const { return capacity_; }

 private:
  Owned<void> memory_{nullptr, nullptr};
  std::size_t capacity_ = 0;
};

template <class T>
using PinnedArray = Array<T, true>;

}  // namespace mjpegd::cuda
