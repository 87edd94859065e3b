#pragma once

#include <condition_variable>
#include <deque>
#include <future>
#include <mutex>
#include <string>

#include "server/media/frame_source.h"
#include "server/media/recorder.h"
#include "server/stream/hub.h"

namespace mjpegd {

struct OutputStatus {
  std::string stream;
  std::string url;  ///< Without its secrets.
  std::uint64_t frames_written = 0;
  std::uint64_t frames_dropped = 0;
  std::string error;  ///< Why the last frame was not written.
};

/// Records a stream or pushes it, on a thread of its own. Whatever happens to the disk or to the
/// receiver, the stream only ever adds to a bounded queue.
class Output {
 public:
  static constexpr std::size_t kMaxQueuedFrames = 256;
  static constexpr std::size_t kMaxQueuedBytes = 64'000'000;

  /// Whether such a stream could be written to `url`, as far as that is known before its frames.
  static Result<> check(const std::string& url, const Recipe& recipe);

  /// The stream has been declared. The output ends when the hub has closed and all is written.
  Output(Hub& hub, std::string stream, std::string url, RecordingLimits limits);
  /// Stops the thread and waits for it.
  ~Output();
  Output(const Output&) = delete;
  Output& operator=(const Output&) = delete;

  /// Gives up what is not written, and breaks a wait for the network.
  void request_stop() { stop_ = true; }

  /// False if the thread is still running then.
  [[nodiscard]] bool wait_until(std::chrono::steady_clock::time_point deadline) const;

  [[nodiscard]] OutputStatus status() const;

 private:
  using Clock = std::chrono::steady_clock;

  struct Item {
    Packet packet;
    Settings settings;
  };

  void subscribe();
  void enqueue(const Packet& packet, const Settings& settings);
  std::optional<Item> dequeue();
  Item pop_oldest();  ///< Needs the lock.
  void run();
  Result<> write(Item item);
  std::int64_t time_of(const FrameStamp& stamp);
  void finish();
  void note(const Result<>& outcome);

  Hub& hub_;
  const std::string url_;
  const RecordingLimits limits_;
  StopFlag stop_ = false;

  mutable std::mutex mutex_;
  std::condition_variable queued_;
  std::deque<Item> queue_;
  std::size_t queued_bytes_ = 0;
  OutputStatus status_;

  // The thread's own.
  Stream::Subscription subscription_;
  std::unique_ptr<PacketWriter> writer_;
  FrameFormat pushed_format_;
  Clock::time_point finish_at_;  ///< Unless another frame comes.
  Clock::time_point retry_at_;
  std::optional<FrameStamp> last_stamp_;
  std::int64_t time_ = 0;  ///< Of that frame, in microseconds.
  std::future<void> thread_;
};

}  // namespace mjpegd
