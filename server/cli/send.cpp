#include <fmt/core.h>

#include <boost/asio/co_spawn.hpp>
#include <boost/asio/executor_work_guard.hpp>
#include <boost/asio/io_context.hpp>
#include <boost/asio/post.hpp>
#include <boost/asio/use_future.hpp>
#include <deque>
#include <future>
#include <mutex>

#include "proto/hello.h"
#include "proto/reply.h"
#include "server/cli/commands.h"
#include "server/cli/destination.h"
#include "server/cli/interrupt.h"
#include "server/cli/progress.h"
#include "server/cli/sendable_source.h"
#include "server/net/client.h"
#include "server/sources/pacer.h"

namespace mjpegd {
namespace {

/// For connecting, and for a server that neither reads nor answers.
constexpr std::chrono::seconds kSendPatience{60};

/// Announces raw frames. What was only guessed here is left for the server to decide.
std::string hello_for(const SendCommand& command, const FrameFormat& format, Guesses guessed,
                      const std::string& token) {
  InputOptions input = spell_out(format);
  if (guessed.range) input.range.reset();
  if (guessed.matrix) input.matrix.reset();
  Hello hello{command.name, ReplyMode::frames, {{"stride", "off"}, {"plane_height", "off"}}, token};
  for (const Field& field : show_options(input)) hello.options.push_back(field);
  // The frames go without their tag, and a stream that has a mask must know that.
  if (format.ignored_orientation != Orientation{})
    hello.options.push_back({"orientation", "ignore"});
  for (const Field& field : command.options) {
    // Raw frames don't say which field comes first, so they are deinterlaced here.
    if (find_option(field.key)->side == Option::Side::output && field.key != "deinterlace")
      hello.options.push_back(field);
  }
  return hello_line(hello);
}

Error failed_to(std::string_view verb, const Error& error) {
  return {error.code, fmt::format("can't {} the server: {}", verb, error.message)};
}

/// The sender's end of `reply=frames`. The caller's thread reads the source, which may block, while
/// another runs the connection and writes the replies, so that neither end's buffers fill up.
class Sender {
 public:
  Sender(Client::Server server, const FrameFormat& format, StopFlag& stop)
      : client_(context_.get_executor(), std::move(server)), format_(format), stop_(stop) {
    client_.limit_silence(kSendPatience);
    thread_ = std::async(std::launch::async, [this] { context_.run(); });
  }
  ~Sender() { context_.stop(); }
  Sender(const Sender&) = delete;
  Sender& operator=(const Sender&) = delete;

  Result<> connect() { return await(start(client_.connect())); }

  /// Sends `frame` and all that follows it. Whatever goes wrong, whole frames still come back.
  Result<> exchange(const std::string& hello, std::shared_ptr<Frame> frame, FrameSource& source,
                    const SendCommand& command, PacketWriter& writer) {
    if (Result<> greeted = write(bytes_of(hello)); !greeted) return greeted;
    std::future<Result<>> receiving = start(receive(writer));
    const Result<> sent = send_frames(std::move(frame), source, command);
    std::ignore = await(start(client_.finish_writing()));  // If this fails, so does the receiving.
    // If the server gave a reason, that is why sending failed too.
    const Result<> received = await(std::move(receiving));
    return received ? sent : received;
  }

 private:
  std::future<Result<>> start(Task<Result<>> task) {
    return asio::co_spawn(context_, std::move(task), asio::use_future);
  }

  /// After a signal, a server that does not answer must not keep the file from being completed.
  Result<> await(std::future<Result<>> task) {
    constexpr std::chrono::milliseconds kCheckEvery{100};
    while (task.wait_for(kCheckEvery) != std::future_status::ready) {
      if (interrupted()) waited_since_signal_ += kCheckEvery;
      if (waited_since_signal_ >= kPatienceAfterSignal)
        asio::post(context_, [this] { client_.close(); });
    }
    Result<> outcome = task.get();
    return outcome || waited_since_signal_ < kPatienceAfterSignal ? outcome : interruption();
  }

  Result<> write(std::span<const std::uint8_t> bytes) {
    const Result<> written = await(start(client_.write(bytes)));
    return written ? written : failed_to("send to", written.error());
  }

