#include "server/stream/card_feed.h"

#include <utility>

namespace mjpegd {
namespace {

/// All cards look alike, so the encoder repeats one until the size or the recipe changes.
constexpr std::uint64_t kCardContent = 0;

}  // namespace

CardFeed::CardFeed(const StreamContext& context, std::function<void()> on_ready)
    : encoder_(context.engine, {.clock = {context.name},
                                .queue_limit = 1,
                                .repeats = true,
                                .reuses = false,
                                .on_ready = std::move(on_ready)}) {}

void CardFeed::follow_input(const PreparedFrame& frame) {
  input_ = frame.upright;
  sequence_ = frame.frame->stamp.sequence;
}

void CardFeed::follow_output(const Packet& packet) {
  output_ = unpacked_format(packet.format);
  if (!input_) sequence_ = packet.stamp.sequence;
}

void CardFeed::expect_output(Size size) {
  if (!output_) output_ = FrameFormat{.width = size.width, .height = size.height};
}

void CardFeed::request(Recipe recipe, bool failing, Priority priority, std::string_view text) {
  const std::optional<FrameFormat>& format = failing && output_ ? output_ : input_;
  if (!format) return;
  if (failing) {
    recipe.reshaping = {.clock = recipe.reshaping.clock, .caption = recipe.reshaping.caption};
    recipe.settings = {.quality = recipe.settings.quality, .codec = recipe.settings.codec};
  }
  // The frame has no pixels. The reshaper draws the card for one that is stamped so.
  const FrameStamp stamp = {
      .sequence = sequence_, .arrival = std::chrono::system_clock::now(), .no_signal = true};
  auto frame = std::make_shared<Frame>(Frame{.format = *format, .stamp = stamp});
  auto prepared = std::make_shared<PreparedFrame>(std::move(frame), kCardContent);
  prepared->card_text = text;
  encoder_.push({std::move(prepared), plans_.get(recipe, *format), priority});
}

std::optional<Packet> CardFeed::try_pop() {
  while (const std::optional<Encoder::Outcome> outcome = encoder_.try_pop()) {
    if (outcome->packet) return *outcome->packet;
  }
  return {};
}

}  // namespace mjpegd
