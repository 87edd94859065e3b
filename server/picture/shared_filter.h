#pragma once

#include <memory>
#include <mutex>
#include <vector>

#include "encoder/backend.h"

namespace mjpegd {

/// Backend::filter for the renditions of a stream, which ask for the same frames. A result is kept
/// while anything holds its raw frame. Thread-safe.
class SharedFilter {
 public:
  /// `done` may run before this returns.
  void filter(Backend& backend, const std::shared_ptr<const Frame>& frame, const Filters& filters,
              Backend::Filtered done);

  /// Lets go of what nobody can ask for any more.
  void tidy();

 private:
  struct Work;

  std::mutex mutex_;
  std::vector<std::shared_ptr<Work>> works_;
};

}  // namespace mjpegd
