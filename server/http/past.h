#pragma once

#include <deque>
#include <functional>
#include <future>
#include <optional>
#include <string>
#include <vector>

#include "server/http/exchange.h"
#include "server/log/errors.h"
#include "server/net/wakeup.h"
#include "server/recordings/replay.h"

namespace mjpegd {

/// A request's way to its stream's recordings, on whichever nodes they are.
class Past : NoCopy {
 public:
  explicit Past(const Exchange& exchange);
  ~Past();

  /// Finds the recordings, and gives the refusal if the client can't have them. Frames will be of
  /// `codec`, or else as they were recorded.
  Answer open(std::optional<Codec> codec);

  /// Fails once the client would no longer be let in.
  [[nodiscard]] Result<> check() const;

  /// With `reads_on`, the frames after that one will be asked for next.
  Task<Result<std::optional<Packet>>> find(Seek seek, WallTime time, bool reads_on = false);
  /// Whether the stream's keys have changed since find() was last called.
  [[nodiscard]] bool outdated() const;

  /// Has a replay thread do that. `work` must own all that it uses, since it may be given up on.
  /// It may then still be running, so after an `unavailable` the request must end.
  template <class T>
  Task<Result<T>> run(std::function<Result<T>()> work);

  [[nodiscard]] const std::string& stream() const { return stream_; }
  [[nodiscard]] const std::vector<Track>& tracks() const { return tracks_; }
  [[nodiscard]] std::vector<Node> nodes() const;
  [[nodiscard]] Result<Recipe> present_recipe() const;

 private:
  /// Another node's recordings, and its frames that have come ahead of their turn.
  struct Remote {
    Node node;
    std::deque<Packet> ahead;
    std::optional<WallTime> ahead_of;     ///< They are the first after this.
    Wakeup::Clock::time_point dry_until;  ///< It had no more, and need not be asked before this.
  };

  static constexpr std::chrono::seconds kDiskPatience{10};

  Result<> choose_tracks(std::vector<Track> all, std::optional<Codec> codec);
  Task<Result<std::optional<Packet>>> find_on(Remote& remote, Seek seek, WallTime time,
                                              bool reads_on);

  const Exchange& exchange_;
  const std::string stream_;
  Right needs_ = Right::admin;
  bool as_admin_ = false;
  std::optional<Codec> codec_;
  Recipe recipe_;  ///< The stream's, at the last find().
  std::vector<Track> tracks_;
  std::vector<Remote> remotes_;
  std::shared_ptr<ReplayThreads::Seat> seat_;
  std::shared_ptr<Replay> replay_;
};

template <class T>
Task<Result<T>> Past::run(std::function<Result<T>()> work) {
  Wakeup done(exchange_.connection.executor());
  auto task = std::make_shared<std::packaged_task<Result<T>()>>(std::move(work));
  std::future<Result<T>> outcome = task->get_future();
  seat_->post([task = std::move(task), seat = seat_, notify = done.notifier()] {
    (*task)();
    notify();
  });
  const bool in_time = co_await done.wait(Wakeup::Clock::now() + kDiskPatience);
  if (in_time) co_return outcome.get();
  co_return errors::unavailable("the recordings could not be read in {} s: check their disk",
                                kDiskPatience.count());
}

}  // namespace mjpegd
