#include "server/stream/rendition.h"

#include <utility>

#include "server/log.h"

namespace mjpegd {
namespace {

/// No frame of a producer has this number.
constexpr std::uint64_t kCardPicture = UINT64_MAX;

constexpr std::size_t kMaxRecent = 4;
constexpr std::chrono::milliseconds kFreshFor{150};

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
  if (!rendition_->subscribers_.empty() || !rendition_->waiting_) return;
  rendition_->newest_.reset();
  rendition_->pushed_picture_.reset();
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

bool Rendition::Subscription::ended() const {
  const std::scoped_lock lock(rendition_->mutex_);
  return rendition_->closed_ && rendition_->in_flight_ == 0 &&
         taken_version_ == rendition_->version_;
}

std::shared_ptr<Rendition> Rendition::make(const Setup& setup, Fields change) {
  std::shared_ptr<Rendition> rendition(new Rendition(setup, std::move(change)));
  rendition->encoder_.emplace(setup.engine, setup.name, Encoder::Clock::wall, setup.queue_limit,
                              [weak = std::weak_ptr(rendition)] {
                                if (const auto alive = weak.lock()) alive->collect();
                              });
  return rendition;
}

void Rendition::configure(const Recipe& stream_recipe) {
  const std::scoped_lock lock(mutex_);
  stream_recipe_ = stream_recipe;
  const Recipe recipe = with_change(stream_recipe, change_);
  if (std::exchange(recipe_, recipe) == recipe) return;
  outdated_ = in_flight_;
  newest_.reset();
  card_.reset();
  pushed_picture_.reset();
  repeat_.reset();
  gate_ = {};
  waiting_ = frame_ != nullptr;
  if (!subscribers_.empty()) encode_waiting(/*at_once=*/true);
}

Result<> Rendition::vet(const FrameFormat& format) {
  const std::scoped_lock lock(mutex_);
  return vet_locked(format);
}

Result<> Rendition::vet_locked(const FrameFormat& format) {
  if (vetted_ || change_.empty()) return {};
  const Result<FramingPlan> plan = plan_framing(recipe_.framing, format);
  if (!plan) return plan.error();
  const Result<FramingPlan> own = plan_framing(stream_recipe_.framing, format);
  if (plan->enlarges() && (!own || plan->scaled.width > own->scaled.width ||
                           plan->scaled.height > own->scaled.height || !own->enlarges())) {
    return Error{Error::Code::bad_option,
                 concat("a viewer can't enlarge the picture: keep width and height within ",
                        plan->window.size.width, "x", plan->window.size.height)};
  }
  vetted_ = true;
  return {};
}

void Rendition::offer(std::shared_ptr<const Frame> frame, std::uint64_t picture, bool promised) {
  const std::scoped_lock lock(mutex_);
  frame_ = std::move(frame);
  picture_ = picture;
  waiting_ = !promised;
  signal_ = true;
  if (promised) {
    pushed_picture_.reset();
    repeat_.reset();
  } else if (!subscribers_.empty()) {
    encode_waiting(/*at_once=*/false);
  } else {
    fresh_sequence_ = frame_->stamp.sequence;
    newest_.reset();
    card_.reset();
    pushed_picture_.reset();
    repeat_.reset();
  }
}

void Rendition::deliver(const Packet& packet) {
  const std::scoped_lock lock(mutex_);
  count(packet);
  publish(packet);
  wake_all();
}

void Rendition::tick(bool signal) {
  const std::scoped_lock lock(mutex_);
  signal_ = signal;
  if (subscribers_.empty() || !frame_) return;
  const auto now = std::chrono::system_clock::now();
  if (waiting_ && now - frame_->stamp.arrival > 2 * period_of(frame_->format.rate)) {
    untimed_sequence_ = frame_->stamp.sequence;
    encode_waiting(/*at_once=*/false);
  }
  if (signal || waiting_ || !vet_locked(frame_->format)) return;
  if (card_ && now - card_->stamp.arrival < std::chrono::milliseconds(900)) return;
  if (!gate_.admits(Clock::now().time_since_epoch(), recipe_.fps)) return;
  const FrameStamp stamp = {.sequence = frame_->stamp.sequence, .arrival = now, .no_signal = true};
  encode(std::make_shared<Frame>(Frame{.format = frame_->format, .stamp = stamp}), kCardPicture);
}

void Rendition::close() {
  const std::scoped_lock lock(mutex_);
  closed_ = true;
  wake_all();
}

std::optional<Rendition::Clock::time_point> Rendition::idle_since() const {
  const std::scoped_lock lock(mutex_);
  if (!subscribers_.empty()) return {};
  return last_left_;
}

RenditionStatus Rendition::status() const {
  const std::scoped_lock lock(mutex_);
  const auto viewers =
      std::ranges::count_if(subscribers_, [](const Subscriber& one) { return !one.output; });
  return {change_, static_cast<std::size_t>(viewers), frames_.per_second(), 8 * bytes_.per_second(),
          error_};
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
    encode(frame_, picture_);
  } else {
    reject(allowed.error());
    wake_all();
  }
}

void Rendition::encode(std::shared_ptr<const Frame> frame, std::optional<std::uint64_t> picture) {
  if (recipe_.framing.clock) picture.reset();
  if (picture && picture == pushed_picture_) {
    repeat_ = frame->stamp;
    repeat_if_settled();
    if (!repeat_) wake_all();
    return;
  }
  pushed_picture_ = picture;
  repeat_.reset();
  if (encoder_->push(std::move(frame), recipe_) == Pipeline::Pushed::kept_all) {
    ++in_flight_;
  } else {
    // The frame that went was waiting behind those that are being encoded, which are the oldest.
    if (outdated_ > static_cast<std::size_t>(encoder_->depth())) --outdated_;
    tally_->update([](Tally::Counts& counts) { ++counts.frames_dropped; });
  }
}

/// A repeat follows the packet that it repeats, which may still be in flight.
void Rendition::repeat_if_settled() {
  if (!repeat_ || in_flight_ > 0) return;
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
    --in_flight_;
    if (outdated_ > 0) {
      --outdated_;
    } else if (*outcome) {
      count(**outcome);
      publish(**outcome);
    } else {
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
  if (packet.stamp.sequence < fresh_sequence_ || (packet.stamp.no_signal && signal_)) return;
  ++version_;
  if (packet.stamp.no_signal) {
    card_ = packet;
    return;
  }
  fresh_sequence_ = packet.stamp.sequence;
  newest_ = packet;
  while (recent_.size() >= (subscribers_.empty() ? 1 : kMaxRecent)) recent_.pop_front();
  recent_.emplace_back(version_, packet);
  card_.reset();
  error_.clear();
  frames_.add(1);
  bytes_.add(static_cast<double>(packet.bytes.size()));
  for (const Subscriber& subscriber : subscribers_) {
    if (subscriber.output) subscriber.output(packet, recipe_.settings);
  }
}

void Rendition::reject(const Error& error) {
  // A viewer's own mistake is for the viewer to hear of.
  if (error_.empty() && change_.empty()) log::warn(concat("stream ", name_, ": ", error.message));
  error_ = error.message;
  pushed_picture_.reset();
  if (!signal_ && newest_) return;  // It was the card.
  tally_->update([](Tally::Counts& counts) { ++counts.frames_dropped; });
  newest_ = error;
  card_.reset();
  ++version_;
}

void Rendition::wake_all() const {
  for (const Subscriber& subscriber : subscribers_) subscriber.wake();
}

}  // namespace mjpegd
