#include <filesystem>

#include "engine/period.h"
#include "engine/pipeline.h"
#include "engine/timeline.h"
#include "server/cli/commands.h"
#include "server/cli/destination.h"
#include "server/cli/interrupt.h"
#include "server/cli/progress.h"
#include "server/cli/verifier.h"
#include "server/files/packet_writer.h"
#include "server/log/log.h"
#include "server/pictures/picture_tools.h"
#include "server/sources/source.h"
#include "server/stream/period_meter.h"

namespace mjpegd {
namespace {

ClockFace clock_face_of(const std::string& input) {
  const Locator place(input);
  const std::filesystem::path shown = input == "-" ? "" : place.shown();
  return {(place.is_url() ? shown.filename() : shown.stem()).string(), ClockFace::Time::position};
}

/// Reads and writes on one thread, while the back end encodes. No frame is read before there is
/// room for it, so the few in use stay in cache.
class Encoding {
 public:
  Encoding(const EncodeCommand& command, const Engine& engine, FrameSource& source,
           PacketWriter& writer)
      : command_(command),
        recipe_(command.options.output),
        source_(source),
        writer_(writer),
        pipeline_(engine, recipe_,
                  {.clock = clock_face_of(command.input),
                   // A loop is for timing, which frames that were seen before would flatter.
                   .reuses = command.loops == 1,
                   .keeps_input = command.verify}) {
    if (command.verify) verifier_.emplace(recipe_.settings.sampling);
  }

  /// Encodes the source to its end. Its last frames stay in flight.
  Result<> feed(const StopFlag& stop) {
    while (!stop) {
      // A finished frame must not wait here for a live producer's next one. And those in flight may
      // yet be left out, so they don't prove that there are enough.
      while (pipeline_.full() || (!pipeline_.empty() && (done() || source_.starved()))) {
        TRY(write_oldest());
      }
      if (done()) break;
      Result<std::shared_ptr<Frame>> frame = source_.next();
      if (!frame && !frame.error().one_frame) return frame.error();
      if (frame && !*frame) break;
      frame ? push(std::move(*frame)) : note_damage(frame.error());
    }
    if (stop) return interruption();
    return {};
  }

  /// Whether it has all the frames that were asked for.
  [[nodiscard]] bool done() const { return pushed_ - left_out_ >= command_.frames; }

  /// Writes what is in flight, unless the output has failed already, and completes the output.
  Result<> finish() {
    Result<> written;
    while (!failed_ && !pipeline_.empty()) written = write_oldest();
    // A container lasts as long as its input only if it has the last frame.
    if (!failed_ && !done() && names_container(command_.output)) pipeline_.push_last_idle();
    if (!failed_ && !pipeline_.empty()) written = write_oldest();
    const Result<> finished = writer_.finish();
    progress_.finish();
    if (verifier_ && !failed_ && written_ > 0) log::info(verifier_->summary());
    if (!written || !finished) return written ? finished : written;
    // A live feed is expected to have gaps, but nobody should take a damaged file for whole.
    if (damage_ && (source_.recorded() || written_ == 0))
      return Error{damage_->code,
                   fmt::format("{}; frames left out: {}", damage_->message, damaged_)};
    if (pushed_ > 0) return {};
    return errors::io(format_ ? "the input ends before --start: give an earlier time"
                              : "the input has no frame to encode");
  }

 private:
  void push(std::shared_ptr<Frame> frame) {
    if (!format_ && frame->stamp.pts && command_.start.count() > 0)
      source_.seek(*frame->stamp.pts + command_.start.count());
    if (std::exchange(format_, frame->format) != frame->format)
      log::info(describe(frame->format, source_.guessed()));
    frame->stamp.period = periods_.measure(frame->stamp.pts, frame->format.rate);
    const std::chrono::microseconds position = timeline_.place(frame->stamp, frame->format.rate);
    // Containers round their times to a millisecond.
    if (position < command_.start - std::chrono::milliseconds(1)) return;
    frame->stamp.pts = position.count();
    pipeline_.push(std::move(frame));
    ++pushed_;
  }

  void note_damage(const Error& error) {
    if (damaged_++ == 0) log::warn("leaving out a frame, since {}", error.message);
    damage_ = error;
  }

  Result<> write_oldest() {
    const Encoder::Outcome oldest = *pipeline_.pop();
    const Result<Packet>& packet = oldest.packet;
    const bool gated = oldest.kind == Encoder::Outcome::Kind::dropped;
    if (gated || (!packet && packet.error().one_frame)) {
      ++left_out_;
      if (!gated) note_damage(packet.error());
      return {};
    }
    Result<> outcome = source_.check_mapped();
    if (outcome) outcome = packet ? writer_.write(*packet) : packet.error();
    if (outcome) progress_.add(packet->bytes.size());
    if (outcome) ++written_;
    if (outcome && recipe_.settings.bitrate > 0 && packet->quality == 1 &&
        !std::exchange(warned_, true))
      log::warn(
          "the bitrate takes the lowest quality, and may be out of reach: raise it, as in 20M");
    if (outcome && verifier_) outcome = verifier_->check(*oldest.input, *packet);
    failed_ = !outcome;
    return outcome;
  }

  const EncodeCommand& command_;
  Recipe recipe_;
  FrameSource& source_;
  PacketWriter& writer_;
  Pipeline pipeline_;
  Timeline timeline_;
  PeriodMeter periods_;
  std::int64_t pushed_ = 0;
  std::int64_t written_ = 0;
  std::int64_t damaged_ = 0;
  std::int64_t left_out_ = 0;  ///< Of those pushed: the damaged, and the gated.
  std::optional<Error> damage_;
  std::optional<FrameFormat> format_;
  std::optional<Verifier> verifier_;
  Progress progress_;
  bool failed_ = false;
  bool warned_ = false;
};

}  // namespace

Result<> run(const EncodeCommand& command) {
  BackendOptions workers = command.backend;
  workers.for_one_pipeline = true;
  workers.tell = log::debug;
  std::unique_ptr<Backend> backend = TRY(make_backend(workers));
  Destination destination(command.output, command.overwrite);
  const StopFlag& stop = catch_interrupt(destination.is_stream());
  const auto source = TRY(open_source({.location = Locator(command.input),
                                       .options = command.options.input,
                                       .stop = stop,
                                       .trust = command.trust,
                                       .maps = true}));
  if (command.loops > 1 && !source->recorded())
    return errors::bad_option("--loop can't read this input again: give a file");

  const Engine engine(std::move(backend), {}, kPictureTools);
  Encoding encoding(command, engine, *source, destination);
  Result<> fed = encoding.feed(stop);
  for (int pass = 1; fed && pass < command.loops && !encoding.done(); ++pass) {
    fed = source->rewind();
    if (fed) fed = encoding.feed(stop);
  }
  const Result<> finished = encoding.finish();
  return destination.settle(fed ? finished : fed, source->recorded());
}

}  // namespace mjpegd
