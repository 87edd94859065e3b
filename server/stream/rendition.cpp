#include "server/stream/rendition.h"

#include <utility>

#include "server/log.h"

namespace mjpegd {

Rendition::Subscription::Subscription(std::shared_ptr<Rendition> rendition, Wake wake)
    : rendition_(std::move(rendition)) {
  const std::scoped_lock lock(rendition_->mutex_);
  entry_ = rendition_->subscribers_.insert(rendition_->subscribers_.end(), std::move(wake));
  if (rendition_->unencoded_) rendition_->encode(std::exchange(rendition_->unencoded_, nullptr));
}

Rendition::Subscription::~Subscription() {
  const std::scoped_lock lock(rendition_->mutex_);
  rendition_->subscribers_.erase(entry_);
}

std::optional<Result<Packet>> Rendition::Subscription::take() {
  const std::scoped_lock lock(rendition_->mutex_);
  if (std::exchange(taken_version_, rendition_->version_) == rendition_->version_) return {};
  return rendition_->newest_;
}

bool Rendition::Subscription::ended() const {
  const std::scoped_lock lock(rendition_->mutex_);
  return rendition_->closed_ && rendition_->pipeline_->empty() &&
         taken_version_ == rendition_->version_;
}

std::shared_ptr<Rendition> Rendition::make(std::string name, Backend& backend,
                                           std::size_t queue_limit) {
  std::shared_ptr<Rendition> rendition(new Rendition(std::move(name)));
  rendition->pipeline_.emplace(backend, queue_limit, [weak = std::weak_ptr(rendition)] {
    if (const auto alive = weak.lock()) alive->collect();
  });
  return rendition;
}

void Rendition::configure(const Settings& settings) {
  const std::scoped_lock lock(mutex_);
  status_.settings = settings;
}

void Rendition::offer(std::shared_ptr<const Frame> frame) {
  const std::scoped_lock lock(mutex_);
  if (subscribers_.empty()) {
    fresh_sequence_ = frame->stamp.sequence;
    newest_.reset();
    unencoded_ = std::move(frame);
  } else {
    encode(std::move(frame));
  }
}

void Rendition::deliver(const Packet& packet) {
  const std::scoped_lock lock(mutex_);
  unencoded_.reset();
  accept(packet);
  wake_all();
}

void Rendition::close() {
  const std::scoped_lock lock(mutex_);
  closed_ = true;
  wake_all();
}

RenditionStatus Rendition::status() const {
  const std::scoped_lock lock(mutex_);
  RenditionStatus status = status_;
  status.viewers = subscribers_.size();
  status.frames_per_second = frames_.per_second();
  status.bits_per_second = 8 * bytes_.per_second();
  return status;
}

void Rendition::collect() {
  const std::scoped_lock lock(mutex_);
  while (const std::optional<Result<Packet>> outcome = pipeline_->try_pop()) {
    *outcome ? accept(**outcome) : reject(outcome->error());
  }
  wake_all();
}

void Rendition::encode(std::shared_ptr<const Frame> frame) {
  if (pipeline_->push(std::move(frame), status_.settings) == Pipeline::Pushed::dropped_oldest) {
    ++status_.frames_dropped;
  }
}

void Rendition::accept(const Packet& packet) {
  const std::chrono::duration<double, std::milli> delay =
      std::chrono::system_clock::now() - packet.stamp.arrival;
  // A frame that was kept for a first subscriber was not slow: it was not wanted.
  if (packet.stamp.sequence > fresh_sequence_) {
    status_.delay_ms += (delay.count() - status_.delay_ms) / (status_.delay_ms == 0 ? 1 : 8);
  }
  ++status_.frames_encoded;
  status_.error.clear();
  frames_.add(1);
  bytes_.add(static_cast<double>(packet.bytes.size()));
  if (packet.stamp.sequence < fresh_sequence_) return;
  fresh_sequence_ = packet.stamp.sequence;
  newest_ = packet;
  ++version_;
}

void Rendition::reject(const Error& error) {
  if (status_.error.empty()) log::warn(concat("stream ", name_, ": ", error.message));
  status_.error = error.message;
  ++status_.frames_dropped;
  newest_ = error;
  ++version_;
}

void Rendition::wake_all() const {
  for (const Wake& wake : subscribers_) wake();
}

}  // namespace mjpegd
