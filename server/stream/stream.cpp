#include "server/stream/stream.h"

#include <utility>

#include "proto/options.h"
#include "server/log.h"

namespace mjpegd {

Stream::Publisher::Publisher(std::shared_ptr<Stream> stream, Producer producer)
    : stream_(std::move(stream)), producer_(std::move(producer)) {}

Stream::Publisher::~Publisher() {
  const std::scoped_lock lock(stream_->mutex_);
  if (frames_ > 0) {
    log::info(concat("stream ", stream_->status_.name, ": ", producer_.origin, " left after frame ",
                     frames_));
  }
  if (stream_->publisher_ != this) return;
  stream_->publisher_ = nullptr;
  stream_->status_.live = false;
  stream_->last_activity_ = Clock::now();
  if (stream_->closing_) stream_->rendition_->close();
}

Result<> Stream::Publisher::publish(const std::shared_ptr<Frame>& frame, Guesses guessed) {
  const std::scoped_lock lock(stream_->mutex_);
  StreamStatus& status = stream_->status_;
  if (stream_->publisher_ != this) {
    return Error{Error::Code::unavailable,
                 concat("another producer took over stream ", status.name,
                        " while this one was silent: give each producer a name of its own")};
  }
  if (!status.live || status.format != frame->format) {
    log::info(concat("stream ", status.name, ": from ", producer_.origin, ", ",
                     describe(frame->format, guessed)));
  }
  status.live = true;
  status.format = frame->format;
  status.guessed = guessed;
  status.error.clear();
  stream_->last_activity_ = Clock::now();
  stream_->frames_.add(1, stream_->last_activity_);
  if (frames_++ == 0) stream_->rendition_->configure(producer_.settings);

  frame->stamp.sequence = status.frames_in++;
  if (producer_.kind != Producer::Kind::replying) stream_->rendition_->offer(frame);
  return {};
}

void Stream::Publisher::share(const Packet& packet) {
  const std::scoped_lock lock(stream_->mutex_);
  if (stream_->publisher_ == this) stream_->rendition_->deliver(packet);
}

void Stream::Publisher::report(const Error& error) {
  const std::scoped_lock lock(stream_->mutex_);
  if (stream_->publisher_ != this) return;
  stream_->status_.live = false;
  stream_->status_.error = error.message;
}

Stream::Stream(std::string name, Backend& backend, std::size_t queue_limit)
    : rendition_(Rendition::make(name, backend, queue_limit)), status_{.name = std::move(name)} {}

Result<std::unique_ptr<Stream::Publisher>> Stream::claim(const std::shared_ptr<Stream>& stream,
                                                         Producer producer, Clock::time_point now) {
  const std::scoped_lock lock(stream->mutex_);
  if (const Publisher* holder = stream->publisher_;
      holder != nullptr && (holder->producer_.kind == Producer::Kind::resident ||
                            now - stream->last_activity_ < kReplaceableAfter)) {
    return Error{Error::Code::unavailable,
                 concat("stream ", stream->status_.name,
                        " already has a producer: stop that one, or choose another name")};
  }

  std::unique_ptr<Publisher> publisher(new Publisher(stream, std::move(producer)));
  stream->publisher_ = publisher.get();
  stream->status_.live = false;
  stream->last_activity_ = now;
  return publisher;
}

void Stream::close() {
  const std::scoped_lock lock(mutex_);
  closing_ = true;
  if (publisher_ == nullptr) rendition_->close();
}

std::optional<Stream::Clock::time_point> Stream::abandoned_since() const {
  const std::scoped_lock lock(mutex_);
  if (publisher_ != nullptr || rendition_->status().viewers > 0) return {};
  return status_.frames_in > 0 ? last_activity_ : Clock::time_point::min();
}

StreamStatus Stream::status() const {
  const std::scoped_lock lock(mutex_);
  StreamStatus status = status_;
  status.frames_per_second = status.live ? frames_.per_second() : 0;
  status.output = rendition_->status();
  return status;
}

}  // namespace mjpegd
