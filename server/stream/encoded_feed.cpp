#include "server/stream/encoded_feed.h"

#include <utility>

namespace mjpegd {

EncodedFeed::EncodedFeed(StreamContext& context, std::function<void()> on_ready)
    : counters_(context.counters),
      losses_(context.name),
      encoder_(context.engine, {.clock = {context.name},
                                .queue_limit = context.queue_limit,
                                .repeats = true,
                                .on_ready = std::move(on_ready)}) {}

EncodedFeed::~EncodedFeed() { count_dropped(new_frames_in_flight_); }

void EncodedFeed::set_newest(std::shared_ptr<PreparedFrame> frame, Clock::time_point now) {
  newest_ = std::move(frame);
  arrived_ = now;
  pending_ = Pending::first_time;
}

void EncodedFeed::expire() {
  ++generation_;
  gate_.forget_scene();
  encoder_.forget_last_packet();
}

void EncodedFeed::encode_again() {
  if (pending_ == Pending::no) pending_ = Pending::again;
}

void EncodedFeed::refuse_newest() {
  if (std::exchange(pending_, Pending::no) == Pending::first_time) count_dropped(1);
}

void EncodedFeed::encode(const std::shared_ptr<const Plan>& plan, Priority priority,
                         Occasion occasion, Clock::time_point now) {
  // A second encoding waits for an empty encoder, so that it can't push a new frame out.
  if (pending_ == Pending::no || (pending_ == Pending::again && busy())) return;
  if (pending_ == Pending::again || occasion == Occasion::request) {
    gate_ = FrameGate();
  } else if (occasion == Occasion::routine &&
             now - arrived_ <= 2 * period_of(newest_->frame->stamp, newest_->input)) {
    return;  // A frame that was held back is sent late only if no fresher one is on its way.
  }
  const FrameGate::Verdict verdict = gate_.judge(now.time_since_epoch(), *newest_, plan->recipe);
  if (!FrameGate::admits(verdict)) return;
  const Tag tag = {generation_,
                   pending_ == Pending::first_time,
                   priority == Priority::recording,
                   occasion == Occasion::arrival,
                   verdict == FrameGate::Verdict::refresh,
                   plan};
  encoder_.push({newest_, plan, priority}, tag);
  pending_ = Pending::no;
  if (tag.first_time) ++new_frames_in_flight_;
}

std::optional<Message> EncodedFeed::try_pop(Clock::time_point now) {
  losses_.flush(now);
  while (std::optional<Encoder::Outcome> outcome = encoder_.try_pop()) {
    const auto tag = std::any_cast<Tag>(outcome->tag);
    if (tag.first_time) --new_frames_in_flight_;
    count(*outcome, tag);
    const bool dropped = outcome->kind == Encoder::Outcome::Kind::dropped;
    // A viewer's rendition skips frames under load by design, but must not fail in silence.
    if (!outcome->packet && tag.first_time && (tag.recorded || !dropped))
      losses_.add(1, outcome->packet.error().message, now);
    const bool encoded = static_cast<bool>(outcome->packet);
    if (encoded) outcome->packet->stamp.idle = tag.idle;
    if (!encoded) gate_.forget_scene();  // What it showed is still news.
    const bool current = tag.generation == generation_ && !dropped;
    const Message::Audience audience = {
        .viewers = current && encoded, .snapshots = current, .outputs = tag.first_time && encoded};
    if (audience != Message::Audience{})
      return std::make_optional<Message>(std::move(outcome->packet), audience, outcome->settings,
                                         tag.plan);
  }
  return {};
}

void EncodedFeed::count(const Encoder::Outcome& outcome, const Tag& tag) {
  if (!outcome.packet) return count_dropped(tag.first_time ? 1 : 0);
  const std::chrono::duration<double> delay =
      std::chrono::system_clock::now() - outcome.packet->stamp.arrival;
  counters_.update([&](StreamCounters::Counts& counts) {
    if (outcome.kind == Encoder::Outcome::Kind::passed) {
      if (tag.first_time) ++counts.frames_passed;
      return;
    }
    if (outcome.kind == Encoder::Outcome::Kind::repeated) {
      ++counts.frames_repeated;
      return;
    }
    ++counts.frames_encoded;
    counts.bytes_encoded += outcome.packet->bytes.size();
    if (tag.timed) counts.add_delay(std::max(delay.count(), 0.0));
  });
}

void EncodedFeed::count_dropped(std::uint64_t frames) {
  counters_.update([frames](StreamCounters::Counts& counts) { counts.frames_dropped += frames; });
}

}  // namespace mjpegd
