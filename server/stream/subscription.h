#pragma once

#include <memory>
#include <optional>

#include "server/stream/rendition.h"

namespace mjpegd {

/// A cursor that keeps its rendition alive, and tells it when its reader comes, goes or stops being
/// stalled.
class Subscription : NoCopy {
 public:
  using Clock = Channel::Clock;

  Subscription(std::shared_ptr<Rendition> rendition, Reader reader, Clock::time_point now);
  ~Subscription();

  std::optional<Message> take(Clock::time_point now = Clock::now());
  /// Changes what its reader said at the start. Stream::watch_movement() calls it.
  void watch_movement(bool watches, Clock::time_point now);
  void skip_to_newest() { cursor_->skip_to_newest(); }

  [[nodiscard]] const Cursor& cursor() const { return *cursor_; }
  [[nodiscard]] Recipe recipe() const { return rendition_->recipe(); }
  [[nodiscard]] bool approved() const { return rendition_->status(Clock::now()).approved; }
  /// Why its rendition's last frame could not be encoded, if it could not.
  [[nodiscard]] std::string error() const { return rendition_->status(Clock::now()).error; }
  [[nodiscard]] bool has_local_frames() const { return !rendition_->relayed_feed(); }

 private:
  const std::shared_ptr<Rendition> rendition_;
  std::optional<Cursor> cursor_;  ///< The destructor removes it before it tells the rendition.
  bool watches_movement_ = false;
};

}  // namespace mjpegd
