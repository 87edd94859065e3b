#include "server/stream/rendition.h"

#include <utility>

#include "server/log/log.h"
#include "server/stream/ladder.h"
#include "server/stream/viewer_keys.h"

namespace mjpegd {

using Occasion = EncodedFeed::Occasion;

Rendition::Rendition(std::shared_ptr<StreamContext> context, RecipePatch keys, int rung,
                     bool patchable)
    : context_(std::move(context)),
      keys_(std::move(keys)),
      rung_(rung),
      patchable_(patchable),
      channel_(context_->engine.limits.memory) {}

std::shared_ptr<Rendition> Rendition::make(std::shared_ptr<StreamContext> context, RecipePatch keys,
                                           int rung, bool patchable, const Recipe& stream_recipe,
                                           std::shared_ptr<PreparedFrame> newest) {
  std::shared_ptr<Rendition> made(
      new Rendition(std::move(context), std::move(keys), rung, patchable));
  made->follow_recipe(stream_recipe);
  made->cards_ = std::make_unique<CardFeed>(*made->context_, made->feed_callback());
  newest ? made->use_frame(std::move(newest), *made->context_->signal.last_frame())
         : made->begin_relayed_feed();
  return made;
}

std::function<void()> Rendition::feed_callback() {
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
  bool changed = follow_recipe(stream_recipe);
  if (encoded_) changed |= update_marks(encoded_->newest().upright);
  if (!changed) return;
  expire();
  wanted_ = false;  // The readers have no picture now, so they count as new.
  if (frame_follows) return;
  if (encoded_) encoded_->encode_again();
  if (relayed_) begin_relayed_feed();  // A new relay starts with the other node's newest packet.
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

void Rendition::look_for_movement(const PreparedFrame& frame, bool first, Clock::time_point now) {
  const std::scoped_lock lock(mutex_);
  if (first) motion_.forget_scene();
  if (!channel_.wants_movement()) return motion_.forget_scene();
  const FrameStamp& stamp = frame.frame->stamp;
  const MotionState::Seconds period = period_of(stamp, frame.input);
  if (motion_.frame_arrived(frame.scene, recipe_.reshaping.crop, now, period))
    channel_.tell_movement(stamp.arrival, MotionState::moving_for(period));
}

void Rendition::announce(PreparedFrame& frame, Clock::time_point now) {
  const std::scoped_lock lock(mutex_);
  const std::optional<Priority> wanted = priority(now);
  if (wanted && frame.sharing.encoding != recipe_)
    frame.sharing.add(*plans_.get(recipe_, frame.frame->format), *wanted);
}

void Rendition::offer(std::shared_ptr<PreparedFrame> frame, Clock::time_point now) {
  const std::scoped_lock lock(mutex_);
  if (!encoded_ && !relayed_) return;
  use_frame(std::move(frame), now);
  const bool replaces_card = std::exchange(shows_card_, false) && !card_timer_.failing();
  advance(replaces_card ? Occasion::request : Occasion::arrival, now);
}

void Rendition::forget_frames(Clock::time_point now) {
  const std::scoped_lock lock(mutex_);
  if (!encoded_) return;
  begin_relayed_feed();
  admin_only_ = squeezed_ = shows_card_ = false;
  cards_->forget_input();
  expire();
  await_relay(now);
  channel_.wake_readers();
}

void Rendition::readers_changed(Clock::time_point now) {
  const std::scoped_lock lock(mutex_);
  readers_changed_ = now;
  advance(Occasion::routine, now);
}

/// A watcher may come from another rung, and then takes no frame older than its last. So it needs
/// the one that `idle_fps` holds back. A relay asks for either only as it starts.
void Rendition::add_watcher(Clock::time_point now) {
  const std::scoped_lock lock(mutex_);
  const bool holds_back = recipe_.idle_fps.has_value();
  if (relayed_ && (watchers_ == 0 || holds_back)) begin_relayed_feed();
  if (holds_back) advance(Occasion::request, now);
  ++watchers_;
}

void Rendition::tick(Clock::time_point now) {
  const std::scoped_lock lock(mutex_);
  channel_.trim(now);
  const std::optional<Priority> wanted = priority(now);
  if (wanted && !closing_ && card_timer_.take_turn(now)) {
    cards_->request(recipe_, card_timer_.failing(), *wanted);
    // Memory may have come free, and a still picture has no next frame that would find that out.
    if (encoded_ && error_ && error_->code == Error::Code::out_of_memory) encoded_->encode_again();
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

std::shared_ptr<RelayedFeed> Rendition::relayed_feed() const {
  const std::scoped_lock lock(mutex_);
  return relayed_;
}

std::optional<Rendition::Clock::time_point> Rendition::unused_since() const {
  const std::scoped_lock lock(mutex_);
  if (channel_.readers() > 0 || (encoded_ && encoded_->busy())) return {};
  return readers_changed_;
}

RenditionStatus Rendition::status(Clock::time_point now) const {
  const std::scoped_lock lock(mutex_);
  return {keys_,
          rung_,
          patchable_,
          channel_.viewers(),
          frames_.per_second(now),
          8 * bytes_.per_second(now),
          error_ ? error_->message : "",
          approved_,
          channel_.links() == channel_.readers()};
}

/// Says whether its own recipe has changed.
bool Rendition::follow_recipe(const Recipe& stream_recipe) {
  stream_recipe_ = stream_recipe;
  Recipe recipe = Ladder(keys_).recipe(with_viewer_keys(stream_recipe, keys_), rung_);
  recipe.settings.patchable = patchable_ && recipe.settings.codec == Codec::jpeg;
  return std::exchange(recipe_, recipe) != recipe;
}

void Rendition::use_frame(std::shared_ptr<PreparedFrame> frame, Clock::time_point now) {
  if (!encoded_) {
    expire();
    encoded_ = std::make_unique<EncodedFeed>(*context_, feed_callback());
    relayed_.reset();
  }
  if (update_marks(frame->upright)) expire();
  cards_->follow_input(*frame);
  encoded_->set_newest(std::move(frame), now);
}

void Rendition::begin_relayed_feed() {
  relayed_ = std::make_shared<RelayedFeed>(feed_callback());
  encoded_.reset();
}

Result<> Rendition::approve_locked() {
  if (approved_ || is_streams_own() || !encoded_) return {};
  Result<> allowed = check_viewer_recipe(recipe_, stream_recipe_, encoded_->newest().upright);
  approved_ = static_cast<bool>(allowed);
  return allowed;
}

bool Rendition::update_marks(const FrameFormat& upright) {
  const bool more = !keys_.empty() && shows_more(recipe_, stream_recipe_, upright);
  squeezed_ = needs_square_pixels(stream_recipe_, keys_, upright);
  return std::exchange(admin_only_, more) != more;
}

/// Every event ends here, so it does all that can be done now, whatever has happened.
void Rendition::advance(Occasion occasion, Clock::time_point now) {
  if (!encoded_ && !relayed_) return;
  publish_finished(now);
  encoded_ ? encode(occasion, now) : await_relay(now);
  if (closing_ && !(encoded_ && encoded_->busy())) {
    encoded_.reset();
    relayed_.reset();
    channel_.close();
  }
}

void Rendition::encode(Occasion occasion, Clock::time_point now) {
  const PreparedFrame& newest = encoded_->newest();
  std::optional<Priority> wanted = priority(now);
  if (!std::exchange(wanted_, wanted.has_value()) && occasion == Occasion::routine)
    occasion = Occasion::request;
  // A reply's packet costs nothing more, so the stream takes it whether or not anyone watches.
  if (occasion == Occasion::arrival && is_streams_own() && newest.sharing.encoding == recipe_)
    wanted = Priority::recording;

  // The next reader must get neither an old picture nor an old failure.
  if (!wanted && card_timer_.failing()) encoded_->encode_again();
  if (!encoded_->pending()) return;
  if (!wanted) return expire();
  if (const Result<> allowed = approve_locked(); !allowed) {
    encoded_->refuse_newest();
    return publish({allowed.error(), {.snapshots = true}}, now);
  }
  encoded_->encode(plans_.get(recipe_, newest.frame->format), *wanted, occasion, now);
  publish_finished(now);
}

/// Viewers who have no picture get the card, unless a packet comes soon.
void Rendition::await_relay(Clock::time_point now) {
  const Size expected = context_->expected_size;
  if (channel_.viewers() == 0) {
    if (card_timer_.failing()) expire();
  } else if (!channel_.has_picture() && expected != Size{}) {
    card_timer_.failed(now);
    const auto geometry =
        geometry_of(recipe_.reshaping, {.width = expected.width, .height = expected.height});
    cards_->expect_output(geometry ? geometry->output : expected);
  }
}

void Rendition::publish_finished(Clock::time_point now) {
  while (auto message = encoded_ ? encoded_->try_pop(now) : relayed_->try_pop()) {
    if (relayed_ && message->packet) {
      cards_->follow_output(*message->packet);
      const bool is_card = message->packet->stamp.no_signal;
      if (is_card) expire();
      approved_ |= !is_card;
    }
    publish(std::move(*message), now);
  }
  while (const std::optional<Packet> card = cards_->try_pop()) {
    if (!card_timer_.needed(now)) continue;
    shows_card_ = true;
    publish({*card, {.viewers = true}}, now);
  }
}

/// Only the outcome of the newest frame goes to snapshots. So it is those messages that say whether
/// the rendition is failing, and with what error.
void Rendition::publish(Message message, Clock::time_point now) {
  if (message.audience.snapshots && message.packet) {
    card_timer_.clear_failure();
    error_.reset();
    cards_->follow_output(*message.packet);
    // An old frame that was encoded for a snapshot must not take the card's place.
    if (shows_card_ && card_timer_.needed(now)) message.audience.viewers = false;
    if (message.audience.viewers) {
      frames_.add(1, now);
      bytes_.add(static_cast<double>(message.packet->bytes.size()), now);
    }
  } else if (message.audience.snapshots) {
    const Error& error = message.packet.error();
    if (!card_timer_.failing()) channel_.expire();
    card_timer_.failed(now);
    // A viewer's own mistake is for that viewer to hear of, and the cluster logs a relay's.
    if (encoded_ && !std::exchange(error_, error) && is_streams_own())
      log::warn("stream {}: {}", context_->name, error.message);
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
  card_timer_.clear_failure();
  if (encoded_) encoded_->expire();
}

}  // namespace mjpegd
