#pragma once

#include <chrono>
#include <condition_variable>
#include <deque>
#include <functional>
#include <future>
#include <mutex>

#include "server/daemon/mask_keeper.h"
#include "server/daemon/state_folder.h"

namespace mjpegd {

/// What earlier runs have kept of masks. It fails if that is there but can't be read, since a start
/// without it would show what was hidden.
Result<std::vector<StreamRules>> read_kept_masks(const StateFolder& state);

/// Keeps the changed masks and their sizes in the state folder. It has a thread of its own,
/// so that no connection or frame waits for the disk. Thread-safe.
class MaskStore : NoCopy {
 public:
  using Done = std::function<void(Result<>)>;

  static constexpr std::size_t kMostWaiting = 64;

  MaskStore(MaskKeeper& keeper, const StateFolder& state) : keeper_(keeper), state_(state) {}
  ~MaskStore() { stop(std::chrono::steady_clock::now()); }

  /// Gives the keeper what was kept, and keeps it up to date from then on.
  void start(const std::vector<StreamRules>& kept);
  /// Writes what is left to write. False if that has not ended by then.
  bool stop(std::chrono::steady_clock::time_point deadline);

  /// The masks may have changed.
  void notify();

  /// Makes an admin's change to keys that include a mask, unless that can't be stored.
  void change(std::shared_ptr<Stream> stream, RecipePatch keys, Done done);

 private:
  struct Change {
    std::shared_ptr<Stream> stream;
    RecipePatch keys;
    Done done;
  };

  // Only the thread calls these.
  void run();
  Result<> make(const Change& change);
  void catch_up();
  Result<> save(const std::vector<StreamRules>& rules);

  MaskKeeper& keeper_;
  const StateFolder& state_;
  std::vector<StreamRules> saved_;   ///< What the file holds.
  std::vector<StreamRules> warned_;  ///< What the log has last said can't be kept.

  std::mutex mutex_;
  std::condition_variable wakeup_;
  std::deque<Change> waiting_;
  bool outdated_ = false;
  bool stopping_ = false;
  std::future<void> thread_;  ///< It is last, so that it ends first.
};

}  // namespace mjpegd
