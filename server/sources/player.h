#pragma once

#include <future>
#include <memory>
#include <string>
#include <vector>

#include "server/sources/source.h"
#include "server/stream/intake.h"

namespace mjpegd {

/// Feeds a stream from a blocking source, on a thread of its own. A recording plays in real time
/// and then again; a source that fails or ends is opened anew.
class SourcePlayer : NoCopy {
 public:
  static constexpr std::chrono::seconds kLongestWait{2};

  struct Setup {
    std::string stream;  ///< For the log.
    OpenedSource (*open)(const SourceRequest&);
    SourceRequest request;
    std::shared_ptr<StopFlag> stop;  ///< The request's. Setting it ends the playing.
    /// The source is opened once these are ready, or after kLongestWait.
    std::vector<std::shared_future<void>> before;
  };

  SourcePlayer(const Engine& engine, Setup setup, std::unique_ptr<Publisher> publisher);
  /// Stops the thread and waits for it.
  ~SourcePlayer();

  void request_stop() const { *setup_.stop = true; }
  [[nodiscard]] bool stopping() const { return *setup_.stop; }
  [[nodiscard]] const Locator& location() const { return setup_.request.location; }
  [[nodiscard]] std::shared_future<void> ending() const { return thread_; }

  /// False if the thread is still running then: a driver or a named pipe can block it for good.
  [[nodiscard]] bool wait_until(std::chrono::steady_clock::time_point deadline) const;

 private:
  void run(Publisher& publisher);
  Error open_and_play(Intake& intake, const Stream& stream);

  const Engine& engine_;
  const Setup setup_;
  int failures_ = 0;  ///< Since it last played for a while.
  std::shared_future<void> thread_;
};

}  // namespace mjpegd
