#pragma once

#include <functional>
#include <optional>

#include "engine/encoder.h"
#include "server/stream/stream_context.h"

namespace mjpegd {

/// When the viewers of a rendition get the "no signal" card. It never reads the clock.
class CardTimer {
 public:
  using Clock = std::chrono::steady_clock;

  /// It is a little under a second, so that a card goes out on every other tick. A failure must
  /// last as long before the first card.
  static constexpr std::chrono::milliseconds kInterval{900};

  explicit CardTimer(const SignalState& signal) : signal_(signal) {}

  /// The rendition's frames can't be encoded, or can't be fetched from their node.
  void failed(Clock::time_point now) { failing_since_ = failing_since_.value_or(now); }
  void clear_failure() { failing_since_.reset(); }
  [[nodiscard]] bool failing() const { return failing_since_.has_value(); }

  [[nodiscard]] bool needed(Clock::time_point now) const {
    return signal_.lost(now) || now - failing_since_.value_or(now) > kInterval;
  }

  /// Whether it is time for the next card. If so, the caller must begin it.
  bool take_turn(Clock::time_point now) {
    if (!needed(now) || now < next_) return false;
    next_ = now + kInterval;
    return true;
  }

 private:
  const SignalState& signal_;
  std::optional<Clock::time_point> failing_since_;
  Clock::time_point next_ = Clock::time_point::min();
};

/// Feeds a rendition with "no signal" cards, at the size of its pictures. For one thread at a time.
class CardFeed {
 public:
  /// The size of a stream that has never had a picture.
  static constexpr Size kUsualSize = {640, 480};
  static constexpr std::string_view kUsualText = "no signal";

  /// `on_ready` is as for an Encoder.
  CardFeed(const StreamContext& context, std::function<void()> on_ready);

  /// Notes the frame that a card would stand in for.
  void follow_input(const PreparedFrame& frame);
  /// Notes a packet that viewers were given, whether it was encoded here or on another node.
  void follow_output(const Packet& packet);
  /// The frames are on another node, and their packets have this size unless one has said
  /// otherwise.
  void expect_output(Size size);
  /// From now on the frames are on another node.
  void forget_input() { input_.reset(); }

  /// Begins a card, unless no size is known. If the rendition is `failing`, the card leaves out the
  /// keys that could make it fail for the same reason.
  void request(Recipe recipe, bool failing, Priority priority, std::string_view text = kUsualText);

  std::optional<Packet> try_pop();

 private:
  Encoder encoder_;
  PlanCache plans_{plan_card};
  std::optional<FrameFormat> input_;
  std::optional<FrameFormat> output_;
  std::uint64_t sequence_ = 0;
};

}  // namespace mjpegd
