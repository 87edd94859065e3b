#include <boost/asio/co_spawn.hpp>
#include <boost/asio/executor_work_guard.hpp>
#include <boost/asio/io_context.hpp>
#include <boost/asio/post.hpp>
#include <boost/asio/use_future.hpp>
#include <deque>
#include <future>
#include <utility>
#include <vector>

#include "library/client.h"
#include "server/cli/commands.h"
#include "server/cli/destination.h"
#include "server/cli/interrupt.h"
#include "server/cli/progress.h"
#include "server/cli/sendable_source.h"
#include "server/log/errors.h"
#include "server/net/client.h"
#include "server/net/metadata.h"
#include "server/sources/pacer.h"
#include "server/sources/recorded_stamp.h"

namespace mjpegd {
namespace {

/// How long a server may take to accept the connection, or go without reading or answering.
constexpr std::chrono::seconds kSendPatience{60};

/// The keys of the hello. What was only guessed here is left for the server to decide.
std::string keys_for(const SendCommand& command, const FrameFormat& format, Guesses guessed,
                     const std::string& token) {
  InputOptions input = spell_out(format);
  if (guessed.range) input.range.reset();
  if (guessed.matrix) input.matrix.reset();
  Fields described = show_options(input);
  std::erase_if(described, [](const Field& field) { return field.value.empty(); });
  // The daemon is told of the frames that are sent, whatever was said of the input. They don't say
  // which field comes first, so they are deinterlaced here.
  RecipePatch keys = command.keys.only(Option::Side::output);
  keys.erase(&Recipe::deinterlace);
  keys.set(&InputOptions::stride, 0).set(&InputOptions::plane_height, 0);
  keys.add(*RecipePatch::parse(described));
  // The frames go without their tag, and a stream that has a mask must know that.
  if (format.ignored_orientation != Orientation{})
    keys.set(&InputOptions::follow_orientation, false);
  return join_fields({{"name", command.name}, {"token", token}}) + join_fields(keys.fields());
}

Error failed_to(std::string_view verb, const Error& error) {
  return {error.code, fmt::format("can't {} the server: {}", verb, error.message)};
}

/// Runs a ProducerClient over a connection. The caller's thread reads the source, which may block,
/// while another runs the connection and writes the replies, so that neither end's buffers fill up.
class Sender : NoCopy {
 public:
  Sender(Client::Server server, const std::string& keys, const FrameFormat& format, StopFlag& stop)
      : connection_(context_.get_executor(), std::move(server)),
        client_(keys, /*frames_back=*/true),
        format_(format),
        stop_(stop) {
    connection_.limit_silence(kSendPatience);
    thread_ = std::async(std::launch::async, [this] { context_.run(); });
  }
  ~Sender() { context_.stop(); }

  Result<> connect() { return await(start(connection_.connect())); }

  /// Sends `frame` and all that follows it. Whatever goes wrong, whole frames still come back.
  Result<> exchange(std::shared_ptr<Frame> frame, FrameSource& source, const SendCommand& command,
                    PacketWriter& writer) {
    TRY(await(start(write(client_.hello))));
    std::future<Result<>> receiving = start(receive(writer));
    const Result<> sent = send_frames(std::move(frame), source, command);
    std::ignore = await(start(write_end()));  // If this fails, so does the receiving.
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
        asio::post(context_, [this] { connection_.close(); });
    }
    Result<> outcome = task.get();
    return outcome || waited_since_signal_ < kPatienceAfterSignal ? outcome : interruption();
  }

  Result<> send_frames(std::shared_ptr<Frame> frame, FrameSource& source,
                       const SendCommand& command) {
    Pacer pacer;
    const RecordedStamps recorded_stamps{Locator(command.input)};
    for (std::int64_t count = 1; frame; ++count) {
      if (frame->format != format_)
        return errors::bad_frame("the input changes its format: send each part alone");
      if (command.realtime) pacer.wait_for(*frame, stop_);
      if (stop_) return interruption();
      const FrameStamp recorded = TRY(recorded_stamps.of(source)).value_or(FrameStamp());
      const std::string marker =
          TRY(frame_marker(recorded.pts, format_.jpeg == Jpeg::no ? 0 : frame->bytes.size(),
                           recorded.meta ? export_metadata(*recorded.meta) : ""));
      TRY(await(start(write_frame(marker, *frame))));
      if (count == command.frames) break;
      frame.reset();  // The next frame then gets the same memory.
      frame = TRY(source.next());
    }
    return {};
  }

