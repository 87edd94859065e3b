#include "server/service/round_trip.h"

#include "server/log/errors.h"

namespace mjpegd {

Result<> RoundTrip::check(const Recipe& recipe) {
  if (!recipe.fps && !recipe.idle_fps) return {};
  return errors::bad_option(
      "{0} would leave frames out, and here every frame comes back: give {0}=off",
      recipe.fps ? "fps" : "idle_fps");
}

RoundTrip::RoundTrip(Connection& connection, Setup setup)
    : setup_(std::move(setup)),
      counters_(setup_.service.replies),
      duplex_(connection),
      room_(connection.executor()),
      pipeline_(setup_.service.hub.engine(), setup_.recipe,
                {.clock = {setup_.name}, .on_ready = duplex_.writer().notifier()}) {
  ++counters_.open;
}

RoundTrip::~RoundTrip() {
  count_frames();
  counters_.frames_dropped += counted_ - answered_;
  --counters_.open;
}

Task<Result<>> RoundTrip::run(Send send) {
  std::function<bool()> goes_on = [this] {
    count_frames();
    return !duplex_.writer_ended();
  };
  Result<> outcome =
      co_await duplex_.run(receive_frames(setup_.input, intake_, room_, std::move(goes_on)),
                           send_packets(std::move(send)), &room_);
  // The stream must get the frames that were read, even if their reply has failed.
  while (intake_.preparing()) co_await duplex_.writer().wait();
  if (outcome) co_return outcome;
  ++counters_.failed;
  if (setup_.publisher != nullptr) setup_.publisher->report(outcome.error());
  co_return outcome;
}

void RoundTrip::count_frames() {
  counters_.frames_in += intake_.frames() - std::exchange(counted_, intake_.frames());
}

Task<Result<>> RoundTrip::send_packets(Send send) {
  while (!duplex_.read_outcome() || !pipeline_.empty()) {
    const std::optional<Encoder::Outcome> outcome = pipeline_.try_pop();
    if (!outcome) {
      co_await duplex_.writer().wait();
      continue;
    }
    if (!outcome->packet) co_return outcome->packet.error();
    room_.notify();
    ++answered_;
    ++counters_.frames_encoded;
    counters_.bytes_encoded += outcome->packet->bytes.size();
    CO_TRY(co_await send(*outcome->packet));
  }
  co_return *duplex_.read_outcome();
}

}  // namespace mjpegd
