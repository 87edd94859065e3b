#pragma once

#include <memory>
#include <mutex>
#include <optional>
#include <vector>

#include "engine/callback.h"

namespace mjpegd {

/// A result that is computed once for all who ask for it with the same key. Only that of the latest
/// key is kept, and a failure is tried again for the next caller. Thread-safe.
template <class Key, class T>
class SharedResult {
 public:
  /// Calls `compute(finish)` unless another caller has. `done` may run before this returns.
  template <class Compute>
  void get(const Key& key, const Compute& compute, Callback<T> done) {
    std::unique_lock lock(mutex_);
    const bool first = !latest_ || latest_->key != key || latest_->failed();
    const auto computation = first ? std::make_shared<Computation>(key) : latest_;
    // The callback is made before any other caller can join, so none can be left waiting.
    const Callback<T> finish =
        first ? exactly_once<T>(std::bind_front(&Computation::finish, computation)) : nullptr;
    latest_ = computation;
    lock.unlock();
    computation->join(std::move(done));
    if (first) compute(finish);
  }

 private:
  class Computation {
   public:
    explicit Computation(const Key& wanted) : key(wanted) {}

    void join(Callback<T> done) {
      std::unique_lock lock(mutex_);
      if (!result_) return waiting_.push_back(std::move(done));
      lock.unlock();
      done(*result_);
    }

    void finish(Result<T> result) {
      std::unique_lock lock(mutex_);
      result_ = std::move(result);
      const std::vector<Callback<T>> all = std::move(waiting_);
      lock.unlock();
      for (const Callback<T>& done : all) done(*result_);
    }

    [[nodiscard]] bool failed() const {
      const std::scoped_lock lock(mutex_);
      return result_ && !*result_;
    }

    const Key key;

   private:
    mutable std::mutex mutex_;
    std::optional<Result<T>> result_;
    std::vector<Callback<T>> waiting_;
  };

  std::mutex mutex_;
  std::shared_ptr<Computation> latest_;
};

}  // namespace mjpegd
