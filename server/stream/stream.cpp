#include "server/stream/stream.h"

#include <algorithm>
#include <utility>

#include "server/log/log.h"

namespace mjpegd {
namespace {

/// A producer that ignores its input's orientation may have dropped the tag, as `send` does. Nobody
/// can then tell which way is up, and so where a mask belongs.
Result<> check_upright_is_known(const Mask& mask, const RecipePatch& producers_keys,
                                const FrameFormat& picture) {
  const bool ignores = !producers_keys.options().input.follow_orientation.value_or(true);
  if (mask.empty() || picture.ignored_orientation != Orientation{} || !ignores) return {};
  return errors::bad_option(
      "a mask lies on the upright picture, so the producer of a masked stream can't give "
      "orientation=ignore: leave it out");
}

}  // namespace

Stream::Stream(const std::string& name, const Engine& engine, EventLog& events,
               MaskSizes& mask_sizes, StreamLimits limits, KeyLayers keys)
    : context_(new StreamContext{name, engine, limits.queue}),
      events_(events),
      mask_sizes_(mask_sizes),
      keys_(std::move(keys)),
      slot_(name, events, context_->signal),
      renditions_(context_, limits.max_renditions, keys_.recipe()),
      status_{.name = name},
      losses_(name) {}

Result<std::shared_ptr<Stream::Tenancy>> Stream::claim(Producer producer, Clock::time_point now) {
  const std::scoped_lock lock(mutex_);
  return slot_.claim(std::move(producer), now);
}

Result<Stream::Admission> Stream::admit(const Tenancy& from, const FrameFormat& format) {
  const std::scoped_lock lock(mutex_);
  TRY(admit_locked(from, format));
  // A producer's keys come into force only with its first frame.
  KeyLayers keys = keys_;
  keys.producer = from.producer.keys;
  Admission admission = {version_, plan(keys.recipe(), format).preparation};
  admission.needs.add(readers_need_);
  admission.needs.remember = true;  // A reader may come before the next frame.
  return admission;
}

void Stream::accept(const Tenancy& from, const std::shared_ptr<PreparedFrame>& prepared,
                    Guesses guessed, std::uint64_t admitted_under) {
  std::unique_lock lock(mutex_);
  const Clock::time_point now = Clock::now();
  if (from.dismissed) return;
  if (admitted_under != version_) {
    if (const Result<> fits = admit_locked(from, prepared->upright); !fits) {
      lock.unlock();
      return report(from, {fits.error().code, fits.error().message, /*one_frame=*/true});
    }
  }
  if (from.frames == 0) {
    keys_.producer = from.producer.keys;
    renditions_.set_recipe(keys_.recipe(), /*frame_follows=*/true, now);
  }

  const FrameFormat& input = prepared->input;
  const PreparedFrame* last = renditions_.newest();
  if (!context_->signal.producing() || last == nullptr || last->input != input)
    log::info("stream {}: from {}, {}", name(), from.producer.origin, describe(input, guessed));
  FrameStamp& stamp = prepared->frame->stamp;
  stamp.sequence = std::max(status_.next_sequence, from.producer.first_sequence);
  status_.next_sequence = stamp.sequence + 1;
  ++status_.frames_in;
  status_.format = input;
  if (input.rate_guessed && stamp.period) status_.format->rate = rate_of(*stamp.period);
  context_->expected_size = status_.size.emplace(prepared->upright.width, prepared->upright.height);
  status_.guessed = guessed;
  status_.last_live = stamp.arrival;
  status_.still = from.frames == 0 && !from.producer.resident;
  frames_.add(1, now);
  look_for_movement(from, *prepared, admitted_under, now);
  movement_.mark(stamp, prepared->scene, renditions_.recipe().reshaping.crop);

  slot_.frame_arrived(period_of(stamp, input), now);
  tell_movement(now);
  renditions_.offer(prepared, now);
}

void Stream::report(const Tenancy& from, const Error& error) {
  const std::scoped_lock lock(mutex_);
  const Clock::time_point now = Clock::now();
  if (from.dismissed) return;
  if (error.one_frame) {
    ++status_.frames_in;
    context_->counters.update([](StreamCounters::Counts& counts) { ++counts.frames_dropped; });
    losses_.add(1, error.message, now);
    // While good frames come too, the count and the log tell of the bad ones.
    if (context_->signal.live(now)) return;
  }
  fail(error, now);
}

void Stream::release(const Tenancy& from) {
  const std::scoped_lock lock(mutex_);
  if (!from.dismissed) slot_.leave(Clock::now());
  settle(Clock::now());
  if (from.frames > 0)
    log::info("stream {}: {} left after frame {}", name(), from.producer.origin, from.frames);
}

bool Stream::wanted() const {
  const std::scoped_lock lock(mutex_);
  return renditions_.wanted(Clock::now());
}

Result<std::unique_ptr<Subscription>> Stream::subscribe(const Choice& choice, Reader reader,
                                                        Clock::time_point now) {
  TRY(load_tools(choice.keys));
  const std::scoped_lock lock(mutex_);
  auto subscription = renditions_.subscribe(choice, std::move(reader), now);
  if (subscription) settle(now);
  return subscription;
}

void Stream::watch_movement(Subscription& subscription, bool watches, Clock::time_point now) {
  const std::scoped_lock lock(mutex_);
  subscription.watch_movement(watches, now);
  settle(now);
}

void Stream::count_sent(std::size_t bytes, Clock::time_point now) {
  context_->counters.update([&](StreamCounters::Counts& counts) {
    counts.bytes_sent += bytes;
    counts.sending.add(static_cast<double>(bytes), now);
  });
}

Result<> Stream::change(const RecipePatch& keys) {
  TRY(load_tools(keys));
  const std::scoped_lock lock(mutex_);
  KeyLayers changed = TRY(after_change(keys));
  use_keys(std::move(changed));
  log::info("stream {}: changed to{}", name(), join_fields(show_options(renditions_.recipe())));
  return {};
}

Result<> Stream::check_change(const RecipePatch& keys) const {
  TRY(load_tools(keys));
  const std::scoped_lock lock(mutex_);
  const Result<KeyLayers> changed = after_change(keys);
  return changed ? Result<>() : changed.error();
}

void Stream::configure(const KeyLayers& configured) {
  const std::scoped_lock lock(mutex_);
  if (configured.mask.empty() && !keys_.mask.empty())
    log::warn("stream {}: it has no mask any more", name());
  KeyLayers keys = keys_;
  keys.reconfigure(configured);
  if (keys != keys_) use_keys(std::move(keys));
}

void Stream::dismiss_producer(const Error& reason) {
  const std::scoped_lock lock(mutex_);
  slot_.dismiss(reason);
}

void Stream::forget_frame() {
  const std::scoped_lock lock(mutex_);
  forget_frame_locked(Clock::now());
}

void Stream::close(const std::optional<std::string>& reason) {
  const std::scoped_lock lock(mutex_);
  closing_ = true;
  if (reason)
    slot_.dismiss(
        errors::unavailable("stream {} was deleted: publish it again if you must", name()), reason);
  settle(Clock::now());
}

void Stream::tell_removal(const std::string& reason) {
  const std::scoped_lock lock(mutex_);
  slot_.tell_removal(reason);
}

void Stream::tick(Clock::time_point now) {
  const std::scoped_lock lock(mutex_);
  renditions_.tick(now);
  losses_.flush(now);
  if (const Result<> heard = slot_.check_silence(now); !heard) {
    fail(heard.error(), now);
    log::warn("stream {}: {}", name(), heard.error().message);
  }
  settle(now);
}

bool Stream::superseded_by(std::optional<Clock::time_point> their_last_frame) const {
  const std::scoped_lock lock(mutex_);
  return superseded_locked(their_last_frame, Clock::now());
}

void Stream::follow_other_node(std::optional<Clock::time_point> their_last_frame,
                               std::optional<Size> size, std::uint64_t next_sequence) {
  const std::scoped_lock lock(mutex_);
  const Clock::time_point now = Clock::now();
  if (renditions_.newest() != nullptr) {
    if (!superseded_locked(their_last_frame, now)) return;
    slot_.dismiss_if_silent(now);
    forget_frame_locked(now);
  }
  if (size) context_->expected_size = status_.size.emplace(*size);
  // Its viewers stay when that node is long forgotten, and their numbers must still rise.
  status_.next_sequence = std::max(status_.next_sequence, next_sequence);
}

void Stream::dismiss_duplicate_producer() {
  const std::scoped_lock lock(mutex_);
  if (!context_->signal.producing() || slot_.tenant()->producer.resident) return;
  slot_.dismiss(ProducerSlot::taken(name()));
}

std::vector<std::shared_ptr<Rendition>> Stream::viewed_renditions(Clock::time_point now) const {
  const std::scoped_lock lock(mutex_);
  return renditions_.viewed(now);
}

std::optional<Stream::Clock::time_point> Stream::abandoned_since() const {
  const std::scoped_lock lock(mutex_);
  if (slot_.tenant() != nullptr || renditions_.in_use()) return {};
  return status_.frames_in > 0 ? slot_.last_activity() : Clock::time_point::min();
}

Recipe Stream::recipe() const {
  const std::scoped_lock lock(mutex_);
  return renditions_.recipe();
}

StreamStatus Stream::status() const {
  const std::scoped_lock lock(mutex_);
  const Clock::time_point now = Clock::now();
  StreamStatus status = status_;
  slot_.describe(status, now);
  status.recipe = renditions_.recipe();
  status.configured =
      KeyLayers{keys_.defaults, keys_.configured, keys_.producer, {}, keys_.mask}.recipe();
  status.quality = status.recipe.settings.quality;
  if (status.format) {
    const Plan own = plan(status.recipe, *status.format);
    status.passthrough = own.route == Plan::Route::pass;
    if (const PreparedFrame* newest = renditions_.newest()) {
      status.quality = own.settings_for(newest->frame->stamp, {}).quality;
      status.age = std::chrono::floor<std::chrono::milliseconds>(
          now - context_->signal.last_frame().value_or(now));
    }
  }
  status.frames_per_second = status.live ? frames_.per_second(now) : 0;
  status.moving = motion_.moving(now);
  status.counts = context_->counters.read();
  status.bits_sent_per_second = 8 * status.counts.sending.per_second(now);
  status.renditions = renditions_.statuses(now);
  return status;
}

/// To load a module takes a while, so it is done without the lock.
Result<> Stream::load_tools(const RecipePatch& keys) const {
  return context_->engine.tools.check_recipe(keys.over(Recipe()));
}

Result<KeyLayers> Stream::after_change(const RecipePatch& keys) const {
  KeyLayers changed = keys_;
  changed.change(keys);
  changed.mask = mask_sizes_.recall(name(), changed.mask);
  if (const PreparedFrame* newest = renditions_.newest()) {
    const Plan planned = plan(changed.recipe(), newest->upright);
    TRY(planned.checked());
    TRY(check_upright_is_known(changed.mask, keys_.producer, newest->upright));
    const auto [width, height] = planned.geometry.output;
    const FrameFormat output = {newest->upright.pixels, width, height};
    TRY(context_->engine.limits.check(output, *lay_out(output)));
  }
  TRY(check_settings(changed.recipe().settings));
  return changed;
}

/// Gives the stream's mask with its size. One that has no size yet takes that of the picture.
Result<Mask> Stream::fit_mask(const RecipePatch& producers_keys, const FrameFormat& picture) {
  TRY(check_upright_is_known(keys_.mask, producers_keys, picture));
  Result<Mask> sized = mask_sizes_.meet(name(), keys_.mask, picture);
  if (sized) return sized;
  return errors::bad_size(
      "the mask of stream {} does not fit this picture, so it is not shown; send the size that it "
      "was made for, or tell the admin that {}",
      name(), sized.error().message);
}

Result<> Stream::admit_locked(const Tenancy& from, const FrameFormat& picture) {
  if (from.dismissed) return from.dismissal;
  const Mask sized = TRY(fit_mask(from.producer.keys, picture));
  if (std::exchange(keys_.mask, sized) != sized) {
    keys_changed_in_ = ++version_;
    renditions_.set_recipe(keys_.recipe(), /*frame_follows=*/true, Clock::now());
  }
  return {};
}

/// The new keys also hold for the frame that is kept, or that frame goes.
void Stream::use_keys(KeyLayers keys) {
  const Clock::time_point now = Clock::now();
  keys_ = std::move(keys);
  keys_changed_in_ = ++version_;
  if (const PreparedFrame* newest = renditions_.newest()) {
    const Result<Mask> sized = fit_mask(keys_.producer, newest->upright);
    if (sized) keys_.mask = *sized;
    if (!sized) forget_frame_locked(now);
  }
  renditions_.set_recipe(keys_.recipe(), /*frame_follows=*/false, now);
}

void Stream::fail(const Error& error, Clock::time_point now) {
  slot_.fail(error);
  if (status_.size) return;
  context_->expected_size = slot_.tenant()->producer.card_size.value_or(Size());
  renditions_.tick(now);
}

void Stream::forget_frame_locked(Clock::time_point now) {
  context_->signal.forget_frames();
  motion_ = {};
  movement_ = {};
  renditions_.forget_frames(now);
}

/// Neither another producer's picture nor a new mask is a movement.
void Stream::look_for_movement(const Tenancy& from, const PreparedFrame& frame,
                               std::uint64_t admitted_under, Clock::time_point now) {
  const bool new_keys = std::exchange(last_admitted_under_, admitted_under) < keys_changed_in_;
  const bool first = new_keys || from.frames == 0 || !context_->signal.producing();
  if (first) motion_.forget_scene();
  motion_.frame_arrived(frame.scene, renditions_.recipe().reshaping.crop, now,
                        period_of(frame.frame->stamp, frame.input));
  renditions_.look_for_movement(frame, first, now);
}

/// What a viewer has had measured makes no event, or scripts would depend on who is watching.
void Stream::tell_movement(Clock::time_point now) {
  const bool moving =
      !closing_ && motion_.moving(now).value_or(false) && renditions_.always_measures_movement(now);
  if (std::exchange(told_moving_, moving) == moving) return;
  events_.add(moving ? Event{Event::kMotionBegan, name(), "something moves"}
                     : Event{Event::kMotionEnded, name(), "nothing moves any more"});
}

/// Draws the consequences of who is there now.
void Stream::settle(Clock::time_point now) {
  slot_.update_demand(renditions_.has_readers(), now);
  tell_movement(now);
  const Preparation needs = renditions_.needs();
  if (std::exchange(readers_need_, needs) != needs) ++version_;
  if (closing_ && slot_.tenant() == nullptr) renditions_.close(now);
}

bool Stream::superseded_locked(std::optional<Clock::time_point> their_last_frame,
                               Clock::time_point now) const {
  if (!their_last_frame) return false;
  if (renditions_.newest() == nullptr) return true;
  const bool at_work = slot_.held(now) && !context_->signal.lost(now);
  return !at_work && context_->signal.last_frame() < their_last_frame;
}

}  // namespace mjpegd
