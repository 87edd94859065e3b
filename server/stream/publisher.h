#pragma once

#include <memory>

#include "server/stream/stream.h"

namespace mjpegd {

/// A producer's hold on a stream, which ends when this is destroyed. Thread-safe.
class Publisher : NoCopy {
 public:
  Publisher(std::shared_ptr<Stream> stream, std::shared_ptr<const Stream::Tenancy> tenancy)
      : stream_(std::move(stream)), tenancy_(std::move(tenancy)) {}
  ~Publisher() {
    try {
      stream_->release(*tenancy_);
    } catch (const std::exception&) {  // NOLINT(bugprone-empty-catch): the slot is freed first.
    }
  }

  [[nodiscard]] Stream& stream() const { return *stream_; }
  [[nodiscard]] const Stream::Tenancy& tenancy() const { return *tenancy_; }

  /// Shows in the stream's status, until the next frame, why frames have stopped.
  void report(const Error& error) const { stream_->report(*tenancy_, {error.code, error.message}); }

 private:
  const std::shared_ptr<Stream> stream_;
  const std::shared_ptr<const Stream::Tenancy> tenancy_;
};

}  // namespace mjpegd
