#pragma once

#include <condition_variable>
#include <future>
#include <mutex>
#include <string>

#include "server/log/loss_log.h"
#include "server/sinks/output_status.h"
#include "server/sinks/output_target.h"
#include "server/sinks/sink.h"
#include "server/stream/hub.h"

namespace mjpegd {

/// Takes a stream's packets in order, and writes them to a sink on a thread of its own.
/// Whatever happens to the disk or to the receiver, the stream only sees a reader that falls
/// behind.
class Output {
 public:
  struct Setup {
    std::string stream;
    OutputTarget target;
    RecordingLimits limits;

    bool operator==(const Setup&) const = default;
  };

  /// Whether such a stream could be written there, as far as that is known before its frames.
  static Result<> check(const OutputTarget& target, const Recipe& streams);

  /// The stream has been declared, and the target checked. The output ends when the hub has closed
  /// and all is written. Its packets wait until the outputs `before` it have let go of the same
  /// files.
  Output(Hub& hub, Setup setup, std::vector<std::shared_future<void>> before = {});
  /// Stops the thread and waits for it.
  ~Output();
  Output(const Output&) = delete;
  Output& operator=(const Output&) = delete;

  [[nodiscard]] const Setup& setup() const { return setup_; }
  [[nodiscard]] std::shared_future<void> ending() const { return thread_; }

  /// Has it end once it has written the frames that have arrived by now.
  void retire() { retired_at_ = WallClock::now(); }

  /// Gives up what is not written, logs that loss, and breaks a wait for the network.
  void give_up();

  /// False if the thread is still running then.
  [[nodiscard]] bool wait_until(std::chrono::steady_clock::time_point deadline) const;

  [[nodiscard]] OutputStatus status() const;

 private:
  using Clock = std::chrono::steady_clock;
  using WallClock = std::chrono::system_clock;

  Result<> subscribe();
  void run(const std::vector<std::shared_future<void>>& before);
  bool step();
  void wait_for_packets();
  void open_sink();
  bool switch_rendition(const Packet& packet);
  Result<> write(Packet packet, const Settings& settings);
  void retime(Packet& packet);
  std::int64_t time_of(const FrameStamp& stamp);
  void finish();
  void count(const Result<>& written);
  void set_error(const std::string& error);

  Hub& hub_;
  const Setup setup_;
  StopFlag stop_ = false;
  std::atomic<WallClock::time_point> retired_at_ = WallClock::time_point::max();

  /// The channel holds its own lock when it wakes the output, so this one guards nothing else.
  std::mutex wake_mutex_;
  std::condition_variable wake_;
  bool woken_ = false;

  mutable std::mutex mutex_;
  OutputStatus status_;                         ///< Without the frames that the cursor has dropped.
  std::unique_ptr<Subscription> subscription_;  ///< Only the output's thread replaces it.

  // The thread's own.
  std::unique_ptr<Sink> sink_;
  Fields needed_keys_;  ///< Set once the sink has needed a producer's JPEGs encoded again.
  log::LossLog losses_;
  std::uint64_t logged_drops_ = 0;
  Clock::time_point finish_at_;  ///< Unless another frame comes.
  Clock::time_point retry_at_;
  std::optional<FrameStamp> last_stamp_;
  std::int64_t time_ = 0;  ///< Of that frame, in microseconds.
  std::int64_t lapse_frames_ = 0;
  std::shared_future<void> thread_;
};

}  // namespace mjpegd
