#include "server/net/round_trip.h"

namespace mjpegd {

Result<> RoundTrip::check(const Recipe& recipe) {
  if (!recipe.fps) return {};
  return Error{Error::Code::bad_option,
               "fps would leave frames out, and here every frame comes back: give fps=off"};
}

RoundTrip::RoundTrip(Connection& connection, Setup setup)
    : setup_(std::move(setup)),
      duplex_(connection),
      room_(connection.executor()),
      encoder_(setup_.engine, setup_.name, Encoder::Clock::wall, 0, duplex_.writer().notifier()) {}

Task<Result<>> RoundTrip::run(Send send) {
  Result<> outcome = co_await duplex_.run(receive_frames(), send_packets(std::move(send)), &room_);
  if (!outcome && setup_.publisher != nullptr) setup_.publisher->report(outcome.error());
  co_return outcome;
}

Task<Result<>> RoundTrip::receive_frames() {
  while (!duplex_.writer_ended()) {
    if (encoder_.full()) {
      co_await room_.wait();
      continue;
    }
    Result<std::shared_ptr<Frame>> frame = co_await read_frame(setup_.source, setup_.reader);
    if (!frame) co_return frame.error();
    if (!*frame) break;
    stabilizer_.track(**frame, setup_.recipe.settings.filters, *setup_.engine.backend);
    if (setup_.publisher != nullptr) {
      if (Result<> published = setup_.publisher->publish(*frame, setup_.reader.guessed());
          !published)
        co_return published;
    }
    encoder_.push(std::move(*frame), setup_.recipe);
  }
  co_return Result<>();
}

Task<Result<>> RoundTrip::send_packets(Send send) {
  while (!duplex_.read_outcome() || !encoder_.empty()) {
    const std::optional<Result<Packet>> outcome = encoder_.try_pop();
    if (!outcome) {
      co_await duplex_.writer().wait();
      continue;
    }
    if (!*outcome) co_return outcome->error();
    room_.notify();
    if (setup_.publisher != nullptr) setup_.publisher->share(**outcome);
    Result<> written = co_await send(**outcome);
    if (!written) co_return written;
  }
  co_return *duplex_.read_outcome();
}

}  // namespace mjpegd
