#include "server/stream/subscription.h"

#include <utility>

namespace mjpegd {

Subscription::Subscription(std::shared_ptr<Rendition> rendition, Reader reader,
                           Clock::time_point now)
    : rendition_(std::move(rendition)) {
  const bool watches = reader.watches_movement;
  cursor_.emplace(rendition_->channel(), std::move(reader));
  watch_movement(watches, now);
  rendition_->readers_changed(now);
}

Subscription::~Subscription() {
  cursor_.reset();
  if (watches_movement_) rendition_->remove_watcher();
  try {
    rendition_->readers_changed(Clock::now());
  } catch (const std::exception&) {  // NOLINT(bugprone-empty-catch): the next tick does the same.
  }
}

void Subscription::watch_movement(bool watches, Clock::time_point now) {
  if (watches == watches_movement_) return;
  watches ? rendition_->add_watcher(now) : rendition_->remove_watcher();
  watches_movement_ = watches;
}

std::optional<Message> Subscription::take(Clock::time_point now) {
  const bool was_stalled = cursor_->stalled(now);
  std::optional<Message> message = cursor_->take(now);
  if (was_stalled) rendition_->readers_changed(now);
  return message;
}

}  // namespace mjpegd
