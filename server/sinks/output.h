#pragma once

#include <condition_variable>
#include <filesystem>
#include <future>
#include <mutex>
#include <string>
#include <vector>

#include "server/log/loss_log.h"
#include "server/recordings/recording.h"
#include "server/sinks/occasion_gate.h"
#include "server/sinks/output_health.h"
#include "server/sinks/output_status.h"
#include "server/sinks/output_target.h"
#include "server/sinks/sink.h"
#include "server/sinks/syncer.h"
#include "server/sinks/trigger.h"
#include "server/stream/hub.h"

namespace mjpegd {

/// Takes a stream's packets in order, and writes them to a sink on a thread of its own.
/// Whatever happens to the disk or to the receiver, the stream only sees a reader that falls
/// behind.
class Output : NoCopy {
 public:
  struct Setup {
    std::string stream;
    OutputTarget target;
    RecordingLimits limits;

    bool operator==(const Setup&) const = default;

    /// Whether both write to the same files or the same receiver.
    [[nodiscard]] bool shares_place(const Setup& other) const;
    /// Whether both record the same stream in the same files, so that one can go on for the other.
    [[nodiscard]] bool shares_recording(const Setup& other) const;
  };

  /// Whether such a stream could be written there, as far as that is known before its frames.
  static Result<> check(const OutputTarget& target, const Recipe& streams);

  /// Whether its files could be created. It writes nothing, and takes no lock.
  static Result<> check_writable(const Setup& setup);
  /// Fails if another daemon has locked its files.
  static Result<> check_unlocked(const Setup& setup);

  /// The stream has been declared, and the target checked. The output ends when the hub has closed
  /// and all is written. It retires the outputs `before` it that share its place, waits until they
  /// have let go of that, and goes on with the first frame that they have not written.
  Output(Hub& hub, Setup setup, const std::vector<Output*>& before = {});
  /// Stops the thread and waits for it.
  ~Output();

  [[nodiscard]] const Setup& setup() const { return setup_; }
  /// Null unless it writes files.
  [[nodiscard]] const std::shared_ptr<Recording>& recording() const { return recording_; }

  /// Has it end once it has written the frames that have arrived by now. If one of the `next`
  /// outputs will go on with its recording, it runs until that one is made, so that no frame falls
  /// between the two.
  void retire(const std::vector<Setup>& next = {});

  /// Says whether it is an output that takes triggers. Any thread may call it.
  bool trigger(const Trigger& trigger);
  /// Limits the memory of the packets that wait for an occasion.
  void limit_held_bytes(std::size_t bytes);

  /// Reports a write or a sync that has not returned for a long time. The thread that is stuck
  /// can't, so another must call this at least once a second.
  void watch(std::chrono::steady_clock::time_point now);

  /// Gives up what is not written, logs that loss, and breaks a wait for the network.
  void give_up();

  /// False if the thread is still running then.
  [[nodiscard]] bool wait_until(std::chrono::steady_clock::time_point deadline) const;

  [[nodiscard]] OutputStatus status() const;

 private:
  using Clock = std::chrono::steady_clock;
  using WallClock = std::chrono::system_clock;
  /// The last frame that an output has written, which is known once it has let go of its place.
  using Handover = std::shared_future<std::optional<FrameStamp>>;

  struct Predecessor {
    Handover handover;
    bool same_recording = false;
  };

  Result<> subscribe();
  void run(const std::vector<Predecessor>& before);
  void take_over(const Predecessor& predecessor);
  bool step();
  std::optional<Message> take();
  void log_losses();
  void tend();
  bool written_before(const FrameStamp& stamp);
  [[nodiscard]] Clock::time_point tend_at() const;
  void wait_for_work();
  void sleep_until(Clock::time_point deadline);
  void wake();
  void open_sink();
  std::function<void(const std::filesystem::path&)> event_maker(std::string_view type,
                                                                std::string_view message);
  bool switch_rendition(const Packet& packet);
  Result<> write(Message message);
  void retime(Packet& packet);
  std::int64_t time_of(const FrameStamp& stamp);
  Result<> flush();
  void finish();
  void fail(const Error& error);
  /// Turns the exceptions of a call to the sink into errors.
  Result<> guarded(const std::function<Result<>()>& call);

  Hub& hub_;
  const Setup setup_;
  const std::shared_ptr<Recording> recording_;
  StopFlag stop_ = false;
  std::atomic<WallClock::time_point> retired_at_ = WallClock::time_point::max();
  std::atomic<Clock::time_point> last_step_ = Clock::now();  ///< A blocked call lets it grow old.
  std::promise<std::optional<FrameStamp>> let_go_;
  const Handover handover_ = let_go_.get_future();

  /// The channel holds its own lock when it wakes the output, so this one guards nothing else.
  std::mutex wake_mutex_;
  std::condition_variable wake_;
  bool woken_ = false;

  std::optional<OccasionGate> occasions_;  ///< It outlives the subscription, which calls it.

  mutable std::mutex mutex_;
  OutputStatus status_;                         ///< Without the frames that the cursor has dropped.
  std::unique_ptr<Subscription> subscription_;  ///< Only the output's thread replaces it.

  OutputHealth health_;
  Syncer syncer_;

  // Only the output's thread uses these.
  std::unique_ptr<Sink> sink_;
  RecipePatch needed_keys_;  ///< Set once the sink has needed a producer's JPEGs encoded again.
  log::LossLog losses_;
  std::uint64_t logged_drops_ = 0;
  OccasionGate::Status logged_occasions_;
  bool encoding_failed_ = false;
  Clock::time_point finish_at_ = Clock::time_point::max();  ///< Unless another frame comes.
  Clock::time_point retry_at_;
  Clock::time_point tended_;
  Clock::time_point idle_from_ = Clock::now();  ///< By then its last frame has been synced.
  std::size_t unflushed_ = 0;
  std::optional<FrameStamp> last_written_;  ///< By this output, or by those before it.
  bool catching_up_ = false;  ///< Its packets may still be ones that those have written.
  std::optional<FrameStamp> last_stamp_;
  std::int64_t time_ = 0;  ///< The time of that frame in the output, in microseconds.
  std::int64_t lapse_frames_ = 0;
  std::future<void> thread_;
};

}  // namespace mjpegd
