#include "server/recordings/replay.h"

#include "proto/jpeg_importer.h"
#include "server/log/errors.h"

namespace mjpegd {

bool is_nearer(Seek seek, const Packet& one, const Packet& other) {
  return seek == Seek::after ? one.stamp.arrival < other.stamp.arrival
                             : one.stamp.arrival > other.stamp.arrival;
}

Replay::Replay(const Engine& engine, Setup setup) : engine_(engine), setup_(std::move(setup)) {
  for (const Track& track : setup_.tracks) readers_.emplace_back(track, engine_.limits);
}

Result<std::optional<Packet>> Replay::find(Seek seek, WallTime time, const Recipe& streams) {
  while (true) {
    std::optional<RecordedFrame> best;
    const Track* its_track = nullptr;
    for (TrackReader& reader : readers_) {
      std::optional<RecordedFrame> frame = TRY(reader.find(seek, time, streams));
      if (!frame || (best && !is_nearer(seek, frame->packet, best->packet))) continue;
      best = std::move(frame);
      its_track = &reader.track();
    }
    if (!best) return std::optional<Packet>();
    Result<Packet> shown = show(*best, *its_track, streams);
    if (shown) return std::optional(std::move(*shown));
    if (shown.error().code != Error::Code::bad_frame) return shown.error();
    // Some damage shows only in decoding. That frame is a gap too.
    const WallTime arrival = best->packet.stamp.arrival;
    time = seek == Seek::after ? arrival : std::min(time, arrival) - std::chrono::microseconds(1);
  }
}

Result<Packet> Replay::show(const RecordedFrame& frame, const Track& track, const Recipe& streams) {
  const Packet& recorded = frame.packet;
  std::optional<Framing> framing = Framing::parse(frame.framing);
  if (!framing) framing = Framing::guess(recorded.format, track.keys.over(streams));
  const Size size = {recorded.format.width, recorded.format.height};
  Recipe recipe = TRY(recipe_for_past(*framing, size, streams, setup_.viewer));
  recipe.settings.codec = setup_.codec.value_or(recorded.codec);
  if (recipe == Recipe{.settings = {.codec = recorded.codec}}) return recorded;
  if (recorded.codec == Codec::jpeg) return encode(recorded, recipe);
  if (!recipe.mask.empty())
    return errors::forbidden(
        "this was recorded as JPEG 2000, to which the stream's later mask can't be added: read the "
        "file on the server, or change the mask");
  return errors::bad_option(
      "this was recorded as JPEG 2000, which is played only as it is: use snapshot.jp2, stream.j2k "
      "or clip.mkv, with no keys, and as the admin if it lacks the stream's crop, caption or "
      "clock");
}

Result<Packet> Replay::encode(const Packet& recorded, const Recipe& recipe) {
  // The importer would claim its copy at a recording's priority.
  const MemoryClaim copy =
      TRY(MemoryClaim::take(engine_.limits.memory, recorded.bytes.size(), Priority::viewer));
  JpegImporter importer({}, {.max_pixels = engine_.limits.max_pixels});
  const std::shared_ptr<Frame> frame = TRY(importer.import(text_of(recorded.bytes), {}));
  const Plan planned = plan(recipe, frame->format);
  TRY(planned.checked());
  TRY(engine_.tools.check_recipe(recipe));
  if (planned.route == Plan::Route::pass) return recorded;
  if (planned.geometry.enlarges())
    return errors::bad_option(
        "a viewer can't enlarge the picture: keep width and height within the recording's {}",
        show_size(planned.geometry.natural));

  frame->stamp.arrival = recorded.stamp.arrival;
  if (!pipeline_)
    pipeline_.emplace(
        engine_, recipe,
        Pipeline::Setup{.clock = {setup_.stream}, .reuses = false, .priority = Priority::viewer});
  pipeline_->restart(recipe);
  pipeline_->push(frame);
  Packet packet = TRY(pipeline_->pop()->packet);
  packet.stamp = recorded.stamp;
  packet.format.rate = recorded.format.rate;
  return packet;
}

}  // namespace mjpegd
