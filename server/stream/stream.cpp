#include "server/stream/stream.h"

#include <fmt/core.h>

#include <set>
#include <utility>

#include "encoder/base/invariant.h"
#include "server/log/log.h"
#include "server/stream/viewer_keys.h"

namespace mjpegd {
namespace {

constexpr const char* kSilence = "it is still connected, but its frames have stopped";

/// A producer that ignores its input's orientation may have dropped the tag, as `send` does. Nobody
/// can then tell which way is up, and so where a mask belongs.
Result<> check_upright_is_known(const Mask& mask, const Fields& producers_keys,
                                const FrameFormat& picture) {
  if (mask.empty() || picture.ignored_orientation != Orientation{}) return {};
  const auto ignores = [](const Field& key) {
    return key.key == "orientation" && lower(key.value) == "ignore";
  };
  if (std::ranges::none_of(producers_keys, ignores)) return {};
  return Error{Error::Code::bad_option,
               "a mask lies on the upright picture, so the producer of a masked stream can't give "
               "orientation=ignore: leave it out"};
}

}  // namespace

Stream::Stream(std::string name, const Engine& engine, EventLog& events, MaskSizes& mask_sizes,
               StreamLimits limits, const Recipe& configured)
    : context_{name, engine, limits.queue},
      mask_sizes_(mask_sizes),
      max_renditions_(limits.max_renditions),
      configured_(configured),
      renditions_{{{"", 0}, Rendition::make(context_, {}, 0, configured, {}, nullptr)}},
      presence_(context_.name, events),
      status_{.name = std::move(name), .recipe = configured},
      losses_(context_.name) {}

Result<std::unique_ptr<Publisher>> Stream::claim(Producer producer, Clock::time_point now) {
  const std::scoped_lock lock(mutex_);
  if (held(now)) return taken(name());
  dismiss_if_silent(now);
  std::unique_ptr<Publisher> publisher(new Publisher(shared_from_this(), std::move(producer)));
  publisher_ = publisher.get();
  frame_period_ = {};
  last_activity_ = now;
  return publisher;
}

Error Stream::taken(const std::string& name) {
  return {
      Error::Code::unavailable,
      fmt::format("stream {} already has a producer: stop that one, or choose another name", name)};
}

Result<std::unique_ptr<Subscription>> Stream::subscribe(const Choice& choice, Reader reader,
                                                        Clock::time_point now) {
  Result<Fields> change = normalize_viewer_keys(choice.keys);
  if (!change) return change.error();
  if (Result<> usable = context_.engine.tools.check_recipe(with_change({}, *change)); !usable)
    return usable.error();
  const std::scoped_lock lock(mutex_);
  const bool output = reader.kind == Reader::Kind::output;
  if (!output && newest_ && needs_square_pixels(status_.recipe, *change, newest_->upright)) {
    change->push_back(square_pixels_key());
    change = normalize_change(*change);
  }
  const Result<std::shared_ptr<Rendition>> rendition = find_or_add_rendition(
      {*change, choice.rung, choice.approved || output, choice.for_admin || output}, reader);
  if (!rendition) return rendition.error();
  auto subscription = std::make_unique<Subscription>(*rendition, std::move(reader), now);
  const std::optional<Size> size = status_.size ? status_.size : card_size_;
  if (size && !output) (*rendition)->expect_frames(*size, now);
  update_demand(now);
  close_if_due(now);
  return subscription;
}

Result<> Stream::change(const Fields& keys) {
  const std::scoped_lock lock(mutex_);
  Result<Changed> changed = after_change(keys);
  if (!changed) return changed.error();
  change_ = std::move(changed->change);
  configured_.mask = std::move(changed->mask);
  apply_configured();
  log::info(
      fmt::format("stream {}: changed to{}", name(), join_fields(show_options(status_.recipe))));
  return {};
}

Result<> Stream::check_change(const Fields& keys) const {
  const std::scoped_lock lock(mutex_);
  const Result<Changed> changed = after_change(keys);
  return changed ? Result<>() : changed.error();
}

Result<Stream::Changed> Stream::after_change(const Fields& keys) const {
  const Result<Fields> change = normalize_change(keys);
  if (!change) return change.error();
  // If the codec changes, earlier changes to keys that only the old codec takes are forgotten.
  const Fields shown = show_options(with_change(status_.recipe, *change));
  Fields all = change_;
  std::erase_if(all, [&](const Field& field) {
    return field.value != "off" && field.value != "auto" && std::ranges::count(shown, field) == 0;
  });
  all.insert(all.end(), change->begin(), change->end());
  all = *normalize_change(all);

  Recipe recipe = recipe_for(producers_keys_, all);
  if (const auto mask = take_field(all, "mask"))
    recipe.mask = mask_sizes_.recall(name(), with_change({}, {{"mask", *mask}}).mask);
  if (Result<> usable = context_.engine.tools.check_recipe(recipe); !usable) return usable.error();
  if (Result<> sound = check_settings(recipe.settings); !newest_ && !sound) return sound.error();
  if (newest_) {
    const FrameFormat& input = newest_->upright;
    if (Result<> sound = check_recipe(recipe, input); !sound) return sound.error();
    if (Result<> known = check_upright_is_known(recipe.mask, producers_keys_, input); !known)
      return known.error();
    const auto plan = plan_reshape(recipe.reshaping, input);
    if (!plan) return plan.error();
    const FrameFormat output = {input.pixels, plan->output.width, plan->output.height};
    if (Result<> allowed = context_.engine.limits.check(output, *lay_out(output)); !allowed)
      return allowed.error();
  }
  return Changed{std::move(all), std::move(recipe.mask)};
}

void Stream::configure(const Recipe& configured) {
  const std::scoped_lock lock(mutex_);
  if (configured == configured_) return;
  if (configured.mask.empty() && !configured_.mask.empty())
    log::warn(fmt::format("stream {}: it has no mask any more", name()));
  const Fields before = show_options(std::exchange(configured_, configured));
  for (const Field& field : show_options(configured)) {
    if (std::ranges::count(before, field) == 0) take_field(change_, field.key);
  }
  apply_configured();
}

void Stream::apply_configured() {
  const Clock::time_point now = Clock::now();
  if (newest_ && !check_upright_is_known(configured_.mask, producers_keys_, newest_->upright))
    forget_frame_locked(now);
  if (newest_) {
    const Result<Mask> sized = mask_sizes_.meet(name(), configured_.mask, newest_->upright);
    if (sized) configured_.mask = *sized;
    if (!sized) forget_frame_locked(now);
  }
  apply_recipe(/*frame_follows=*/false, now);
}

Result<> Stream::fit_mask(const FrameFormat& picture) {
  if (configured_.mask.empty()) return {};
  if (Result<> known =
          check_upright_is_known(configured_.mask, publisher_->producer_.keys, picture);
      !known)
    return known;
  const Result<Mask> sized = mask_sizes_.meet(name(), configured_.mask, picture);
  if (!sized) {
    return Error{Error::Code::bad_size,
                 fmt::format("the mask of stream {} does not fit this picture, so it is not shown; "
                             "send the size that it was made for, or tell the admin that {}",
                             name(), sized.error().message)};
  }
  if (std::exchange(configured_.mask, *sized) != *sized)
    apply_recipe(/*frame_follows=*/true, Clock::now());
  return {};
}

void Stream::dismiss_producer(const Error& reason) {
  const std::scoped_lock lock(mutex_);
  dismiss(reason);
}

void Stream::forget_frame() {
  const std::scoped_lock lock(mutex_);
  forget_frame_locked(Clock::now());
}

bool Stream::superseded_by(std::optional<Clock::time_point> their_last_frame) const {
  const std::scoped_lock lock(mutex_);
  return superseded_locked(their_last_frame, Clock::now());
}

void Stream::follow_other_node(std::optional<Clock::time_point> their_last_frame,
                               std::optional<Size> size, std::uint64_t next_sequence) {
  const std::scoped_lock lock(mutex_);
  const Clock::time_point now = Clock::now();
  if (newest_ && superseded_locked(their_last_frame, now)) {
    dismiss_if_silent(now);
    forget_frame_locked(now);
  }
  if (newest_) return;
  if (size) status_.size = size;
  // Its viewers stay when that node is long forgotten, and their numbers must still rise.
  status_.next_sequence = std::max(status_.next_sequence, next_sequence);
}

void Stream::dismiss_duplicate_producer() {
  const std::scoped_lock lock(mutex_);
  if (signal_.producing() && publisher_ != nullptr &&
      publisher_->producer_.kind != Producer::Kind::resident)
    dismiss(taken(name()));
}

std::vector<std::shared_ptr<Rendition>> Stream::viewed_renditions(Clock::time_point now) const {
  // A relay takes a moment to start again, so it is kept for a viewer that is merely slow.
  constexpr std::chrono::seconds kGrace{3};
  const std::scoped_lock lock(mutex_);
  std::vector<std::shared_ptr<Rendition>> viewed;
  for (const auto& [key, rendition] : renditions_) {
    const Channel& channel = rendition->channel();
    if (channel.viewers() > 0 && channel.demand(now - kGrace) != Channel::Demand::none)
      viewed.push_back(rendition);
  }
  return viewed;
}

void Stream::tick(Clock::time_point now) {
  const std::scoped_lock lock(mutex_);
  while (forget_idle_rendition(now - kKeepIdleRendition)) {
  }
  for (const auto& [key, rendition] : renditions_) rendition->tick(now);
  losses_.flush(now);
  report_silence(now);
  update_demand(now);
}

void Stream::close() {
  const std::scoped_lock lock(mutex_);
  closing_ = true;
  close_if_due(Clock::now());
}

void Stream::end(const std::string& reason) {
  const std::scoped_lock lock(mutex_);
  closing_ = true;
  dismiss({Error::Code::unavailable,
           fmt::format("stream {} was deleted: publish it again if you must", name())},
          reason);
  close_if_due(Clock::now());
}

void Stream::tell_removal(const std::string& reason) {
  const std::scoped_lock lock(mutex_);
  presence_.stopped(Event::kStreamRemoved, "", reason);
}

std::optional<Stream::Clock::time_point> Stream::abandoned_since() const {
  const std::scoped_lock lock(mutex_);
  if (publisher_ != nullptr || watched()) return {};
  return status_.frames_in > 0 ? last_activity_ : Clock::time_point::min();
}

Recipe Stream::recipe() const {
  const std::scoped_lock lock(mutex_);
  return status_.recipe;
}

StreamStatus Stream::status() const {
  const std::scoped_lock lock(mutex_);
  StreamStatus status = status_;
  const Clock::time_point now = Clock::now();
  status.live = live(now);
  status.held = held(now);
  status.producer = presence_.producer();
  if (!status.live) status.reason = presence_.sending() ? kSilence : presence_.reason();
  status.has_controls = publisher_ != nullptr && publisher_->producer_.has_controls;
  status.standby = publisher_ != nullptr && !publisher_->demand_.wanted();
  status.asleep =
      publisher_ != nullptr && publisher_->producer_.on_demand && publisher_->demand_.asleep();
  status.resident = status.held && publisher_->producer_.kind == Producer::Kind::resident;
  if (newest_)
    status.age = std::chrono::duration_cast<std::chrono::milliseconds>(now - *signal_.last_frame());
  status.frames_per_second = status.live ? frames_.per_second(now) : 0;
  status.moving = motion_.moving(now);
  status.configured = recipe_for(producers_keys_, {});
  status.counts = context_.counters->read();
  status.passthrough = status.format && passes_through(status.recipe, *status.format);
  const auto* tables = newest_ ? kept_tables(status.recipe, newest_->frame->stamp) : nullptr;
  status.quality = tables != nullptr ? tables->quality : status.recipe.settings.quality;
  for (const auto& [key, rendition] : renditions_)
    status.renditions.push_back(rendition->status(now));
  return status;
}

void Stream::accept(const std::shared_ptr<PreparedFrame>& prepared, Guesses guessed,
                    Clock::time_point now) {
  invariant(publisher_ != nullptr, "only the stream's producer publishes");
  const Producer& producer = publisher_->producer_;
  Frame& frame = *prepared->frame;

  // The mask may have changed since the producer checked this frame.
  if (const Result<> fits = fit_mask(prepared->upright); !fits)
    return count_dropped(fits.error(), now);
  const bool first = publisher_->frames_++ == 0;
  if (first) {
    producers_keys_ = producer.keys;
    apply_recipe(/*frame_follows=*/true, now);
  }
  const FrameFormat& input = prepared->input;
  if (!signal_.producing() || !newest_ || newest_->input != input) {
    log::info(
        fmt::format("stream {}: from {}, {}", name(), producer.origin, describe(input, guessed)));
  }
  frame.stamp.sequence = std::max(status_.next_sequence, producer.first_sequence);
  prepared->sharing = sharing(frame.format, now);

  status_.next_sequence = frame.stamp.sequence + 1;
  ++status_.frames_in;
  status_.format = input;
  if (input.rate_guessed && frame.stamp.period) status_.format->rate = rate_of(*frame.stamp.period);
  status_.size = {prepared->upright.width, prepared->upright.height};
  status_.guessed = guessed;
  status_.error.clear();
  status_.last_live = frame.stamp.arrival;
  presence_.frame_arrived(producer.origin);
  publisher_->failure_.reset();
  frames_.add(1, now);
  status_.still = first && producer.kind != Producer::Kind::resident;
  frame_period_ = period_of(frame.stamp, input);
  if (!first) frame_period_ = std::max<SignalState::Seconds>(frame_period_, now - last_activity_);
  last_activity_ = now;
  publisher_->demand_.frame_arrived();
  signal_.frame_arrived(now, period_of(frame.stamp, input));
  motion_.frame_arrived(prepared->scene, status_.recipe.reshaping.crop, now,
                        period_of(frame.stamp, input));
  newest_ = prepared;
  for (const auto& [key, rendition] : renditions_) rendition->offer(prepared, now);
}

PreparedFrame::Sharing Stream::sharing(const FrameFormat& format, Clock::time_point now) const {
  PreparedFrame::Sharing shared;
  int encodings = 0;
  const auto count = [&](const Recipe& recipe, Priority priority) {
    if (passes_through(recipe, format)) return;
    shared.priority = std::min(shared.priority, priority);
    shared.shrink = std::min(shared.shrink, Conversion::of(recipe, format).shrink);
    ++encodings;
  };
  if (const Producer& producer = publisher_->producer_; producer.kind == Producer::Kind::replying) {
    Recipe reply = producer.reply;
    reply.mask = status_.recipe.mask;
    count(reply, Priority::recording);
    if (reply == status_.recipe) shared.encoding = std::move(reply);
  }
  for (const auto& [key, rendition] : renditions_) {
    const std::optional<Priority> priority = rendition->priority(now);
    if (priority && !(key == renditions_.begin()->first && shared.encoding))
      count(rendition->recipe(), *priority);
  }
  // A frame that nobody wants yet may be asked for by several snapshots.
  shared.filter = encodings != 1;
  return shared;
}

void Stream::report(const Error& error, Clock::time_point now) {
  producer_stopped();
  status_.error = error.message;
  publisher_->failure_ = error;
  // A source stays, and tries again. Any other producer's fault is told when it leaves.
  if (const Producer& producer = publisher_->producer_; producer.kind == Producer::Kind::resident)
    presence_.stopped(Event::kSourceFailed, producer.origin, error.message);
  if (status_.size) return;
  card_size_ = publisher_->producer_.card_size;
  for (const auto& [key, rendition] : renditions_) {
    if (card_size_ && rendition->channel().viewers() > 0)
      rendition->expect_frames(*card_size_, now);
  }
}

void Stream::report_silence(Clock::time_point now) {
  if (publisher_ == nullptr || live(now)) return;
  const Producer& producer = publisher_->producer_;
  if (presence_.sending())
    presence_.stopped(Event::kSignalLost, producer.origin,
                      publisher_->failure_ ? publisher_->failure_->message : kSilence);
  // A pipe may be silent for good without ever failing.
  if (producer.kind != Producer::Kind::resident || publisher_->failure_ ||
      now - last_activity_ < kSilentSource)
    return;
  report({Error::Code::io,
          fmt::format("the source has sent no picture for over {} s: check what feeds it",
                      kSilentSource.count())},
         now);
  log::warn(fmt::format("stream {}: {}", name(), status_.error));
}

void Stream::count_dropped(const Error& error, Clock::time_point now) {
  ++status_.frames_in;
  context_.counters->update([](StreamCounters::Counts& counts) { ++counts.frames_dropped; });
  losses_.add(1, error.message, now);
  // While good frames come too, the count and the log tell of the bad ones.
  if (!live(now)) report(error, now);
}

void Stream::producer_stopped() {
  signal_.producer_stopped();
  for (const auto& [key, rendition] : renditions_) rendition->producer_stopped();
}

void Stream::forget_frame_locked(Clock::time_point now) {
  newest_.reset();
  signal_ = {};
  motion_ = {};
  for (const auto& [key, rendition] : renditions_) rendition->forget_frames(now);
}

void Stream::update_demand(Clock::time_point now) {
  if (publisher_ == nullptr || !publisher_->producer_.on_demand) return;
  const bool has_readers = std::ranges::any_of(
      renditions_, [](const auto& entry) { return entry.second->channel().readers() > 0; });
  if (!publisher_->demand_.update(has_readers, now)) return;
  if (publisher_->demand_.wanted()) {
    last_activity_ = now;
    signal_.producer_woken(now);
    for (const auto& [key, rendition] : renditions_) rendition->producer_woken(now);
  } else {
    signal_.producer_rests();
  }
  publisher_->producer_.on_demand();
}

void Stream::release_publisher(Clock::time_point now) {
  const Publisher& left = *std::exchange(publisher_, nullptr);
  last_activity_ = now;
  producer_stopped();
  close_if_due(now);
  if (left.frames_ > 0 || left.failure_)
    presence_.stopped(Event::kProducerLeft, left.producer_.origin,
                      left.failure_ ? left.failure_->message : "it closed the connection");
}

void Stream::dismiss(const Error& error, const std::optional<std::string>& reason) {
  producer_stopped();
  if (publisher_ == nullptr) return;
  presence_.stopped(Event::kProducerLeft, publisher_->producer_.origin,
                    reason.value_or(error.message));
  publisher_->dismissal_ = error;
  std::exchange(publisher_, nullptr)->producer_.dismiss(error);
}

void Stream::dismiss_if_silent(Clock::time_point now) {
  if (held(now)) return;
  dismiss({Error::Code::unavailable,
           fmt::format("another producer took over stream {} while this one was silent: give each "
                       "producer a name of its own",
                       name())});
}

Recipe Stream::recipe_for(const Fields& producers_keys, const Fields& change) const {
  Recipe recipe = with_change(with_change(configured_, producers_keys), change);
  recipe.mask = configured_.mask;
  return recipe;
}

void Stream::apply_recipe(bool frame_follows, Clock::time_point now) {
  status_.recipe = recipe_for(producers_keys_, change_);
  for (const auto& [key, rendition] : renditions_)
    rendition->set_stream_recipe(status_.recipe, frame_follows, now);
}

Result<std::shared_ptr<Rendition>> Stream::find_or_add_rendition(const Choice& normal,
                                                                 const Reader& reader) {
  const std::pair key(join_fields(normal.keys), normal.rung);
  const auto found = renditions_.find(key);
  const std::shared_ptr<Rendition> rendition =
      found != renditions_.end()
          ? found->second
          : Rendition::make(context_, normal.keys, normal.rung, status_.recipe, signal_, newest_);
  if (normal.approved) rendition->take_as_approved();
  const bool is_new = found == renditions_.end();
  if (const Result<> allowed = is_new ? rendition->approve() : Result<>(); !allowed)
    return allowed.error();
  if (!normal.for_admin && rendition->admin_only()) return shows_more_refusal();
  if (reader.by_link && !has_room_for_link(key.first)) {
    return Error{Error::Code::unavailable,
                 fmt::format("links have their share of {} renditions of stream {}: leave the keys "
                             "out, or have --max-renditions raised",
                             max_renditions_ / 2, name())};
  }
  if (!is_new) return rendition;

  while (reader.kind != Reader::Kind::output && !has_room_for(key.first)) {
    if (forget_idle_rendition(Clock::time_point::max())) continue;
    return Error{Error::Code::unavailable,
                 fmt::format("stream {} has its limit of {} renditions: ask for one of those, or "
                             "raise --max-renditions",
                             name(), max_renditions_)};
  }
  return renditions_.emplace(key, rendition).first->second;
}

/// Rungs and the renditions of outputs take no place of their own, so they never shut viewers out.
bool Stream::has_room_for(const std::string& change) const {
  std::set<std::string_view> changes = {change};
  for (const auto& [key, rendition] : renditions_) {
    if (key.first.empty() || rendition->priority(Clock::now()) != Priority::recording)
      changes.insert(key.first);
  }
  return changes.size() <= max_renditions_;
}

/// Links go to strangers, who must not be able to use up the renditions.
bool Stream::has_room_for_link(const std::string& change) const {
  if (change.empty()) return true;
  std::set<std::string_view> changes = {change};
  for (const auto& [key, rendition] : renditions_) {
    if (!key.first.empty() && rendition->channel().links() > 0) changes.insert(key.first);
  }
  return changes.size() <= max_renditions_ / 2;
}

bool Stream::forget_idle_rendition(Clock::time_point idle_before) {
  // The first is the stream's own, which always stays.
  const auto idle =
      std::find_if(std::next(renditions_.begin()), renditions_.end(), [&](const auto& entry) {
        const std::optional<Clock::time_point> since = entry.second->idle_since();
        return since && *since < idle_before;
      });
  if (idle == renditions_.end()) return false;
  renditions_.erase(idle);
  return true;
}

/// The frame is let go too, since a stalled viewer may hold the stream for a long time yet.
void Stream::close_if_due(Clock::time_point now) {
  if (!closing_ || publisher_ != nullptr) return;
  newest_.reset();
  for (const auto& [key, rendition] : renditions_) rendition->close(now);
}

bool Stream::superseded_locked(std::optional<Clock::time_point> their_last_frame,
                               Clock::time_point now) const {
  if (!their_last_frame) return false;
  if (!newest_) return true;
  const bool at_work = held(now) && signal_.at(now) == SignalState::State::live;
  return !at_work && *signal_.last_frame() < *their_last_frame;
}

bool Stream::held(Clock::time_point now) const {
  return publisher_ != nullptr &&
         (publisher_->producer_.kind == Producer::Kind::resident || !publisher_->demand_.wanted() ||
          now - last_activity_ <
              std::max<SignalState::Seconds>(kReplaceableAfter, 3 * frame_period_));
}

bool Stream::live(Clock::time_point now) const {
  return signal_.producing() && signal_.at(now) == SignalState::State::live;
}

bool Stream::wanted(Clock::time_point now) const {
  return std::ranges::any_of(
      renditions_, [now](const auto& entry) { return entry.second->priority(now).has_value(); });
}

bool Stream::has_resting_reader() const {
  return std::ranges::any_of(renditions_, [](const auto& entry) {
    return entry.second->channel().readers() > 0 && entry.second->recipe().idle_fps;
  });
}

bool Stream::watched() const {
  return std::ranges::any_of(renditions_,
                             [](const auto& entry) { return !entry.second->idle_since(); });
}

}  // namespace mjpegd
