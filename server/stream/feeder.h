#pragma once

#include <functional>
#include <future>
#include <memory>
#include <string>

#include "server/media/frame_source.h"
#include "server/stream/stream.h"

namespace mjpegd {

/// Feeds a stream from a blocking source, on a thread of its own. A recording plays in real time
/// and then again; a source that fails or ends is opened anew.
class Feeder {
 public:
  using Open = std::function<Result<std::unique_ptr<FrameSource>>(const StopFlag&)>;

  /// `name` is for the log. Setting `stop` ends the feeding.
  Feeder(std::string name, Open open, std::unique_ptr<Stream::Publisher> publisher,
         std::shared_ptr<StopFlag> stop);
  /// Stops the thread and waits for it.
  ~Feeder();
  Feeder(const Feeder&) = delete;
  Feeder& operator=(const Feeder&) = delete;

  void request_stop() { *stop_ = true; }

  /// False if the thread is still running then: a driver or a named pipe can block it for good.
  [[nodiscard]] bool wait_until(std::chrono::steady_clock::time_point deadline) const;

 private:
  void run(const Open& open, Stream::Publisher& publisher);
  Error play(FrameSource& source, Stream::Publisher& publisher);

  const std::string name_;
  const std::shared_ptr<StopFlag> stop_;
  int failures_ = 0;  ///< Since the last frame.
  std::future<void> thread_;
};

}  // namespace mjpegd
