#pragma once

#include <functional>
#include <optional>

#include "engine/encoder.h"
#include "server/stream/stream_context.h"

namespace mjpegd {

/// Makes the "no signal" cards of one rendition, at the size of its pictures. For one thread at a
/// time.
class NoSignalCard {
 public:
  /// The size of a stream that has never had a picture.
  static constexpr Size kUsualSize = {640, 480};
  static constexpr std::string_view kUsualText = "no signal";

  /// `on_ready` is as for an Encoder.
  NoSignalCard(const StreamContext& context, std::function<void()> on_ready);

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
  std::optional<FrameFormat> input_;
  std::optional<FrameFormat> output_;
  std::uint64_t sequence_ = 0;
};

}  // namespace mjpegd
