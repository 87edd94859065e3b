#pragma once

// Runs the CUDA back end, kernels and host code unchanged, on the CPU.
//
// Memory is allocated to its exact size and filled with garbage, as is shared memory for each
// block. A stream does nothing until it is waited for, so reading a result early, or freeing an
// input early, shows. Blocks and the threads of each phase run in a chosen order, so a race shows
// as a difference between orders.

#include <cuda_runtime.h>

#include <cstdint>
#include <functional>

namespace mjpegd::test {

enum class Order : std::uint8_t { forward, reversed, shuffled };

struct Machine {
  Order order = Order::forward;
  int devices = 1;        ///< With none, there is no driver either.
  bool corrupts = false;  ///< Copies to the device flip a bit.
};

/// Sets the machine up afresh. No back end may exist.
void emulate(const Machine& machine);

/// The `call`-th runtime call from now fails, counting from 0. Any error but a lack of memory
/// sticks to its device, as the real ones do.
void fail_call(int call, cudaError_t error);
bool failure_happened();

/// Allocations, registrations, streams and events that have not been released.
int live_resources();
int registered_buffers();
int launches_on(int device);

// For emulated_launch.cpp.
Order emulated_order();
cudaError_t enqueue_kernel(cudaStream_t stream, std::function<void()> kernel);

}  // namespace mjpegd::test
