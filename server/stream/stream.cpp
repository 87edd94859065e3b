#include "server/stream/stream.h"

#include <fmt/core.h>
#include <cstring>
#include <utility>

#include "server/log/log.h"

namespace mjpegd {
namespace {

/// Where a picture changes, it mostly does so in the first rows or the middle, and this ends there.
bool same_pixels(const Frame& a, const Frame& b) {
  if (a.format != b.format || a.shake != b.shake) return false;
  const std::size_t middle = a.bytes.size() / 3;
  return std::memcmp(&a.bytes[middle], &b.bytes[middle], a.bytes.size() - middle) == 0 &&
         std::memcmp(a.bytes.data(), b.bytes.data(), middle) == 0;
}

}  // namespace

std::size_t StreamStatus::viewers() const {
  std::size_t total = 0;
  for (const RenditionStatus& rendition : renditions) total += rendition.viewers;
  return total;
}

Stream::Publisher::Publisher(std::shared_ptr<Stream> stream, Producer producer)
    : stream_(std::move(stream)), producer_(std::move(producer)) {}

// NOLINTNEXTLINE(bugprone-exception-escape): only if there is no memory for a line of the log.
Stream::Publisher::~Publisher() {
  const std::scoped_lock lock(stream_->mutex_);
  if (frames_ > 0) {
    log::info(fmt::format("stream {}: {} left after frame {}", stream_->status_.name,
                          producer_.origin, frames_));
  }
  if (dismissal_) return;
  if (unshared_ > 0 && stream_->frame_)
    stream_->renditions_.at("")->offer(stream_->frame_, stream_->picture_, false);
  stream_->publisher_ = nullptr;
  stream_->status_.live = false;
  stream_->last_activity_ = Clock::now();
  if (stream_->closing_) stream_->close_renditions();
}

Result<> Stream::Publisher::publish(const std::shared_ptr<Frame>& frame, Guesses guessed) {
  Stream& stream = *stream_;
  std::unique_lock lock(stream.mutex_);
  std::shared_ptr<const Frame> previous = stream.watched() ? stream.frame_ : nullptr;
  const Filters filters =
      (frames_ > 0 ? stream.status_.recipe : with_change(producer_.recipe, stream.change_))
          .settings.filters;
  lock.unlock();
  stabilizer_.track(*frame, filters, *stream.setup_.engine.backend);
  const bool unchanged = previous && same_pixels(*previous, *frame);
  lock.lock();
  if (dismissal_) return *dismissal_;

  StreamStatus& status = stream.status_;
  if (!status.live || status.format != frame->format) {
    log::info(fmt::format("stream {}: from {}, {}", status.name, producer_.origin,
                          describe(frame->format, guessed)));
  }
  status.live = true;
  status.format = frame->format;
  status.guessed = guessed;
  status.error.clear();
  stream.last_frame_ = stream.last_activity_ = Clock::now();
  stream.frames_.add(1, stream.last_frame_);
  if (frames_++ == 0) {
    stream.producers_recipe_ = producer_.recipe;
    stream.reconfigure(/*frame_follows=*/true);
  }

  ++status.frames_in;
  status.size = {frame->format.width, frame->format.height};
  frame->stamp.sequence = std::max(status.next_sequence, producer_.first_sequence);
  status.next_sequence = frame->stamp.sequence + 1;
  if (!unchanged || previous != stream.frame_) ++stream.picture_;
  stream.frame_ = frame;
  unshared_ = sharing() ? unshared_ + 1 : 0;
  for (const auto& [key, rendition] : stream.renditions_)
    rendition->offer(frame, stream.picture_, key.empty() && sharing());
  previous.reset();
  stream.setup_.filter->tidy();
  return {};
}

bool Stream::Publisher::sharing() const {
  return !dismissal_ && producer_.kind == Producer::Kind::replying &&
         producer_.recipe == stream_->status_.recipe;
}

void Stream::Publisher::share(const Packet& packet) {
  const std::scoped_lock lock(stream_->mutex_);
  if (unshared_ == 0) return;
  --unshared_;
  if (sharing() && stream_->frame_) stream_->renditions_.at("")->deliver(packet);
}

void Stream::Publisher::report(const Error& error) {
  const std::scoped_lock lock(stream_->mutex_);
  if (dismissal_) return;
  stream_->status_.live = false;
  stream_->status_.error = error.message;
}

Stream::Stream(std::string name, Engine& engine, StreamLimits limits, const Recipe& recipe)
    : setup_{name, engine, limits.queue, std::make_shared<Tally>()},
      max_renditions_(limits.max_renditions),
      producers_recipe_(recipe),
      renditions_{{"", Rendition::make(setup_, {})}},
      status_{.name = std::move(name)} {
  reconfigure();
}

Result<std::unique_ptr<Stream::Publisher>> Stream::claim(const std::shared_ptr<Stream>& stream,
                                                         Producer producer, Clock::time_point now) {
  const std::scoped_lock lock(stream->mutex_);
  if (stream->held(now)) return taken(stream->name());
  stream->dismiss_if_silent(now);
  std::unique_ptr<Publisher> publisher(new Publisher(stream, std::move(producer)));
  stream->publisher_ = publisher.get();
  stream->last_activity_ = now;
  return publisher;
}

Error Stream::taken(const std::string& name) {
  return {
      Error::Code::unavailable,
      fmt::format("stream {} already has a producer: stop that one, or choose another name", name)};
}

Result<Stream::Subscription> Stream::subscribe(const Fields& keys,
                                               Rendition::Subscriber subscriber) {
  const Result<Fields> change = normalize_change(keys);
  if (!change) return change.error();
  for (const Field& field : *change) {
    if (find_option(field.key)->of_stream)
      return Error{Error::Code::bad_option,
                   fmt::format("{} belongs to the stream: have its producer give it, or PATCH it",
                               field.key)};
  }
  const std::scoped_lock lock(mutex_);
  const std::string key = join_fields(*change);
  if (!renditions_.contains(key)) {
    const std::shared_ptr<Rendition> rendition = Rendition::make(setup_, *change);
    rendition->configure(status_.recipe);
    if (subscriber.pinned) rendition->pin();
    if (frame_) {
      if (const Result<> allowed = rendition->vet(frame_->format); !allowed) return allowed.error();
      rendition->offer(frame_, picture_, /*promised=*/false);
    }
    if (renditions_.size() >= max_renditions_ && !forget_idle_rendition(Clock::time_point::max())) {
      return Error{Error::Code::unavailable,
                   fmt::format("stream {} has its limit of {} renditions: ask for one of those, or "
                               "raise --max-renditions",
                               status_.name, max_renditions_)};
    }
    if (closing_ && publisher_ == nullptr) rendition->close();
    renditions_.emplace(key, rendition);
  }
  const std::shared_ptr<Rendition>& rendition = renditions_.at(key);
  if (subscriber.pinned) rendition->pin();
  if (status_.size && !subscriber.output) rendition->expect(*status_.size);
  return std::make_unique<Rendition::Subscription>(rendition, std::move(subscriber));
}

Result<> Stream::change(const Fields& keys) {
  const Result<Fields> change = normalize_change(keys);
  if (!change) return change.error();
  const std::scoped_lock lock(mutex_);
  // A new codec leaves earlier changes to the old one's keys behind.
  const Fields shown = show_options(with_change(status_.recipe, *change));
  Fields all = change_;
  std::erase_if(all, [&](const Field& field) {
    return field.value != "off" && std::ranges::count(shown, field) == 0;
  });
  all.insert(all.end(), change->begin(), change->end());
  all = *normalize_change(all);
  const Recipe recipe = with_change(producers_recipe_, all);
  if (Result<> sound =
          frame_ ? check_recipe(recipe, frame_->format) : check_settings(recipe.settings);
      !sound)
    return sound;
  if (frame_) {
    const auto plan = plan_reshape(recipe.reshaping, frame_->format);
    if (!plan) return plan.error();
    const FrameFormat output = {frame_->format.pixels, plan->output.width, plan->output.height};
    if (Result<> allowed = setup_.engine.limits.check(output, *lay_out(output)); !allowed)
      return allowed;
  }
  change_ = std::move(all);
  reconfigure();
  log::info(fmt::format("stream {}: changed to{}", status_.name,
                        join_fields(show_options(status_.recipe))));
  return {};
}

bool Stream::yield_to(Clock::time_point their_last_frame) {
  const std::scoped_lock lock(mutex_);
  if (!frame_) return true;
  const Clock::time_point now = Clock::now();
  if (last_frame_ >= their_last_frame || (held(now) && has_signal(now))) return false;
  dismiss_if_silent(now);
  status_.live = false;
  frame_.reset();
  for (const auto& [key, rendition] : renditions_) rendition->await_relay();
  return true;
}

void Stream::expect(Size size) {
  const std::scoped_lock lock(mutex_);
  if (!frame_) status_.size = size;
}

void Stream::dismiss_duplicate_producer() {
  const std::scoped_lock lock(mutex_);
  if (status_.live && publisher_ != nullptr &&
      publisher_->producer_.kind != Producer::Kind::resident)
    dismiss(taken(name()));
}

std::vector<std::shared_ptr<Rendition>> Stream::viewed_renditions() const {
  const std::scoped_lock lock(mutex_);
  std::vector<std::shared_ptr<Rendition>> viewed;
  for (const auto& [key, rendition] : renditions_) {
    if (rendition->status().viewers > 0) viewed.push_back(rendition);
  }
  return viewed;
}

void Stream::tick(Clock::time_point now) {
  const std::scoped_lock lock(mutex_);
  while (forget_idle_rendition(now - kKeepIdleRendition)) {
  }
  for (const auto& [key, rendition] : renditions_) rendition->tick(has_signal(now));
  setup_.filter->tidy();
}

void Stream::close() {
  const std::scoped_lock lock(mutex_);
  closing_ = true;
  if (publisher_ == nullptr) close_renditions();
}

void Stream::end(const Error& reason) {
  const std::scoped_lock lock(mutex_);
  closing_ = true;
  dismiss(reason);
  close_renditions();
}

std::optional<Stream::Clock::time_point> Stream::abandoned_since() const {
  const std::scoped_lock lock(mutex_);
  if (publisher_ != nullptr || watched()) return {};
  return status_.frames_in > 0 ? last_activity_ : Clock::time_point::min();
}

StreamStatus Stream::status() const {
  const std::scoped_lock lock(mutex_);
  StreamStatus status = status_;
  const Clock::time_point now = Clock::now();
  status.live = status.live && has_signal(now);
  status.held = held(now);
  status.resident = status.held && publisher_->producer_.kind == Producer::Kind::resident;
  if (frame_) status.age = std::chrono::duration_cast<std::chrono::milliseconds>(now - last_frame_);
  status.frames_per_second = status.live ? frames_.per_second() : 0;
  status.counts = setup_.tally->read();
  for (const auto& [key, rendition] : renditions_) status.renditions.push_back(rendition->status());
  return status;
}

void Stream::reconfigure(bool frame_follows) {
  status_.recipe = with_change(producers_recipe_, change_);
  for (const auto& [key, rendition] : renditions_)
    rendition->configure(status_.recipe, frame_follows);
}

void Stream::dismiss(const Error& reason) {
  status_.live = false;
  if (publisher_ == nullptr) return;
  publisher_->dismissal_ = reason;
  std::exchange(publisher_, nullptr)->producer_.dismiss(reason);
}

void Stream::dismiss_if_silent(Clock::time_point now) {
  if (held(now)) return;
  dismiss(
      {Error::Code::unavailable, fmt::format("another producer took over stream {} while this one "
                                             "was silent: give each producer a name of its own",
                                             name())});
}

void Stream::close_renditions() {
  for (const auto& [key, rendition] : renditions_) rendition->close();
}

bool Stream::forget_idle_rendition(Clock::time_point idle_before) {
  const auto idle =
      std::find_if(std::next(renditions_.begin()), renditions_.end(), [&](const auto& entry) {
        const std::optional<Clock::time_point> since = entry.second->idle_since();
        return since && *since < idle_before;
      });
  if (idle == renditions_.end()) return false;
  renditions_.erase(idle);
  return true;
}

bool Stream::held(Clock::time_point now) const {
  return publisher_ != nullptr && (publisher_->producer_.kind == Producer::Kind::resident ||
                                   now - last_activity_ < kReplaceableAfter);
}

bool Stream::watched() const {
  return std::ranges::any_of(renditions_,
                             [](const auto& entry) { return !entry.second->idle_since(); });
}

bool Stream::has_signal(Clock::time_point now) const {
  if (!frame_) return false;
  if (!status_.live) return now - last_frame_ < kLostAfterLeaving;
  return now - last_frame_ < kLostAfterSilence ||
         now - last_frame_ < 3 * period_of(frame_->format.rate);
}

}  // namespace mjpegd
