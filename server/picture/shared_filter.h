#pragma once

#include <memory>
#include <mutex>

#include "encoder/backend.h"

namespace mjpegd {

/// Backend::filter for the renditions of a stream, which ask for the same frame at about the same
/// time. It keeps the newest result. Thread-safe.
class SharedFilter {
 public:
  /// `done` may run before this returns.
  void filter(Backend& backend, std::shared_ptr<const Frame> frame, const Filters& filters,
              Backend::Filtered done);

 private:
  struct Work;

  std::mutex mutex_;
  std::shared_ptr<Work> newest_;
};

}  // namespace mjpegd
