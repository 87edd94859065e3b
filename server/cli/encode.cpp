#include <filesystem>

#include "engine/frame_gate.h"
#include "engine/pipeline.h"
#include "server/cli/commands.h"
#include "server/cli/interrupt.h"
#include "server/cli/progress.h"
#include "server/cli/verifier.h"
#include "server/log/log.h"
#include "server/media/packet_writer.h"
#include "server/media/reshaping_tools.h"
#include "server/media/timeline.h"
#include "server/sources/source.h"

namespace mjpegd {
namespace {

Caption caption_of(const std::string& input) {
  return {input == "-" ? "" : std::filesystem::path(redact(input)).stem().string(),
          Caption::Time::position};
}

/// Reads and writes on one thread, while the back end encodes. No frame is read before there is
/// room for it, so the few in use stay in cache.
class Encoding {
 public:
  Encoding(const EncodeCommand& command, const Engine& engine, PacketWriter& writer)
      : recipe_(command.options.output),
        writer_(writer),
        pipeline_(engine, recipe_,
                  {.caption = caption_of(command.input), .keeps_input = command.verify}) {
    if (command.verify) verifier_.emplace(recipe_.settings.sampling);
  }

  /// Encodes the source to its end. Its last frames stay in flight.
  Result<> feed(FrameSource& source, const StopFlag& stop) {
    while (!stop) {
      // A finished frame must not wait here for a live producer's next one.
      while (pipeline_.full() || (!pipeline_.empty() && source.starved())) {
        if (Result<> written = write_oldest(); !written) return written;
      }
      Result<std::shared_ptr<Frame>> frame = source.next();
      if (!frame) return frame.error();
      if (!*frame) break;
      push(std::move(*frame), source.guessed());
    }
    if (stop) return interruption();
    return {};
  }

  /// Writes what is in flight, unless the output has failed already, and completes the output.
  Result<> finish() {
    Result<> written;
    while (!failed_ && !pipeline_.empty()) written = write_oldest();
    const Result<> finished = writer_.finish();
    progress_.finish();
    if (verifier_ && !failed_ && format_) log::info(verifier_->summary());
    if (!format_) return Error{Error::Code::io, "the input has no frame to encode"};
    return written ? finished : written;
  }

 private:
  void push(std::shared_ptr<Frame> frame, Guesses guessed) {
    if (format_ != frame->format) log::info(describe(frame->format, guessed));
    format_ = frame->format;
    const std::chrono::microseconds position = timeline_.place(frame->stamp, frame->format.rate);
    if (!gate_.admits(position, recipe_.fps)) return pipeline_.skip(std::move(frame));
    frame->stamp.pts = position.count();
    pipeline_.push(std::move(frame));
  }

  Result<> write_oldest() {
    const Encoder::Outcome oldest = *pipeline_.pop();
    const Result<Packet>& packet = oldest.packet;
    Result<> outcome = packet ? writer_.write(*packet) : packet.error();
    if (outcome) progress_.add(packet->bytes.size());
    if (outcome && recipe_.settings.bitrate > 0 && packet->quality == 1 &&
        !std::exchange(warned_, true))
      log::warn(
          "the bitrate takes the lowest quality, and may be out of reach: raise it, as in 20M");
    if (outcome && verifier_) outcome = verifier_->check(*oldest.input, *packet);
    failed_ = !outcome;
    return outcome;
  }

  Recipe recipe_;
  PacketWriter& writer_;
  Pipeline pipeline_;
  Timeline timeline_;
  FrameGate gate_;
  std::optional<FrameFormat> format_;
  std::optional<Verifier> verifier_;
  Progress progress_;
  bool failed_ = false;
  bool warned_ = false;
};

}  // namespace

Result<> run(const EncodeCommand& command) {
  Result<std::unique_ptr<Backend>> backend = make_backend(command.backend);
  if (!backend) return backend.error();
  const StopFlag& stop = catch_interrupt();
  const auto source = open_source({command.input, command.options.input, stop});
  if (!source) return source.error();
  if (command.loops > 1 && !(*source)->recorded()) {
    return Error{Error::Code::bad_option, "--loop can't read this input again: give a file"};
  }
  const Result<std::unique_ptr<PacketWriter>> writer = open_writer(command.output);
  if (!writer) return writer.error();

  const Engine engine(std::move(*backend), {}, kReshapingTools);
  Encoding encoding(command, engine, **writer);
  Result<> fed = encoding.feed(**source, stop);
  for (int pass = 1; fed && pass < command.loops; ++pass) {
    fed = (*source)->rewind();
    if (fed) fed = encoding.feed(**source, stop);
  }
  const Result<> finished = encoding.finish();
  return fed ? finished : fed;
}

}  // namespace mjpegd
