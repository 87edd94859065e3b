#pragma once

#include <condition_variable>
#include <future>
#include <mutex>
#include <string>

#include "server/log/loss_log.h"
#include "server/sinks/output_status.h"
#include "server/sinks/sink.h"
#include "server/stream/hub.h"

namespace mjpegd {

/// Takes a stream's own packets in order, and writes them to a sink on a thread of its own.
/// Whatever happens to the disk or to the receiver, the stream only sees a reader that falls
/// behind.
class Output {
 public:
  /// Whether such a stream could be written to `url`, as far as that is known before its frames.
  static Result<> check(const std::string& url, const Recipe& recipe);

  /// The stream has been declared, and `url` checked. The output ends when the hub has closed and
  /// all is written.
  Output(Hub& hub, std::string stream, std::string url, RecordingLimits limits);
  /// Stops the thread and waits for it.
  ~Output();
  Output(const Output&) = delete;
  Output& operator=(const Output&) = delete;

  /// Gives up what is not written, logs that loss, and breaks a wait for the network.
  void give_up();

  /// False if the thread is still running then.
  [[nodiscard]] bool wait_until(std::chrono::steady_clock::time_point deadline) const;

  [[nodiscard]] OutputStatus status() const;

 private:
  using Clock = std::chrono::steady_clock;

  Result<> subscribe();
  void run();
  bool step();
  void wait_for_packets();
  void open_sink();
  bool switch_rendition(const Packet& packet);
  Result<> write(Packet packet, const Settings& settings);
  std::int64_t time_of(const FrameStamp& stamp);
  void finish();
  void count(const Result<>& written);

  Hub& hub_;
  const std::string url_;
  const RecordingLimits limits_;
  StopFlag stop_ = false;

  /// The channel holds its own lock when it wakes the output, so this one guards nothing else.
  std::mutex wake_mutex_;
  std::condition_variable wake_;
  bool woken_ = false;

  mutable std::mutex mutex_;
  OutputStatus status_;                         ///< Without the frames that the cursor has dropped.
  std::unique_ptr<Subscription> subscription_;  ///< Only the output's thread replaces it.

  // The thread's own.
  std::unique_ptr<Sink> sink_;
  Fields keys_;  ///< Set once the sink has needed a producer's JPEGs encoded again.
  log::LossLog losses_;
  std::uint64_t logged_drops_ = 0;
  Clock::time_point finish_at_;  ///< Unless another frame comes.
  Clock::time_point retry_at_;
  std::optional<FrameStamp> last_stamp_;
  std::int64_t time_ = 0;  ///< Of that frame, in microseconds.
  std::future<void> thread_;
};

}  // namespace mjpegd
