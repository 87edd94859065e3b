#include "server/stream/producer_slot.h"

#include <algorithm>
#include <utility>

#include "encoder/base/invariant.h"
#include "server/log/errors.h"

namespace mjpegd {
namespace {

constexpr const char* kSilence = "it is still connected, but its frames have stopped";

}  // namespace

Error ProducerSlot::taken(const std::string& stream) {
  return errors::unavailable(
      "stream {} already has a producer: stop that one, or choose another name", stream);
}

Result<std::shared_ptr<ProducerSlot::Tenancy>> ProducerSlot::claim(Producer producer,
                                                                   Clock::time_point now) {
  if (held(now)) return taken(stream_);
  dismiss_if_silent(now);
  tenant_.reset(new Tenancy{std::move(producer)});
  frame_period_ = {};
  last_activity_ = now;
  return tenant_;
}

void ProducerSlot::frame_arrived(SignalState::Seconds period, Clock::time_point now) {
  invariant(tenant_ != nullptr, "only the stream's producer publishes");
  frame_period_ = period;
  if (tenant_->frames++ > 0)
    frame_period_ = std::max<SignalState::Seconds>(period, now - last_activity_);
  last_activity_ = now;
  tenant_->failure.reset();
  tenant_->demand.frame_arrived();
  signal_.frame_arrived(now, period);
  error_.clear();
  if (reason_.empty()) return;
  reason_.clear();
  origin_ = tenant_->producer.origin;
  events_.add({Event::kProducerCame, stream_, "frames are coming", origin_});
}

void ProducerSlot::fail(const Error& error) {
  signal_.producer_stopped();
  error_ = error.message;
  tenant_->failure = error;
  // A source stays, and tries again. Any other producer's fault is told when it leaves.
  if (tenant_->producer.resident)
    tell_stop(Event::kSourceFailed, tenant_->producer.origin, error.message);
}

void ProducerSlot::leave(Clock::time_point now) {
  const std::shared_ptr<Tenancy> left = std::exchange(tenant_, nullptr);
  last_activity_ = now;
  signal_.producer_stopped();
  // By these words the dashboard tells a still from an outage.
  const bool still = left->frames == 1 && !left->producer.resident;
  const char* reason =
      still ? "it closed the connection after one picture" : "it closed the connection";
  if (left->frames > 0 || left->failure)
    tell_stop(Event::kProducerLeft, left->producer.origin,
              left->failure ? left->failure->message : reason);
}

void ProducerSlot::dismiss(const Error& error, const std::optional<std::string>& reason) {
  if (!tenant_) return;
  signal_.producer_stopped();
  tell_stop(Event::kProducerLeft, tenant_->producer.origin, reason.value_or(error.message));
  tenant_->dismissal = error;
  tenant_->dismissed = true;
  std::exchange(tenant_, nullptr)->producer.dismiss(error);
}

void ProducerSlot::dismiss_if_silent(Clock::time_point now) {
  if (held(now)) return;
  dismiss(
      errors::unavailable("another producer took over stream {} while this one was silent: give "
                          "each producer a name of its own",
                          stream_));
}

void ProducerSlot::update_demand(bool has_readers, Clock::time_point now) {
  if (!tenant_ || !tenant_->producer.on_demand || !tenant_->demand.update(has_readers, now)) return;
  tenant_->in_standby = !tenant_->demand.wanted();
  if (!tenant_->in_standby) last_activity_ = now;
  signal_.set_standby(tenant_->in_standby, now);
  tenant_->producer.on_demand();
}

Result<> ProducerSlot::check_silence(Clock::time_point now) {
  if (!tenant_ || signal_.live(now)) return {};
  if (reason_.empty())
    tell_stop(Event::kSignalLost, tenant_->producer.origin,
              tenant_->failure ? tenant_->failure->message : kSilence);
  // A pipe may be silent for good without ever failing.
  if (!tenant_->producer.resident || tenant_->failure || now - last_activity_ < kSilentSource)
    return {};
  return errors::io("the source has sent no picture for over {} s: check what feeds it",
                    kSilentSource.count());
}

bool ProducerSlot::held(Clock::time_point now) const {
  return tenant_ && (tenant_->producer.resident || tenant_->in_standby ||
                     now - last_activity_ <
                         std::max<SignalState::Seconds>(kReplaceableAfter, 3 * frame_period_));
}

void ProducerSlot::describe(StreamStatus& status, Clock::time_point now) const {
  status.live = signal_.live(now);
  status.held = held(now);
  status.producer = origin_;
  status.error = error_;
  if (!status.live) status.reason = reason_.empty() ? kSilence : reason_;
  if (!tenant_) return;
  status.resident = tenant_->producer.resident;
  status.has_controls = tenant_->producer.has_controls;
  status.standby = tenant_->in_standby;
  status.waking = tenant_->producer.on_demand && tenant_->demand.waking();
}

/// A source that fails again and again in the same way makes one event.
void ProducerSlot::tell_stop(std::string_view event, const std::string& origin,
                             const std::string& reason) {
  if (reason == reason_ && origin == origin_) return;
  origin_ = origin;
  reason_ = reason;
  events_.add({event, stream_, reason, origin});
}

}  // namespace mjpegd
