#pragma once

#include <optional>

#include "encoder/pipeline/pipeline.h"
#include "proto/hello.h"
#include "server/net/connection.h"
#include "server/net/wakeup.h"

namespace mjpegd {

/// Returns every frame of a connection as a JPEG, in order. One coroutine reads frames while the
/// pipeline has room and another writes packets, so a slow reader slows its own sender.
class ReplySession {
 public:
  /// `publisher` is null for a private connection.
  ReplySession(Connection& connection, FrameReader& reader, Backend& backend,
               const Settings& settings, Stream::Publisher* publisher);

  /// Writes all of the reply but an ERROR line: that is for the caller to make of the result.
  Task<Result<>> run(const Hello& hello);

 private:
  Task<Result<>> receive_frames();
  Task<Result<>> send_packets(const Hello& hello);

  Connection& connection_;
  FrameReader& reader_;
  Settings settings_;
  Stream::Publisher* publisher_;
  Wakeup room_;
  Wakeup packets_;
  Pipeline pipeline_;
  std::optional<Result<>> received_;  ///< How the input ended.
  bool abandoned_ = false;            ///< The sending side has failed.
};

}  // namespace mjpegd
