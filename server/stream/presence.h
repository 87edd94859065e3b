#pragma once

#include <string>
#include <utility>

#include "server/log/events.h"

namespace mjpegd {

/// Who sends a stream's frames, or why nobody does. It makes an event of each change. Its stream's
/// lock guards it.
class Presence {
 public:
  Presence(std::string stream, EventLog& events) : stream_(std::move(stream)), events_(events) {}

  void frame_arrived(const std::string& producer) {
    if (sending()) return;
    tell(Event::kProducerCame, producer, "frames are coming");
    reason_.clear();
  }

  /// A source that fails again and again in the same way makes one event.
  void stopped(std::string_view type, const std::string& producer, const std::string& reason) {
    if (reason != reason_ || producer != producer_) tell(type, producer, reason);
    reason_ = reason;
  }

  [[nodiscard]] bool sending() const { return reason_.empty(); }
  /// The one that sends, or did last. Empty if there has been none.
  [[nodiscard]] const std::string& producer() const { return producer_; }
  /// Why no frames are coming. Empty while they are.
  [[nodiscard]] const std::string& reason() const { return reason_; }

 private:
  void tell(std::string_view type, const std::string& producer, const std::string& message) {
    producer_ = producer;
    events_.add({type, stream_, message, producer});
  }

  const std::string stream_;
  EventLog& events_;
  std::string producer_;
  std::string reason_ = "no frame has come yet";
};

}  // namespace mjpegd
