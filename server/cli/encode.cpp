#include <deque>

#include "encoder/pipeline/pipeline.h"
#include "server/cli/commands.h"
#include "server/cli/interrupt.h"
#include "server/cli/progress.h"
#include "server/cli/verifier.h"
#include "server/log.h"
#include "server/media/packet_writer.h"

namespace mjpegd {
namespace {

/// Reads and writes on one thread, while the back end encodes. No frame is read before there is
/// room for it, so the few in use stay in cache.
class Encoding {
 public:
  Encoding(const EncodeCommand& command, Backend& backend, PacketWriter& writer)
      : settings_(command.options.output), writer_(writer), pipeline_(backend, 0) {
    if (command.verify) verifier_.emplace(settings_.sampling);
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
  struct InFlight {
    FrameFormat format;
    std::shared_ptr<const Frame> frame;  ///< Only to verify it: otherwise it is free sooner.
  };

  void push(std::shared_ptr<const Frame> frame, Guesses guessed) {
    if (format_ != frame->format) log::info(describe(frame->format, guessed));
    format_ = frame->format;
    in_flight_.push_back({frame->format, verifier_ ? frame : nullptr});
    pipeline_.push(std::move(frame), settings_);
  }

  Result<> write_oldest() {
    const InFlight oldest = std::move(in_flight_.front());
    in_flight_.pop_front();
    const Result<Packet> packet = pipeline_.pop();
    Result<> outcome = packet ? writer_.write(*packet, oldest.format) : packet.error();
    if (outcome) progress_.add(packet->bytes.size());
    if (outcome && settings_.bitrate > 0 && packet->quality == 1 && !std::exchange(warned_, true))
      log::warn(
          "the bitrate takes the lowest quality, and may be out of reach: raise it, as in 20M");
    if (outcome && verifier_) outcome = verifier_->check(*oldest.frame, *packet);
    failed_ = !outcome;
    return outcome;
  }

  Settings settings_;
  PacketWriter& writer_;
  Pipeline pipeline_;
  std::deque<InFlight> in_flight_;
  std::optional<FrameFormat> format_;
  std::optional<Verifier> verifier_;
  Progress progress_;
  bool failed_ = false;
  bool warned_ = false;
};

}  // namespace

Result<> run(const EncodeCommand& command) {
  const Result<std::unique_ptr<Backend>> backend = make_backend(command.backend);
  if (!backend) return backend.error();
  const StopFlag& stop = catch_interrupt();
  const auto source = open_source(command.input, command.options.input, stop);
  if (!source) return source.error();
  if (command.loops > 1 && !(*source)->recorded()) {
    return Error{Error::Code::bad_option, "--loop can't read this input again: give a file"};
  }
  const Result<std::unique_ptr<PacketWriter>> writer = open_writer(command.output);
  if (!writer) return writer.error();

  Encoding encoding(command, **backend, **writer);
  Result<> fed = encoding.feed(**source, stop);
  for (int pass = 1; fed && pass < command.loops; ++pass) {
    fed = (*source)->rewind();
    if (fed) fed = encoding.feed(**source, stop);
  }
  const Result<> finished = encoding.finish();
  return fed ? finished : fed;
}

}  // namespace mjpegd
