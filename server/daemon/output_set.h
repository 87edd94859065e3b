#pragma once

#include <list>
#include <mutex>
#include <vector>

#include "server/config/config.h"
#include "server/recordings/track.h"
#include "server/sinks/output.h"

namespace mjpegd {

/// The configuration's outputs, each on a thread of its own. It belongs to the main thread, but for
/// trigger(), statuses() and playback().
class OutputSet {
 public:
  using Clock = std::chrono::steady_clock;
  using Setups = std::vector<Output::Setup>;

  /// An output may take so long to write what it has, once it is told to end.
  static constexpr std::chrono::seconds kStopTimeout{2};

  /// It leaves out the outputs whose place `running` uses. Such a place is left to its own output
  /// to watch, so that a disk that hangs can't keep a reload from changing a token or a mask.
  static Setups named_in(const Config& config, const Config& running = {});

  explicit OutputSet(Hub& hub) : hub_(hub) {}

  /// Ends the outputs that are not `wanted` as they are.
  void retire(const Setups& wanted);
  /// Starts those that are not running.
  void start(const Setups& wanted);
  /// Notices writes that are blocked, and forgets the retired outputs that have ended.
  void tick(Clock::time_point now);
  /// Waits for all outputs to end, and says whether they have.
  bool wait_until(Clock::time_point deadline);

  /// Says whether the stream has an output that takes triggers.
  bool trigger(const std::string& stream, const Trigger& trigger);

  [[nodiscard]] std::size_t retired() const { return retired_.size(); }
  [[nodiscard]] std::vector<OutputStatus> statuses() const;

  /// Takes who may see each stream's recordings.
  void allow_playback(std::map<std::string, Right> rights);
  [[nodiscard]] Playback playback(const std::string& stream) const;

 private:
  [[nodiscard]] bool viewers_may_play(const std::string& stream) const;

  struct Retired {
    std::unique_ptr<Output> output;
    Clock::time_point give_up_at;
  };

  void share_memory();

  Hub& hub_;
  mutable std::mutex
      mutex_;  ///< It is held to change `outputs_`, and to read it on another thread.
  std::list<std::unique_ptr<Output>> outputs_;
  std::list<Retired> retired_;
  std::map<std::string, Right> playback_rights_;  ///< The lock guards it too.
};

}  // namespace mjpegd
