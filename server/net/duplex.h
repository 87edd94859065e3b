#pragma once

#include <optional>

#include "server/net/connection.h"
#include "server/net/wakeup.h"

namespace mjpegd {

/// Runs a connection's reading and its writing side by side.
class Duplex {
 public:
  explicit Duplex(Connection& connection)
      : connection_(connection), writer_(connection.executor()) {}

  /// Returns the writer's outcome, once both have ended. When the writer ends, reading is stopped,
  /// and `reader_waits`, if the reader has such a thing, is notified. It may run again afterwards.
  Task<Result<>> run(Task<Result<>> reader, Task<Result<>> writer, Wakeup* reader_waits = nullptr);

  /// How the reader ended, if it has.
  [[nodiscard]] const std::optional<Result<>>& read_outcome() const { return read_outcome_; }
  [[nodiscard]] bool writer_ended() const { return writer_ended_; }

  /// For the writer to wait on. It is notified when the reader ends.
  Wakeup& writer() { return writer_; }

 private:
  Connection& connection_;
  Wakeup writer_;
  std::optional<Result<>> read_outcome_;
  bool writer_ended_ = false;
};

}  // namespace mjpegd
