#include "server/service/round_trip.h"

#include "server/log/errors.h"

namespace mjpegd {

Result<> RoundTrip::check(const Recipe& recipe) {
  if (!recipe.fps && !recipe.idle_fps) return {};
  return errors::bad_option(
      "{0} would leave frames out, and here every frame comes back: give {0}=off",
      recipe.fps ? "fps" : "idle_fps");
}

/// Counts one run, however it ends.
class RoundTrip::Tally : NoCopy {
 public:
  Tally(ReplyCounters& counters, const Intake& intake) : counters_(counters), intake_(intake) {
    ++counters_.open;
  }

  ~Tally() {
    count_frames();
    counters_.frames_dropped += counted_ - answered_;
    --counters_.open;
  }

  /// Brings the count of frames that came in up to date.
  void count_frames() {
    counters_.frames_in += intake_.frames() - std::exchange(counted_, intake_.frames());
  }

  void count_answer(const Packet& packet) {
    ++answered_;
    ++counters_.frames_encoded;
    counters_.bytes_encoded += packet.bytes.size();
  }

 private:
  ReplyCounters& counters_;
  const Intake& intake_;
  std::uint64_t counted_ = 0;
  std::uint64_t answered_ = 0;
};

RoundTrip::RoundTrip(Connection& connection, const Service& service, std::string name)
    : service_(service),
      name_(std::move(name)),
      duplex_(connection),
      room_(connection.executor()) {}

Task<Result<>> RoundTrip::run(const Setup& setup, Send send) {
  if (pipeline_) {
    pipeline_->restart(setup.recipe);
  } else {
    pipeline_.emplace(service_.hub.engine(), setup.recipe,
                      Pipeline::Setup{.clock = {name_}, .on_ready = duplex_.writer().notifier()});
  }
  Intake intake(*pipeline_, setup.publisher);
  Tally tally(service_.replies, intake);
  std::function<bool()> goes_on = [this, &tally] {
    tally.count_frames();
    return !duplex_.writer_ended();
  };
  Result<> outcome =
      co_await duplex_.run(receive_frames(setup.input, intake, room_, std::move(goes_on)),
                           send_packets(std::move(send), tally), &room_);
  // The stream must get the frames that were read, even if their reply has failed.
  while (intake.preparing()) co_await duplex_.writer().wait();
  if (!outcome || !pipeline_->reusable()) pipeline_.reset();
  if (outcome) co_return outcome;
  ++service_.replies.failed;
  if (setup.publisher != nullptr) setup.publisher->report(outcome.error());
  co_return outcome;
}

Task<Result<>> RoundTrip::send_packets(Send send, Tally& tally) {
  while (!duplex_.read_outcome() || !pipeline_->empty()) {
    const std::optional<Encoder::Outcome> outcome = pipeline_->try_pop();
    if (!outcome) {
      co_await duplex_.writer().wait();
      continue;
    }
    if (!outcome->packet) co_return outcome->packet.error();
    room_.notify();
    tally.count_answer(*outcome->packet);
    CO_TRY(co_await send(*outcome->packet));
  }
  co_return *duplex_.read_outcome();
}

}  // namespace mjpegd
