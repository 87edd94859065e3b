#include "server/stream/rendition.h"

#include <fmt/core.h>
#include <utility>

#include "server/log/log.h"

namespace mjpegd {
namespace {

/// No frame of a producer has this number.
constexpr std::uint64_t kCardPicture = UINT64_MAX;

constexpr std::size_t kMaxRecent = 4;
constexpr std::chrono::milliseconds kFreshFor{150};
/// Just under two ticks.
constexpr std::chrono::milliseconds kCardInterval{900};

}  // namespace

Rendition::Subscription::Subscription(std::shared_ptr<Rendition> rendition, Subscriber subscriber)
    : rendition_(std::move(rendition)) {
  const std::scoped_lock lock(rendition_->mutex_);
  if (rendition_->subscribers_.empty()) rendition_->encode_waiting(/*at_once=*/true);
  entry_ = rendition_->subscribers_.insert(rendition_->subscribers_.end(), std::move(subscriber));
}

Rendition::Subscription::~Subscription() {
  const std::scoped_lock lock(rendition_->mutex_);
  rendition_->subscribers_.erase(entry_);
  rendition_->last_left_ = Clock::now();
  // A relay goes on for a moment, and then forgets its newest frame too.
  if (!rendition_->frame_ && rendition_->viewers() == 0 &&
      (rendition_->failing_since_ || rendition_->card_))
    rendition_->forget_packets();
  if (!rendition_->subscribers_.empty() || !rendition_->frame_) return;
  // What failed is tried again for the next subscriber.
  if (rendition_->failing_since_) rendition_->waiting_ = true;
  if (rendition_->waiting_) rendition_->forget_packets();
}

std::optional<Result<Packet>> Rendition::Subscription::take() {
  const std::scoped_lock lock(rendition_->mutex_);
  if (std::exchange(taken_version_, rendition_->version_) == rendition_->version_) return {};
  if (rendition_->card_) return *rendition_->card_;
  return rendition_->newest_;
}

std::optional<Result<Packet>> Rendition::Subscription::take_in_turn() {
  if (const std::scoped_lock lock(rendition_->mutex_); taken_version_ + 1 < rendition_->version_) {
    for (const auto& [version, packet] : rendition_->recent_) {
      if (version != taken_version_ + 1 ||
          std::chrono::system_clock::now() - packet.stamp.arrival > kFreshFor)
        continue;
      taken_version_ = version;
      entry_->wake();  // There is more to take.
      return packet;
    }
  }
  return take();
}

std::optional<Result<Packet>> Rendition::Subscription::still() const {
  const std::scoped_lock lock(rendition_->mutex_);
  return rendition_->newest_;
}

bool Rendition::Subscription::begun() const {
  const std::scoped_lock lock(rendition_->mutex_);
  return rendition_->newest_ || rendition_->card_;
}

bool Rendition::Subscription::relayed() const {
  const std::scoped_lock lock(rendition_->mutex_);
  return !rendition_->frame_;
}

bool Rendition::Subscription::ended() const {
  const std::scoped_lock lock(rendition_->mutex_);
  return rendition_->closed_ && rendition_->in_flight_.empty() &&
         taken_version_ == rendition_->version_;
}

std::shared_ptr<Rendition> Rendition::make(const Setup& setup, Fields change) {
  std::shared_ptr<Rendition> rendition(new Rendition(setup, std::move(change)));
  rendition->encoder_.emplace(setup.engine, setup.name, Encoder::Clock::wall, setup.queue_limit,
                              [weak = std::weak_ptr(rendition)] {
                                if (const auto alive = weak.lock()) alive->collect();
                              });
  rendition->encoder_->share_filter(setup.filter);
  if (!rendition->change_.empty()) rendition->encoder_->yield_memory();
  return rendition;
}

void Rendition::configure(const Recipe& stream_recipe, bool frame_follows) {
  const std::scoped_lock lock(mutex_);
  stream_recipe_ = stream_recipe;
  const Recipe recipe = with_change(stream_recipe, change_);
  if (std::exchange(recipe_, recipe) == recipe) return;
  for (InFlight& frame : in_flight_) frame.outdated = true;
  forget_packets();
  gate_ = {};
  waiting_ = frame_ != nullptr;
  if (!subscribers_.empty() && !frame_follows) encode_waiting(/*at_once=*/true);
}

Result<> Rendition::vet(const FrameFormat& format) {
  const std::scoped_lock lock(mutex_);
  return vet_locked(format);
}

void Rendition::pin() {
  const std::scoped_lock lock(mutex_);
  vetted_ = true;
}

Result<> Rendition::vet_locked(const FrameFormat& format) {
  if (vetted_ || change_.empty()) return {};
  if (Result<> sound = check_recipe(recipe_, format); !sound) return sound;
  const Result<ReshapePlan> plan = plan_reshape(recipe_.reshaping, format);
  if (!plan) return plan.error();
  const Result<ReshapePlan> own = plan_reshape(stream_recipe_.reshaping, format);
  if (plan->enlarges() && (!own || plan->scaled.width > own->scaled.width ||
                           plan->scaled.height > own->scaled.height || !own->enlarges())) {
    return Error{
        Error::Code::bad_option,
        fmt::format("a viewer can't enlarge the picture: keep width and height within {}x{}",
                    plan->window.size.width, plan->window.size.height)};
  }
  vetted_ = true;
  return {};
}

void Rendition::offer(std::shared_ptr<const Frame> frame, std::uint64_t picture, bool promised) {
  const std::scoped_lock lock(mutex_);
  if (!std::exchange(frame_, std::move(frame))) forget_packets();
  picture_ = picture;
  waiting_ = !promised;
  signal_ = true;
  if (std::exchange(carded_, false) && !failing_since_) gate_ = {};
  if (promised) {
    pushed_picture_.reset();
    repeat_.reset();
  } else if (!subscribers_.empty()) {
    encode_waiting(/*at_once=*/false);
  } else {
    forget_packets();
  }
}

void Rendition::deliver(const Packet& packet) {
  const std::scoped_lock lock(mutex_);
  count(packet);
  publish(packet);
  wake_all();
}

void Rendition::await_relay() {
  const std::scoped_lock lock(mutex_);
  for (InFlight& frame : in_flight_) frame.outdated = true;
  frame_.reset();
  waiting_ = false;
  signal_ = true;
  forget_packets();
  if (viewers() > 0) failing_since_ = Clock::now();
  wake_all();
}

void Rendition::expect(Size size) {
  const std::scoped_lock lock(mutex_);
  if (frame_ || newest_ || card_ || failing_since_) return;
  failing_since_ = Clock::now();
  const auto plan = plan_reshape(recipe_.reshaping, {.width = size.width, .height = size.height});
  if (plan) size = plan->output;
  last_good_format_ =
      last_good_format_.value_or(FrameFormat{.width = size.width, .height = size.height});
}

void Rendition::relay(const Result<Packet>& outcome) {
  const std::scoped_lock lock(mutex_);
  if (frame_) return;
  if (!outcome && viewers() == 0) return forget_packets();
  if (!outcome) {
    newest_ = outcome;
    failing_since_ = failing_since_.value_or(Clock::now());
  } else if (outcome->stamp.no_signal) {
    forget_packets();
    last_good_format_ = outcome->format;
    show_card(*outcome);
  } else {
    vetted_ = true;
    pushed_picture_.reset();
    fresh_sequence_ = outcome->stamp.sequence;
    publish(*outcome);
  }
  wake_all();
}

void Rendition::tick(bool signal) {
  const std::scoped_lock lock(mutex_);
  signal_ = signal || !frame_;
  if (subscribers_.empty() || !(frame_ || last_good_format_)) return;
  const auto now = std::chrono::system_clock::now();
  if (waiting_ && now - frame_->stamp.arrival > 2 * period_of(frame_->format.rate)) {
    untimed_sequence_ = frame_->stamp.sequence;
    encode_waiting(/*at_once=*/false);
  }
  if (needs_card() && Clock::now() >= card_due_) encode_card();
}

void Rendition::close() {
  const std::scoped_lock lock(mutex_);
  closed_ = true;
  wake_all();
}

std::optional<Rendition::Clock::time_point> Rendition::idle_since() const {
  const std::scoped_lock lock(mutex_);
  if (!subscribers_.empty() || !in_flight_.empty()) return {};
  return last_left_;
}

RenditionStatus Rendition::status() const {
  const std::scoped_lock lock(mutex_);
  return {change_, viewers(), frames_.per_second(), 8 * bytes_.per_second(), error_, vetted_};
}

std::size_t Rendition::viewers() const {
  return std::ranges::count_if(subscribers_,
                               [](const Subscriber& one) { return !one.output && !one.node; });
}

void Rendition::encode_waiting(bool at_once) {
  if (!waiting_) return;
  if (at_once) {
    gate_ = {};
    untimed_sequence_ = frame_->stamp.sequence;
  }
  if (!gate_.admits(Clock::now().time_since_epoch(), recipe_.fps)) return;
  waiting_ = false;
  if (const Result<> allowed = vet_locked(frame_->format); allowed) {
    encode(frame_, picture_, recipe_);
  } else {
    reject(allowed.error());
    wake_all();
  }
}

bool Rendition::needs_card() const {
  return !signal_ || (failing_since_ && Clock::now() - *failing_since_ > kCardInterval);
}

void Rendition::encode_card() {
  card_due_ = Clock::now() + kCardInterval;
  Frame card{.format = frame_ ? frame_->format : *last_good_format_,
             .stamp = {.sequence = frame_ ? frame_->stamp.sequence : fresh_sequence_,
                       .arrival = std::chrono::system_clock::now(),
                       .no_signal = true}};
  Recipe recipe = recipe_;
  if (failing_since_) {
    // The card must not fail for the same reason.
    card.format = last_good_format_.value_or(card.format);
    recipe.reshaping = {.clock = recipe.reshaping.clock};
    recipe.settings = {.quality = recipe.settings.quality, .codec = recipe.settings.codec};
  }
  encode(std::make_shared<Frame>(card), kCardPicture, recipe);
}

void Rendition::forget_packets() {
  if (frame_) fresh_sequence_ = frame_->stamp.sequence;
  newest_.reset();
  card_.reset();
  pushed_picture_.reset();
  repeat_.reset();
  failing_since_.reset();
}

void Rendition::encode(std::shared_ptr<const Frame> frame, std::uint64_t picture,
                       const Recipe& recipe) {
  if (picture == pushed_picture_ && !recipe.reshaping.clock) {
    repeat_ = frame->stamp;
    repeat_if_settled();
    if (!repeat_) wake_all();
    return;
  }
  pushed_picture_ = picture;
  repeat_.reset();
  in_flight_.push_back({frame->stamp});
  if (encoder_->push(std::move(frame), recipe) == Pipeline::Pushed::dropped_oldest) {
    in_flight_.erase(in_flight_.begin() + encoder_->depth());  // The first that was not begun.
    tally_->update([](Tally::Counts& counts) { ++counts.frames_dropped; });
  }
}

/// A repeat follows the packet that it repeats, which may still be in flight.
void Rendition::repeat_if_settled() {
  if (!repeat_ || !in_flight_.empty()) return;
  const FrameStamp stamp = *std::exchange(repeat_, std::nullopt);
  std::optional<Packet> packet = card_;
  if (!stamp.no_signal) packet = newest_ && *newest_ ? std::optional(**newest_) : std::nullopt;
  if (!packet) {
    pushed_picture_.reset();
    return;
  }
  packet->stamp = stamp;
  if (!stamp.no_signal) tally_->update([](Tally::Counts& counts) { ++counts.frames_repeated; });
  publish(*packet);
}

void Rendition::collect() {
  const std::scoped_lock lock(mutex_);
  while (const std::optional<Result<Packet>> outcome = encoder_->try_pop()) {
    const InFlight oldest = in_flight_.front();
    in_flight_.pop_front();
    if (oldest.outdated) continue;
    if (*outcome) {
      count(**outcome);
      publish(**outcome);
    } else if (!oldest.stamp.no_signal && oldest.stamp.sequence >= fresh_sequence_) {
      reject(outcome->error());
    }
  }
  repeat_if_settled();
  wake_all();
}

void Rendition::count(const Packet& packet) {
  if (packet.stamp.no_signal) return;
  const std::chrono::duration<double> delay =
      std::chrono::system_clock::now() - packet.stamp.arrival;
  tally_->update([&](Tally::Counts& counts) {
    ++counts.frames_encoded;
    counts.bytes_encoded += packet.bytes.size();
    if (packet.stamp.sequence != untimed_sequence_) counts.add_delay(std::max(delay.count(), 0.0));
  });
}

void Rendition::publish(const Packet& packet) {
  if (packet.stamp.no_signal) {
    if (needs_card()) show_card(packet);
    return;
  }
  if (packet.stamp.sequence < fresh_sequence_) return;
  fresh_sequence_ = packet.stamp.sequence;
  newest_ = packet;
  last_good_format_ = packet.format;
  failing_since_.reset();
  error_.clear();
  if (carded_ && !signal_) return;  // An old frame, encoded again for snapshots.

  ++version_;
  while (recent_.size() >= (subscribers_.empty() ? 1 : kMaxRecent)) recent_.pop_front();
  recent_.emplace_back(version_, packet);
  card_.reset();
  frames_.add(1);
  bytes_.add(static_cast<double>(packet.bytes.size()));
  if (!frame_ ||
      std::exchange(next_for_outputs_, packet.stamp.sequence + 1) > packet.stamp.sequence)
    return;
  for (const Subscriber& subscriber : subscribers_) {
    if (subscriber.output) subscriber.output(packet, recipe_.settings);
  }
}

void Rendition::show_card(const Packet& card) {
  card_ = card;
  carded_ = true;
  ++version_;
}

void Rendition::reject(const Error& error) {
  // A viewer's own mistake is for the viewer to hear of.
  if (error_.empty() && change_.empty())
    log::warn(fmt::format("stream {}: {}", name_, error.message));
  error_ = error.message;
  pushed_picture_.reset();
  if (!failing_since_) failing_since_ = Clock::now();
  tally_->update([](Tally::Counts& counts) { ++counts.frames_dropped; });
  newest_ = error;
  if (!card_) ++version_;
}

void Rendition::wake_all() const {
  for (const Subscriber& subscriber : subscribers_) subscriber.wake();
}

}  // namespace mjpegd
