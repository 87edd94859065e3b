#include "server/service/round_trip.h"

#include <fmt/core.h>

namespace mjpegd {

Result<> RoundTrip::check(const Recipe& recipe) {
  if (!recipe.fps && !recipe.idle_fps) return {};
  return Error{
      Error::Code::bad_option,
      fmt::format("{0} would leave frames out, and here every frame comes back: give {0}=off",
                  recipe.fps ? "fps" : "idle_fps")};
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
  counters_.frames_dropped += unanswered_;
  --counters_.open;
}

Task<Result<>> RoundTrip::run(Send send) {
  Result<> outcome = co_await duplex_.run(receive_frames(), send_packets(std::move(send)), &room_);
  // The stream must get the frames that were read, even if their reply has failed.
  while (pipeline_.preprocessing()) co_await duplex_.writer().wait();
  if (outcome) co_return outcome;
  ++counters_.failed;
  if (setup_.publisher != nullptr) setup_.publisher->report(outcome.error());
  co_return outcome;
}

Task<Result<>> RoundTrip::receive_frames() {
  Publisher* const publisher = setup_.publisher;
  while (!duplex_.writer_ended()) {
    if (pipeline_.full()) {
      co_await room_.wait();
      continue;
    }
    Result<std::shared_ptr<Frame>> frame = co_await setup_.input.next();
    if (!frame) co_return frame.error();
    if (!*frame) break;
    if (publisher == nullptr) {
      pipeline_.push(std::move(*frame));
    } else {
      Result<> allowed = publisher->still_holds_stream();
      if (allowed) allowed = publisher->check((*frame)->format);
      if (!allowed) co_return allowed;
      pipeline_.push(std::move(*frame), publisher->steps(),
                     publisher->receiver(setup_.input.reader().guessed()));
    }
    ++counters_.frames_in;
    ++unanswered_;
  }
  co_return Result<>();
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
    --unanswered_;
    ++counters_.frames_encoded;
    counters_.bytes_encoded += outcome->packet->bytes.size();
    Result<> written = co_await send(*outcome->packet);
    if (!written) co_return written;
  }
  co_return *duplex_.read_outcome();
}

}  // namespace mjpegd
