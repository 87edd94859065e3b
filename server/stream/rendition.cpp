#include "server/stream/rendition.h"

#include <fmt/core.h>

#include <utility>

#include "server/log/log.h"
#include "server/stream/ladder.h"
#include "server/stream/viewer_keys.h"

namespace mjpegd {

using Occasion = EncodedFeed::Occasion;

Rendition::Rendition(const StreamContext& context, Fields change, int rung)
    : context_(context),
      change_(std::move(change)),
      rung_(rung),
      channel_(context.engine.limits.memory) {}

std::shared_ptr<Rendition> Rendition::make(const StreamContext& context, Fields change, int rung,
                                           const Recipe& stream_recipe, const SignalState& signal,
                                           std::shared_ptr<PreparedFrame> newest) {
  std::shared_ptr<Rendition> made(new Rendition(context, std::move(change), rung));
  made->stream_recipe_ = stream_recipe;
  made->recipe_ = made->recipe_from(stream_recipe);
  made->signal_ = signal;
  made->card_.emplace(context, made->encoder_callback());
  if (newest) {
    made->card_->follow_input(*newest);
    made->update_marks(newest->upright);
    made->feed_.emplace<EncodedFeed>(context, made->encoder_callback())
        .set_newest(std::move(newest), *signal.last_frame());
  }
  return made;
}

Recipe Rendition::recipe_from(const Recipe& stream_recipe) const {
  return Ladder(change_).recipe(with_viewer_keys(stream_recipe, change_), rung_);
}

std::function<void()> Rendition::encoder_callback() {
  return [weak = weak_from_this()] {
    const std::shared_ptr<Rendition> self = weak.lock();
    if (!self) return;
    const std::scoped_lock lock(self->mutex_);
    self->advance(Occasion::routine, Clock::now());
  };
}

void Rendition::set_stream_recipe(const Recipe& stream_recipe, bool frame_follows,
                                  Clock::time_point now) {
  const std::scoped_lock lock(mutex_);
  stream_recipe_ = stream_recipe;
  const Recipe recipe = recipe_from(stream_recipe);
  bool changed = std::exchange(recipe_, recipe) != recipe;
  if (const EncodedFeed* feed = encoded_feed()) changed |= update_marks(feed->newest().upright);
  if (!changed) return;
  expire();
  wanted_ = false;  // The readers have no picture now, so they count as new.
  if (frame_follows) return;
  if (EncodedFeed* feed = encoded_feed()) feed->encode_again();
  advance(Occasion::routine, now);
}

Result<> Rendition::approve() {
  const std::scoped_lock lock(mutex_);
  return approve_locked();
}

void Rendition::take_as_approved() {
  const std::scoped_lock lock(mutex_);
  approved_ = true;
}

bool Rendition::admin_only() const {
  const std::scoped_lock lock(mutex_);
  return admin_only_;
}

void Rendition::offer(std::shared_ptr<PreparedFrame> frame, Clock::time_point now) {
  const std::scoped_lock lock(mutex_);
  if (std::holds_alternative<EndedFeed>(feed_)) return;
  if (encoded_feed() == nullptr) {
    expire();
    feed_.emplace<EncodedFeed>(context_, encoder_callback());
  }
  if (update_marks(frame->upright)) expire();
  const bool replaces_card = signal_.card_shown_since_last_frame() && !signal_.failing();
  signal_.frame_arrived(now, period_of(frame->frame->stamp, frame->input));
  card_->follow_input(*frame);
  encoded_feed()->set_newest(std::move(frame), now);
  advance(replaces_card ? Occasion::request : Occasion::arrival, now);
}

void Rendition::producer_stopped() {
  const std::scoped_lock lock(mutex_);
  signal_.producer_stopped();
}

void Rendition::producer_woken(Clock::time_point now) {
  const std::scoped_lock lock(mutex_);
  signal_.producer_woken(now);
}

void Rendition::forget_frames(Clock::time_point now) {
  const std::scoped_lock lock(mutex_);
  if (encoded_feed() == nullptr) return;
  feed_ = ForwardedFeed{};
  admin_only_ = squeezed_ = false;
  signal_ = {};
  card_->forget_input();
  expire();
  if (channel_.viewers() > 0) signal_.failed(now);
  channel_.wake_readers();
}

void Rendition::expect_frames(Size frame_size, Clock::time_point now) {
  const std::scoped_lock lock(mutex_);
  if (!std::holds_alternative<ForwardedFeed>(feed_) || channel_.has_picture()) return;
  signal_.failed(now);
  const auto plan =
      plan_reshape(recipe_.reshaping, {.width = frame_size.width, .height = frame_size.height});
  card_->expect_output(plan ? plan->output : frame_size);
}

void Rendition::forward(const Result<Packet>& relayed, Clock::time_point now) {
  const std::scoped_lock lock(mutex_);
  if (!std::holds_alternative<ForwardedFeed>(feed_)) return;
  if (!relayed && channel_.viewers() == 0) return expire();
  if (!relayed) return publish({relayed, {.snapshots = true}}, now);
  const bool card = relayed->stamp.no_signal;
  if (card) expire();
  approved_ |= !card;
  card_->follow_output(*relayed);
  publish({relayed, {.viewers = true, .snapshots = !card}}, now);
}

void Rendition::readers_changed(Clock::time_point now) {
  const std::scoped_lock lock(mutex_);
  readers_changed_ = now;
  advance(Occasion::routine, now);
}

void Rendition::tick(Clock::time_point now) {
  const std::scoped_lock lock(mutex_);
  channel_.trim(now);
  const std::optional<Priority> wanted = priority(now);
  if (wanted && !closing_ && signal_.card_is_due(now)) {
    signal_.card_requested(now);
    card_->request(recipe_, signal_.failing(), *wanted);
    // Memory may have come free, and a still picture has no next frame that would find that out.
    EncodedFeed* feed = encoded_feed();
    if (feed != nullptr && error_ && error_->code == Error::Code::out_of_memory)
      feed->encode_again();
  }
  advance(Occasion::routine, now);
}

void Rendition::close(Clock::time_point now) {
  const std::scoped_lock lock(mutex_);
  closing_ = true;
  advance(Occasion::routine, now);
}

std::optional<Priority> Rendition::priority(Clock::time_point now) const {
  const Channel::Demand demand = channel_.demand(now);
  if (demand == Channel::Demand::none) return {};
  if (demand == Channel::Demand::outputs) return Priority::recording;
  return is_streams_own() ? Priority::stream : Priority::viewer;
}

Recipe Rendition::recipe() const {
  const std::scoped_lock lock(mutex_);
  return recipe_;
}

bool Rendition::has_local_frames() const {
  const std::scoped_lock lock(mutex_);
  return !std::holds_alternative<ForwardedFeed>(feed_);
}

std::optional<Rendition::Clock::time_point> Rendition::idle_since() const {
  const std::scoped_lock lock(mutex_);
  const EncodedFeed* feed = std::get_if<EncodedFeed>(&feed_);
  if (channel_.readers() > 0 || (feed != nullptr && feed->busy())) return {};
  return readers_changed_;
}

RenditionStatus Rendition::status(Clock::time_point now) const {
  const std::scoped_lock lock(mutex_);
  return {change_,
          rung_,
          channel_.viewers(),
          frames_.per_second(now),
          8 * bytes_.per_second(now),
          error_ ? error_->message : "",
          approved_,
          channel_.links() == channel_.readers()};
}

Result<> Rendition::approve_locked() {
  const EncodedFeed* feed = encoded_feed();
  if (approved_ || is_streams_own() || feed == nullptr) return {};
  Result<> allowed = check_viewer_recipe(recipe_, stream_recipe_, feed->newest().upright);
  approved_ = static_cast<bool>(allowed);
  return allowed;
}

bool Rendition::update_marks(const FrameFormat& upright) {
  const bool more = !change_.empty() && shows_more(recipe_, stream_recipe_, upright);
  squeezed_ = needs_square_pixels(stream_recipe_, change_, upright);
  return std::exchange(admin_only_, more) != more;
}

/// Every event ends here, so it does all that can be done now, whatever has happened.
void Rendition::advance(Occasion occasion, Clock::time_point now) {
  if (std::holds_alternative<EndedFeed>(feed_)) return;
  publish_finished(now);
  EncodedFeed* feed = encoded_feed();
  if (feed != nullptr) {
    encode(*feed, occasion, now);
    publish_finished(now);
  } else if (channel_.viewers() == 0 && signal_.failing()) {
    expire();
  }
  if (closing_ && (feed == nullptr || !feed->busy())) {
    feed_ = EndedFeed{};
    channel_.close();
  }
}

void Rendition::encode(EncodedFeed& feed, Occasion occasion, Clock::time_point now) {
  std::optional<Priority> wanted = priority(now);
  if (!std::exchange(wanted_, wanted.has_value()) && occasion == Occasion::routine)
    occasion = Occasion::request;
  // A reply's packet costs nothing more, so the stream takes it whether or not anyone watches.
  if (occasion == Occasion::arrival && is_streams_own() &&
      feed.newest().sharing.encoding == recipe_)
    wanted = Priority::recording;

  if (!wanted) {
    // The next reader must get neither an old picture nor an old failure.
    if (signal_.failing()) feed.encode_again();
    if (feed.pending()) expire();
  } else if (const Result<> allowed = feed.pending() ? approve_locked() : Result<>(); allowed) {
    feed.encode(recipe_, *wanted, occasion, now);
  } else {
    feed.refuse_newest();
    publish({allowed.error(), {.snapshots = true}}, now);
  }
}

void Rendition::publish_finished(Clock::time_point now) {
  if (EncodedFeed* feed = encoded_feed()) {
    while (std::optional<Message> message = feed->try_pop(now)) publish(std::move(*message), now);
  }
  while (const std::optional<Packet> card = card_->try_pop()) {
    if (!signal_.needs_card(now)) continue;
    signal_.card_shown();
    publish({*card, {.viewers = true}}, now);
  }
}

/// Only the outcome of the newest frame goes to snapshots. So it is those messages that say whether
/// the rendition is failing, and with what error.
void Rendition::publish(Message message, Clock::time_point now) {
  if (message.audience.snapshots && message.packet) {
    signal_.clear_failure();
    error_.reset();
    card_->follow_output(*message.packet);
    // An old frame that was encoded for a snapshot must not take the card's place.
    if (signal_.card_shown_since_last_frame() && signal_.needs_card(now))
      message.audience.viewers = false;
    if (message.audience.viewers) {
      frames_.add(1, now);
      bytes_.add(static_cast<double>(message.packet->bytes.size()), now);
    }
  } else if (message.audience.snapshots) {
    const Error& error = message.packet.error();
    if (!signal_.failing()) channel_.expire();
    signal_.failed(now);
    // A viewer's own mistake is for that viewer to hear of, and the cluster logs a relay's.
    if (encoded_feed() != nullptr && !std::exchange(error_, error) && is_streams_own())
      log::warn(fmt::format("stream {}: {}", context_.name, error.message));
  }
  if (message.packet) {
    message.packet->ready = now;
    message.packet->admin_only |= admin_only_;
    message.packet->squeezed = squeezed_;
  }
  channel_.publish(std::move(message), now);
}

/// Viewers and snapshots get nothing of what has been published or begun so far.
void Rendition::expire() {
  channel_.expire();
  signal_.clear_failure();
  if (EncodedFeed* feed = encoded_feed()) feed->expire();
}

}  // namespace mjpegd