  Result<> send_frames(std::shared_ptr<Frame> frame, FrameSource& source,
                       const SendCommand& command) {
    Pacer pacer;
    for (std::int64_t count = 1; frame; ++count) {
      if (frame->format != format_)
        return Error{Error::Code::bad_frame, "the input changes its format: send each part alone"};
      if (command.realtime) pacer.wait_for(*frame, stop_);
      if (stop_) return interruption();
      remember(frame->stamp);
      if (Result<> sent = write(frame->bytes); !sent) return sent;
      if (count == command.frames) break;
      frame.reset();  // The next frame then gets the same memory.
      Result<std::shared_ptr<Frame>> next = source.next();
      if (!next) return next.error();
      frame = std::move(*next);
    }
    return {};
  }

  Task<Result<>> receive(PacketWriter& writer) {
    Progress progress;
    Result<> outcome = co_await receive_packets(writer, progress);
    progress.finish();
    if (!outcome) stop_ = true;
    client_.close();
    co_return outcome;
  }

  Task<Result<>> receive_packets(PacketWriter& writer, Progress& progress) {
    BufferPool buffers(1);
    while (true) {
      const Result<std::string> text = co_await client_.read_line(kMaxReplyLine);
      if (!text) co_return failed_to("receive from", text.error());
      const Result<ReplyLine> line = parse_reply_line(text->substr(0, text->size() - 1));
      if (!line) co_return line.error();
      if (line->kind == ReplyLine::Kind::end) co_return Result<>();
      if (line->kind != ReplyLine::Kind::frame) continue;

      const Result<std::shared_ptr<Buffer>> buffer = buffers.acquire(line->bytes);
      if (!buffer) co_return buffer.error();
      const std::span bytes((*buffer)->data(), line->bytes);
      if (const Result<> came = co_await client_.read(bytes); !came)
        co_return failed_to("receive from", came.error());
      Packet packet{.stamp = recall(),
                    .bytes = bytes,
                    .buffer = *buffer,
                    .format = format_,
                    .codec = line->codec};
      packet.format.width = line->size.width;
      packet.format.height = line->size.height;
      if (Result<> written = writer.write(packet); !written) co_return written;
      client_.limit_silence(kSendPatience);  // The time that writing took is not the server's.
      progress.add(bytes.size());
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

  asio::io_context context_{1};
  asio::executor_work_guard<asio::io_context::executor_type> running_{context_.get_executor()};
  Client client_;
  const FrameFormat format_;
  StopFlag& stop_;
  std::chrono::milliseconds waited_since_signal_{0};
  std::mutex mutex_;
  std::deque<FrameStamp> stamps_;  ///< Of the frames under way: raw frames carry no time.
  std::future<void> thread_;
};

Result<Client::Server> server_of(const SendCommand& command) {
  if (!command.tls_ca) return Client::Server{command.server};
  const Result<TlsTrust> trust = TlsTrust::load(*command.tls_ca, "--tls-ca");
  if (!trust) return trust.error();
  return Client::Server{command.server, *trust};
}

}  // namespace

Result<> run(const SendCommand& command) {
  const Result<Options> options =
      apply_options({.output = {.passthrough = false}}, command.options);
  if (!options) return options.error();
  const Result<std::string> token = command.token.read();
  if (!token) return token.error();
  const Result<Client::Server> server = server_of(command);
  if (!server) return server.error();
  Destination destination(command.output.empty() ? "/dev/null" : command.output, command.overwrite);
  StopFlag& stop = catch_interrupt(destination.is_stream());
  OpenedSource source = open_source({.location = Locator(command.input),
                                     .options = options->input,
                                     .stop = stop,
                                     .trust = command.trust});
  if (!source) return source.error();
  source = make_sendable(std::move(*source), options->output);
  Result<std::shared_ptr<Frame>> first = (*source)->next();
  if (!first) return first.error();
  if (!*first) return Error{Error::Code::io, "the input has no frame to send"};

  Sender sender(*server, (*first)->format, stop);
  if (const Result<> connected = sender.connect(); !connected) {
    return Error{Error::Code::io,
                 fmt::format("can't connect to {}: {}; is `mjpegd serve` running there, and is "
                             "that its --tcp port?",
                             to_string(command.server), connected.error().message)};
  }
  const std::string hello = hello_for(command, (*first)->format, (*source)->guessed(), *token);
  const Result<> exchanged =
      sender.exchange(hello, std::move(*first), **source, command, destination);
  const Result<> finished = destination.finish();
  return destination.settle(exchanged ? finished : exchanged, (*source)->recorded());
}

}  // namespace mjpegd
