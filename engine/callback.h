#pragma once

#include <functional>
#include <memory>
#include <new>
#include <utility>

#include "encoder/base/result.h"

namespace mjpegd {

template <class T>
using Callback = std::function<void(Result<T>)>;

/// The message is short enough to need no heap.
inline Error heap_exhausted() { return {Error::Code::out_of_memory, "out of memory"}; }

/// A callback that runs exactly once: if all its copies are destroyed without a call, it is called
/// with an error. The workers abandon a frame when the heap runs out, and this is how whoever waits
/// for that frame hears of it.
template <class T>
Callback<T> exactly_once(Callback<T> callback) {
  struct Guard : NoCopy {
    explicit Guard(Callback<T> wrapped) : pending(std::move(wrapped)) {}
    ~Guard() {
      try {
        if (pending) pending(heap_exhausted());
      } catch (const std::bad_alloc&) {  // NOLINT(bugprone-empty-catch): nobody is left to tell.
      }
    }

    Callback<T> pending;
  };
  return [guard = std::make_shared<Guard>(std::move(callback))](Result<T> result) {
    std::exchange(guard->pending, nullptr)(std::move(result));
  };
}

}  // namespace mjpegd
