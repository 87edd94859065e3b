#include "server/stream/publisher.h"

#include <fmt/core.h>

#include <utility>

#include "server/log/log.h"
#include "server/stream/stream.h"

namespace mjpegd {

Publisher::Publisher(std::shared_ptr<Stream> stream, Producer producer)
    : stream_(std::move(stream)), producer_(std::move(producer)) {}

Publisher::~Publisher() {
  const std::scoped_lock lock(stream_->mutex_);
  try {
    if (!dismissal_) stream_->release_publisher(Stream::Clock::now());
    if (frames_ == 0) return;
    log::info(fmt::format("stream {}: {} left after frame {}", stream_->name(), producer_.origin,
                          frames_));
  } catch (const std::exception&) {  // NOLINT(bugprone-empty-catch): the hold is released first.
  }
}

Preprocessor::Steps Publisher::steps() const {
  const std::scoped_lock lock(stream_->mutex_);
  const Recipe recipe =
      frames_ > 0 ? stream_->status_.recipe : stream_->recipe_for(producer_.keys, stream_->change_);
  Preprocessor::Steps steps = Preprocessor::steps_for(recipe);
  steps.read_scene |= stream_->has_resting_reader();
  steps.compare |= stream_->watched();
  steps.remember = true;
  return steps;
}

Preprocessor::Receiver Publisher::receiver(Guesses guessed) {
  return [this, guessed](const std::shared_ptr<PreparedFrame>& frame) {
    const std::scoped_lock lock(stream_->mutex_);
    if (!dismissal_) stream_->accept(frame, guessed, Stream::Clock::now());
  };
}

void Publisher::report(const Error& error) {
  const std::scoped_lock lock(stream_->mutex_);
  if (!dismissal_) stream_->report(error, Stream::Clock::now());
}

void Publisher::drop(const Error& error) {
  const std::scoped_lock lock(stream_->mutex_);
  if (!dismissal_) stream_->count_dropped(error, Stream::Clock::now());
}

bool Publisher::wanted() const {
  const std::scoped_lock lock(stream_->mutex_);
  return stream_->wanted(Stream::Clock::now());
}

bool Publisher::may_rest() const {
  const std::scoped_lock lock(stream_->mutex_);
  return !demand_.wanted();
}

Result<> Publisher::check(const FrameFormat& format) const {
  const std::scoped_lock lock(stream_->mutex_);
  return dismissal_ ? Result<>() : stream_->fit_mask(format);
}

Result<> Publisher::still_holds_stream() const {
  const std::scoped_lock lock(stream_->mutex_);
  if (dismissal_) return *dismissal_;
  return {};
}

}  // namespace mjpegd
