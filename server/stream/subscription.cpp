#include "server/stream/subscription.h"

#include <utility>

namespace mjpegd {

Subscription::Subscription(std::shared_ptr<Rendition> rendition, Reader reader,
                           Clock::time_point now)
    : rendition_(std::move(rendition)),
      cursor_(std::in_place, rendition_->channel(), std::move(reader)) {
  rendition_->readers_changed(now);
}

Subscription::~Subscription() {
  cursor_.reset();
  try {
    rendition_->readers_changed(Clock::now());
  } catch (const std::exception&) {  // NOLINT(bugprone-empty-catch): the next tick does the same.
  }
}

std::optional<Message> Subscription::take(Clock::time_point now) {
  const bool was_stalled = cursor_->stalled(now);
  std::optional<Message> message = cursor_->take(now);
  if (was_stalled) rendition_->readers_changed(now);
  return message;
}

}  // namespace mjpegd