  // These coroutines run on the connection's thread.

  Task<Result<>> write(std::string line, std::span<const std::uint8_t> frame = {}) {
    Result<> written = co_await connection_.write(bytes_of(line));
    if (written) written = co_await connection_.write(frame);
    co_return written ? written : failed_to("send to", written.error());
  }

  Task<Result<>> write_frame(std::string marker, const Frame& frame) {
    stamps_.push_back(frame.stamp);
    co_return co_await write(std::move(marker), frame.bytes);
  }

  Task<Result<>> write_end() { co_return co_await write(client_.end()); }

  Task<Result<>> receive(PacketWriter& writer) {
    Progress progress;
    Result<> outcome = co_await receive_packets(writer, progress);
    progress.finish();
    if (!outcome) stop_ = true;
    connection_.close();
    co_return outcome;
  }

  Task<Result<>> receive_packets(PacketWriter& writer, Progress& progress) {
    std::vector<std::uint8_t> bytes(1 << 18);
    const ReadSpace space = {bytes, {}};
    while (!client_.closed()) {
      Result<std::size_t> count = co_await connection_.read_body(space);
      if (count && *count == 0) count = errors::io("it closed the connection");
      if (!count) co_return failed_to("receive from", count.error());
      for (Packet& packet : client_.receive(text_of(space[0].first(*count)))) {
        describe(packet);
        CO_TRY(writer.write(packet));
        progress.add(packet.bytes.size());
      }
      connection_.limit_silence(kSendPatience);  // The time that writing took is not the server's.
    }
    if (client_.state == MJPEGD_CLIENT_ENDED) co_return Result<>();
    co_return errors::io("{}: {}", client_.code, client_.message);
  }

  /// A reply has only the size of its frame, so the rest is taken from the frame that was sent.
  void describe(Packet& packet) {
    const FrameFormat reply = std::exchange(packet.format, format_);
    packet.format.width = reply.width;
    packet.format.height = reply.height;
    if (stamps_.empty()) return;
    packet.stamp = stamps_.front();
    stamps_.pop_front();
  }

  asio::io_context context_{1};
  asio::executor_work_guard<asio::io_context::executor_type> running_{context_.get_executor()};
  Client connection_;
  ProducerClient client_;
  const FrameFormat format_;
  StopFlag& stop_;
  std::chrono::milliseconds waited_since_signal_{0};
  std::deque<FrameStamp> stamps_;  ///< The times of the frames that have not come back yet.
  std::future<void> thread_;
};

Result<Client::Server> server_of(const SendCommand& command) {
  if (!command.tls_ca) return Client::Server{command.server};
  const TlsTrust trust = TRY(TlsTrust::load(*command.tls_ca, "--tls-ca"));
  return Client::Server{command.server, trust};
}

}  // namespace

Result<> run(const SendCommand& command) {
  const Options options = command.keys.over(Options{.output = {.passthrough = false}});
  const std::string token = TRY(command.token.read());
  const Client::Server server = TRY(server_of(command));
  Destination destination(command.output.empty() ? "/dev/null" : command.output, command.overwrite);
  StopFlag& stop = catch_interrupt(destination.is_stream());
  OpenedSource source = open_source({.location = Locator(command.input),
                                     .options = options.input,
                                     .stop = stop,
                                     .trust = command.trust});
  if (!source) return source.error();
  source = make_sendable(std::move(*source), options.output);
  std::shared_ptr<Frame> first = TRY((*source)->next());
  if (!first) return errors::io("the input has no frame to send");

  const std::string keys = keys_for(command, first->format, (*source)->guessed(), token);
  Sender sender(server, keys, first->format, stop);
  if (const Result<> connected = sender.connect(); !connected) {
    return errors::io(
        "can't connect to {}: {}; is `mjpegd serve` running there, and is that its --tcp port?",
        to_string(command.server), connected.error().message);
  }
  const Result<> exchanged = sender.exchange(std::move(first), **source, command, destination);
  const Result<> finished = destination.finish();
  return destination.settle(exchanged ? finished : exchanged, (*source)->recorded());
}

}  // namespace mjpegd
