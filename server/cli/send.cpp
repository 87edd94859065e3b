#include <deque>
#include <future>
#include <mutex>

#include "proto/hello.h"
#include "server/cli/commands.h"
#include "server/cli/interrupt.h"
#include "server/cli/progress.h"
#include "server/media/pacer.h"
#include "server/media/packet_writer.h"
#include "server/tcp/client.h"

namespace mjpegd {
namespace {

/// Announces raw frames. What was only guessed here is left for the server to decide.
std::string hello_for(const SendCommand& command, const FrameFormat& format, Guesses guessed,
                      const std::string& token) {
  InputOptions input = spell_out(format);
  if (guessed.range) input.range.reset();
  if (guessed.matrix) input.matrix.reset();
  Hello hello{command.name, ReplyMode::frames, {{"stride", "off"}, {"plane_height", "off"}}, token};
  for (const Field& field : show_options(input)) hello.options.push_back(field);
  for (const Field& field : command.options) {
    if (find_option(field.key)->side == Option::Side::output) hello.options.push_back(field);
  }
  return hello_line(hello);
}

/// Sends on the caller's thread and receives on another, so that neither end's buffers fill up.
class Sender {
 public:
  Sender(TcpClient& client, PacketWriter& writer, const FrameFormat& format, StopFlag& stop)
      : client_(client), writer_(writer), format_(format), stop_(stop) {}

  /// Sends `frame` and all that follows it. Whatever goes wrong, whole frames still come back.
  Result<> send(std::shared_ptr<Frame> frame, FrameSource& source, bool realtime) {
    Pacer pacer;
    while (frame) {
      if (frame->format != format_) {
        return Error{Error::Code::bad_frame, "the input changes its format: send each part alone"};
      }
      if (realtime) pacer.wait_for(*frame, stop_);
      if (stop_) return interruption();
      remember(frame->stamp);
      if (Result<> sent = client_.send(frame->bytes); !sent) return sent;
      frame.reset();  // The next frame then gets the same memory.
      Result<std::shared_ptr<Frame>> next = source.next();
      if (!next) return next.error();
      frame = std::move(*next);
    }
    return {};
  }

  Result<> receive() {
    Progress progress;
    Result<> outcome = receive_all(progress);
    progress.finish();
    if (!outcome) {
      stop_ = true;
      client_.abort();
    }
    return outcome;
  }

 private:
  Result<> receive_all(Progress& progress) {
    while (true) {
      Result<std::optional<Packet>> packet = client_.receive();
      if (!packet) return packet.error();
      if (!*packet) return {};
      (*packet)->stamp = recall();
      const Size size = {(*packet)->format.width, (*packet)->format.height};
      (*packet)->format = format_;
      (*packet)->format.width = size.width;
      (*packet)->format.height = size.height;
      if (Result<> written = writer_.write(**packet); !written) return written;
      progress.add((*packet)->bytes.size());
    }
  }

  void remember(const FrameStamp& stamp) {
    const std::scoped_lock lock(mutex_);
    stamps_.push_back(stamp);
  }

  FrameStamp recall() {
    const std::scoped_lock lock(mutex_);
    if (stamps_.empty()) return {};
    const FrameStamp oldest = stamps_.front();
    stamps_.pop_front();
    return oldest;
  }

  TcpClient& client_;
  PacketWriter& writer_;
  const FrameFormat format_;
  StopFlag& stop_;
  std::mutex mutex_;
  std::deque<FrameStamp> stamps_;  ///< Of the frames under way: raw frames carry no time.
};

}  // namespace

Result<> run(const SendCommand& command) {
  const Result<Options> options = apply_options({}, command.options);
  if (!options) return options.error();
  const Result<std::string> token = command.token.read();
  if (!token) return token.error();
  StopFlag& stop = catch_interrupt();
  const auto source = open_source(command.input, options->input, stop);
  if (!source) return source.error();
  Result<std::shared_ptr<Frame>> first = (*source)->next();
  if (!first) return first.error();
  if (!*first) return Error{Error::Code::io, "the input has no frame to send"};

  const Result<std::unique_ptr<TcpClient>> client =
      TcpClient::connect(command.server, command.tls_ca);
  if (!client) return client.error();
  const auto writer = open_writer(command.output.empty() ? "/dev/null" : command.output);
  if (!writer) return writer.error();
  const std::string hello = hello_for(command, (*first)->format, (*source)->guessed(), *token);
  if (Result<> greeted = (*client)->send(bytes_of(hello)); !greeted) return greeted;

  Sender sender(**client, **writer, (*first)->format, stop);
  std::future<Result<>> receiving = std::async(std::launch::async, &Sender::receive, &sender);
  const Result<> sent = sender.send(std::move(*first), **source, command.realtime);
  (*client)->finish_sending();
  Result<> received = receiving.get();
  const Result<> finished = (*writer)->finish();
  if (!received) return received;  // If the server gave a reason, that is why sending failed too.
  return sent ? finished : sent;
}

}  // namespace mjpegd
