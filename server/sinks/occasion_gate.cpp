#include "server/sinks/occasion_gate.h"

#include <algorithm>
#include <utility>

namespace mjpegd {

void OccasionGate::limit_bytes(std::size_t bytes) {
  const std::scoped_lock lock(mutex_);
  most_bytes_ = bytes;
}

void OccasionGate::open(Time at, Time until, const std::string& label) {
  const std::scoped_lock lock(mutex_);
  if (!occasions_.empty()) {
    Occasion& last = occasions_.back();
    const bool goes_on = at <= last.until && (label.empty() || label == last.label);
    if (goes_on || occasions_.size() >= kMostOccasions) {
      last.until = std::max(last.until, until);
      return;
    }
    last.until = std::min(last.until, at);
  }
  occasions_.push_back({at - before_, until, label});
}

void OccasionGate::close(Time at) {
  const std::scoped_lock lock(mutex_);
  if (!occasions_.empty()) occasions_.back().until = std::min(occasions_.back().until, at);
}

void OccasionGate::take_over(const OccasionGate& earlier, Time now) {
  std::unique_lock lock(earlier.mutex_);
  if (earlier.occasions_.empty() || earlier.occasions_.back().until <= now) return;
  const Occasion present = earlier.occasions_.back();
  lock.unlock();
  open(now, present.until, present.label);
}

void OccasionGate::add(Message message) {
  const std::scoped_lock lock(mutex_);
  const Packet& packet = *message.packet;
  if (occasions_.empty()) {
    // If the clock has been set back, the packets that are held would never grow old.
    while (!held_.empty() && held_.front().arrival() > packet.stamp.arrival) take_oldest();
    forget_older_than(packet.stamp.arrival - before_);
  }
  // A frame that is repeated shares the memory of the one before. The newest is charged for it.
  if (packet.buffer && !held_.empty() && held_.back().message.packet->buffer == packet.buffer)
    bytes_ -= std::exchange(held_.back().bytes, 0);
  const std::size_t bytes =
      std::max(packet.bytes.size(), packet.buffer ? packet.buffer->charged() : 0);
  held_.push_back({std::move(message), bytes});
  bytes_ += bytes;

  while (held_.size() > 1 && is_full()) {
    const Time arrival = take_oldest().packet->stamp.arrival;
    lost_ += std::ranges::any_of(occasions_, [arrival](const Occasion& one) {
      return arrival >= one.from && arrival <= one.until;
    });
    cramped_ = true;
  }
}

OccasionGate::Step OccasionGate::next(Time now) {
  const std::scoped_lock lock(mutex_);
  Step step;
  for (; !occasions_.empty(); occasions_.pop_front()) {
    Occasion& occasion = occasions_.front();
    if (!occasion.begun) forget_older_than(occasion.from);
    if (held_.empty() && now < occasion.until + kTimeToEncode) return step;
    if (!held_.empty() && held_.front().arrival() <= occasion.until) {
      if (!std::exchange(occasion.begun, true)) step.label = occasion.label;
      step.message = take_oldest();
      return step;
    }
    step.ends_file |= occasion.begun;
  }
  forget_older_than(now - before_ - kTimeToEncode);
  return step;
}

std::optional<OccasionGate::Time> OccasionGate::due() const {
  const std::scoped_lock lock(mutex_);
  if (occasions_.empty()) return {};
  return occasions_.front().until + kTimeToEncode;
}

OccasionGate::Status OccasionGate::status() const {
  const std::scoped_lock lock(mutex_);
  const Duration held =
      held_.empty() ? Duration() : held_.back().arrival() - held_.front().arrival();
  return {occasions_.empty(), held, lost_, cramped_};
}

Message OccasionGate::take_oldest() {
  Held oldest = std::move(held_.front());
  held_.pop_front();
  bytes_ -= oldest.bytes;
  return std::move(oldest.message);
}

void OccasionGate::forget_older_than(Time time) {
  while (!held_.empty() && held_.front().arrival() < time) take_oldest();
}

/// While memory is short, it keeps as little as a channel does for an output that is behind.
bool OccasionGate::is_full() const {
  if (held_.size() > kMostPackets || bytes_ > most_bytes_) return true;
  return held_.back().arrival() - held_.front().arrival() > Channel::kLongestBacklogWhenShort &&
         budget_ && !budget_->has_room(0, Priority::stream);
}

}  // namespace mjpegd
