#include "server/tcp/reply_session.h"

#include <boost/asio/co_spawn.hpp>

#include "proto/options.h"
#include "proto/reply.h"

namespace mjpegd {

ReplySession::ReplySession(Connection& connection, FrameReader& reader, Backend& backend,
                           const Settings& settings, Stream::Publisher* publisher)
    : connection_(connection),
      reader_(reader),
      settings_(settings),
      publisher_(publisher),
      room_(connection.executor()),
      packets_(connection.executor()),
      pipeline_(backend, 0, packets_.notifier()) {}

Task<Result<>> ReplySession::run(const Hello& hello) {
  asio::co_spawn(connection_.executor(), receive_frames(),
                 [this](const std::exception_ptr& thrown, Result<> outcome) {
                   if (thrown) outcome = Error{Error::Code::out_of_memory, "out of memory"};
                   received_ = std::move(outcome);
                   packets_.notify();
                 });

  // The receiver refers to this session, so nothing may leave here before it has ended.
  Result<> sent;
  try {
    sent = co_await send_packets(hello);
  } catch (const std::bad_alloc&) {
    sent = Error{Error::Code::out_of_memory, "out of memory"};
  }
  if (!sent) {
    abandoned_ = true;
    room_.notify();
    connection_.stop_reading(sent.error());
    if (publisher_ != nullptr) publisher_->report(sent.error());
  }
  while (!received_) co_await packets_.wait();
  co_return sent;
}

Task<Result<>> ReplySession::receive_frames() {
  while (!abandoned_) {
    if (pipeline_.full()) {
      co_await room_.wait();
      continue;
    }
    Result<std::shared_ptr<Frame>> frame = co_await read_frame(connection_, reader_);
    if (!frame) co_return frame.error();
    if (!*frame) break;
    if (publisher_ != nullptr) {
      if (Result<> published = publisher_->publish(*frame, reader_.guessed()); !published) {
        co_return published;
      }
    }
    pipeline_.push(std::move(*frame), settings_);
  }
  co_return Result<>();
}

Task<Result<>> ReplySession::send_packets(const Hello& hello) {
  const bool framed = hello.reply == ReplyMode::frames;
  Fields accepted = show_options(settings_);
  accepted.insert(accepted.begin(), {"name", hello.name});
  std::string line = framed ? ok_line(accepted) : "";
  Result<> written = co_await connection_.write(line);

  std::uint64_t frames = 0;
  std::uint64_t bytes = 0;
  while (written && !(received_ && pipeline_.empty())) {
    const std::optional<Result<Packet>> outcome = pipeline_.try_pop();
    if (!outcome) {
      co_await packets_.wait();
      continue;
    }
    if (!*outcome) co_return outcome->error();
    room_.notify();
    const Packet& packet = **outcome;
    if (publisher_ != nullptr) publisher_->share(packet);
    if (framed) line = frame_line(frames, packet);
    written = co_await connection_.write(line, packet.bytes);
    ++frames;
    bytes += packet.bytes.size();
  }
  if (!written) co_return written;
  if (!*received_) co_return *received_;
  if (framed) line = end_line(frames, bytes);
  co_return co_await connection_.write(line);
}

}  // namespace mjpegd
