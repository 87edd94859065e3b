#pragma once

#include <deque>
#include <functional>
#include <memory>
#include <mutex>

#include "encoder/buffer.h"
#include "encoder/result.h"

namespace mjpegd {

/// Memory for the time that a frame is worked on. It counts against a budget only while it is in
/// use; beside that, up to an eighth as much is kept idle. Thread-safe.
class Workspaces {
 public:
  struct Grant {
    /// Its holder must let go of it without waiting for anything, and before this class ends.
    std::shared_ptr<Buffer> workspace;
    std::shared_ptr<Buffer> output;  ///< May be kept.
  };
  using Granted = std::function<void(Result<Grant>)>;

  /// `budget` is null for no limit.
  Workspaces(std::size_t idle_limit, std::shared_ptr<MemoryBudget> budget);

  /// Requests are served in order. One that has no room waits while other workspaces are out, so
  /// `granted` runs now, or on the thread that returns one. It must not block or throw.
  void request(std::size_t workspace_bytes, std::size_t output_bytes, Granted granted);

 private:
  struct Loan;
  struct Request {
    std::shared_ptr<Loan> workspace;
    std::shared_ptr<Loan> output;
    Granted granted;

    [[nodiscard]] std::size_t bytes() const;
  };

  void serve();
  bool take_room(std::size_t bytes);
  Result<Grant> lend(const Request& request);
  [[nodiscard]] Error refusal(const Request& request) const;

  std::shared_ptr<MemoryBudget> budget_;
  BufferPool pool_;
  std::mutex mutex_;
  int out_ = 0;
  std::size_t largest_granted_ = 0;
  std::deque<Request> waiting_;
};

}  // namespace mjpegd
