#include "server/http/past.h"

#include <boost/json/parse.hpp>
#include <boost/json/serialize.hpp>
#include <boost/json/value.hpp>

#include "encoder/codecs.h"
#include "server/http/access.h"
#include "server/http/handlers.h"
#include "server/http/location.h"
#include "server/http/viewer_query.h"
#include "server/net/json_fields.h"
#include "server/net/metadata.h"

namespace mjpegd {
namespace {

using MaybePacket = std::optional<Packet>;

/// It is longer than a node waits for its disk, so that its refusal gets through.
constexpr std::chrono::seconds kRecorderPatience{12};
// One answer to another node ends after so much.
constexpr int kBatchFrames = 64;
constexpr std::size_t kBatchBytes = 1'000'000;
constexpr std::chrono::milliseconds kBatchTime{200};

/// The line before a frame's relay_head(). Only a codestream needs its format said.
std::string recorded_format_line(const Packet& packet) {
  if (!codec_info(packet.codec).keeps_samples) return "\n";
  return join_fields(show_options(spell_out(packet.format))) + "\n";
}

Result<std::deque<Packet>> parse_recorded_frames(const Packet& body) {
  std::deque<Packet> frames;
  for (std::string_view rest = text_of(body.bytes); !rest.empty();) {
    const Fields format = split_fields(take_until(rest, '\n'));
    const std::optional<RelayHead> head = parse_relay_head(take_until(rest, '\n'));
    if (!head || head->meta_bytes + head->bytes > rest.size()) return other_protocol_refusal();
    Packet& packet = frames.emplace_back(head->packet);
    if (!format.empty()) {
      const RecipePatch keys = TRY(RecipePatch::parse(format));
      packet.format = TRY(resolve_input(keys.options().input)).format;
    }
    if (head->meta_bytes > 0)
      packet.stamp.meta = std::make_shared<const std::string>(rest.substr(0, head->meta_bytes));
    packet.bytes = bytes_of(rest.substr(head->meta_bytes, head->bytes));
    packet.buffer = body.buffer;
    rest.remove_prefix(head->meta_bytes + head->bytes);
  }
  return frames;
}

/// What a stream's live picture is cut to and has drawn on it, by its status.
Result<Reshaping> reshaping_in_status(std::string_view status) {
  boost::system::error_code error;
  const boost::json::value parsed = boost::json::parse(status, error);
  const boost::json::value* output = parsed.find_pointer("/output", error);
  if (output == nullptr) return other_protocol_refusal();
  Fields keys = TRY(parse_json_fields(boost::json::serialize(*output)));
  static constexpr std::array kReshapingKeys = {
      "crop", "width", "height", "fit", "square_pixels", "rotate", "flip", "clock", "caption"};
  std::erase_if(keys, [](const Field& field) {
    return std::ranges::find(kReshapingKeys, field.key) == kReshapingKeys.end();
  });
  return TRY(RecipePatch::parse(keys)).options().output.reshaping;
}

}  // namespace

Past::Past(const Exchange& exchange) : exchange_(exchange), stream_(stream_name(exchange)) {}

/// The replay is destroyed on a replay thread, since to close a file can take long.
Past::~Past() {
  try {
    if (replay_) seat_->post([replay = std::move(replay_), seat = seat_] {});
  } catch (const std::bad_alloc&) {  // NOLINT(bugprone-empty-catch): it is destroyed here instead.
  }
}

Answer Past::open(std::optional<Codec> codec) {
  const Service& service = exchange_.service;
  const Clearance clearance = clearance_of(exchange_, stream_);
  if (clearance == Clearance::link)
    co_return error_response(
        errors::forbidden("a link shows only what is live: give a token to see recordings"));
  if (!exchange_.request.from_node) co_await service.cluster.refresh();

  Playback own = service.playback(stream_);
  std::vector<RemoteStream> others;
  if (!exchange_.request.from_node) others = service.cluster.directory().recorders(stream_);
  const bool for_viewers =
      (own.tracks.empty() || own.for_viewers) &&
      std::ranges::all_of(others, [](const auto& one) { return one.advert.playback == "view"; });
  needs_ = for_viewers ? Right::view : Right::admin;
  as_admin_ = clearance == Clearance::admin;
  if (const Result<> allowed = check(); !allowed)
    co_return refuse_access(exchange_, allowed.error());
  if (!for_viewers && !as_admin_)
    co_return error_response(errors::forbidden(
        "only the admin may see this stream's recordings: give the admin token, or give the stream "
        "playback=view"));
  if (own.tracks.empty() && others.empty())
    co_return error_response(
        404, "not_found",
        fmt::format("no stream {} is recorded: give it an --output that writes files",
                    quote(stream_)));

  for (const RemoteStream& other : others) {
    if (other.reachable) remotes_.push_back({other.node});
  }
  if (own.tracks.empty() && remotes_.empty())
    co_return error_response(errors::unavailable("node {} has the recordings, and does not answer",
                                                 to_string(others[0].node.address)));
  const Result<> chosen = choose_tracks(std::move(own.tracks), codec);
  const Result<RecipePatch> keys = chosen ? output_keys_in(exchange_.request) : chosen.error();
  if (!keys) co_return error_response(keys.error());
  if (const Codec* asked = keys->find(&Settings::codec); asked != nullptr && *asked != codec)
    co_return error_response(errors::bad_option("this URL decides the codec: leave codec out"));
  const auto seat = service.replay_threads.take_seat(/*for_admin=*/as_admin_);
  if (!seat) co_return error_response(seat.error());
  seat_ = *seat;
  codec_ = codec;
  replay_ = std::make_shared<Replay>(service.hub.engine(),
                                     Replay::Setup{stream_, tracks_, {*keys, as_admin_}, codec});
  co_return std::nullopt;
}

Result<> Past::choose_tracks(std::vector<Track> all, std::optional<Codec> codec) {
  tracks_ = std::move(all);
  if (const std::optional<std::string> named = query_value(exchange_.request, "output")) {
    std::erase_if(tracks_, [&](const Track& track) {
      return *named != std::to_string(track.output) &&
             *named != lower(track.recording->path().filename().native());
    });
    if (!tracks_.empty() || !remotes_.empty() || exchange_.request.from_node) return {};
    return errors::bad_option(
        "output can't be {}: give the number that /recordings shows, or a name such as door.mkv",
        quote(*named));
  }
  const Recipe streams = TRY(present_recipe());
  const auto suits = [&](const Track& track) {
    return !codec || track.keys.over(streams).settings.codec == *codec;
  };
  if (std::ranges::any_of(tracks_, suits)) std::erase_if(tracks_, std::not_fn(suits));
  // An output with no keys of its own has the picture that the stream's viewers had.
  std::ranges::stable_partition(tracks_, [](const Track& track) { return track.keys.empty(); });
  return {};
}

Result<> Past::check() const {
  const Playback own = exchange_.service.playback(stream_);
  const bool needs_admin = as_admin_ || (!own.tracks.empty() && !own.for_viewers);
  return exchange_.check(needs_admin ? Right::admin : needs_, stream_);
}

std::vector<Node> Past::nodes() const {
  std::vector<Node> all;
  std::ranges::transform(remotes_, std::back_inserter(all), &Remote::node);
  return all;
}

Result<Recipe> Past::present_recipe() const {
  const Hub& hub = exchange_.service.hub;
  const std::shared_ptr<Stream> found = hub.find(stream_);
  Recipe recipe = found ? found->recipe() : Recipe();
  if (!found) recipe = TRY(hub.options_for(stream_, {})).output;
  // A mask spreads to every node, but a PATCH or a producer's keys stay with the live picture.
  if (const auto owner = as_admin_ ? std::nullopt : exchange_.service.cluster.owner(stream_))
    recipe.reshaping = TRY(reshaping_in_status(owner->advert.status));
  return recipe;
}

bool Past::outdated() const {
  const Result<Recipe> present = present_recipe();
  return !present || *present != recipe_;
}

Task<Result<MaybePacket>> Past::find(Seek seek, WallTime time, bool reads_on) {
  CO_TRY(check());
  const Result<Recipe> present = present_recipe();
  if (!present) co_return present.error();
  if (std::exchange(recipe_, *present) != *present) {
    for (Remote& remote : remotes_) remote = {remote.node};
  }

  Result<MaybePacket> best;
  if (!tracks_.empty()) {
    std::function<Result<MaybePacket>()> work = [replay = replay_, seek, time, recipe = recipe_] {
      return replay->find(seek, time, recipe);
    };
    best = co_await run(std::move(work));
    if (!best) co_return best;
  }
  for (Remote& remote : remotes_) {
    if (*best && seek == Seek::after && Wakeup::Clock::now() < remote.dry_until) continue;
    Result<MaybePacket> theirs = co_await find_on(remote, seek, time, reads_on);
    if (!theirs) co_return theirs;
    if (*theirs && (!*best || is_nearer(seek, **theirs, **best))) best = std::move(theirs);
  }
  // Anyone who can write the folder can write a comment, and this goes into JSON of our own.
  if (*best && (*best)->stamp.meta && !is_metadata(*(*best)->stamp.meta))
    (*best)->stamp.meta.reset();
  co_return best;
}

Task<Result<MaybePacket>> Past::find_on(Remote& remote, Seek seek, WallTime time, bool reads_on) {
  if (seek == Seek::after && remote.ahead_of && time >= *remote.ahead_of) {
    remote.ahead_of = time;
    while (!remote.ahead.empty() && remote.ahead.front().stamp.arrival <= time)
      remote.ahead.pop_front();
    if (!remote.ahead.empty()) co_return MaybePacket(remote.ahead.front());
  }
  remote = {remote.node};
  Target target = {fmt::format("{}/{}/recorded", kNodeStreamsPath, stream_),
                   exchange_.request.target.query};
  const Fields own = {
      {"seek", std::to_string(static_cast<int>(seek))},
      {"time_us", std::to_string(time.time_since_epoch() / std::chrono::microseconds(1))},
      {"reads_on", reads_on ? "on" : "off"},
      {"as", std::string(codec_ ? codec_info(*codec_).name : "recorded")}};
  target.query.insert(target.query.end(), own.begin(), own.end());
  const Field clearance = {
      std::string(kClearanceHeader),
      std::string(clearance_name(as_admin_ ? Clearance::admin : Clearance::viewer))};
  const HttpRequest request = {.target = show_target(target), .headers = {clearance}};
  const Result<NodeAnswer> answer = co_await exchange_.service.cluster.ask(
      remote.node, request, Priority::viewer, kRecorderPatience);
  if (!answer) co_return errors::unavailable(answer.error().message);
  if (const int status = answer->head.status; status != 200 && status != 404) {
    const Error refusal = refusal_in(*answer);
    if (status == 403) co_return errors::forbidden(refusal.message);
    co_return status == 400 ? refusal : errors::unavailable(refusal.message);
  }
  const Result<std::deque<Packet>> frames =
      parse_recorded_frames(answer->head.status == 200 ? answer->body : Packet());
  if (!frames) co_return frames.error();
  if (seek == Seek::after) {
    remote.ahead = *frames;
    remote.ahead_of = time;
    if (frames->empty()) remote.dry_until = Wakeup::Clock::now() + std::chrono::seconds(1);
  }
  co_return frames->empty() ? MaybePacket() : MaybePacket(frames->front());
}

Answer get_recorded_frames(const Exchange& exchange) {
  const auto number = [&](std::string_view key, std::int64_t least, std::int64_t most) {
    return parse_integer(query_value(exchange.request, key).value_or(""), least, most);
  };
  const auto seek = number("seek", 0, static_cast<int>(Seek::after));
  const auto micros = number("time_us", -1, INT64_MAX / 1024);
  if (!exchange.request.from_node || !seek || !micros)
    co_return error_response(other_protocol_refusal());
  const CodecInfo* named = find_codec(query_value(exchange.request, "as").value_or(""));
  std::optional<Codec> codec;
  if (named != nullptr) codec = named->codec;
  Past past(exchange);
  const std::optional<Response> refusal = co_await past.open(codec);
  if (refusal) co_return refusal;

  const bool reads_on = query_value(exchange.request, "reads_on") == "on";
  const Wakeup::Clock::time_point deadline = Wakeup::Clock::now() + kBatchTime;
  WallTime time(std::chrono::microseconds{*micros});
  Response response = {.content_type = "application/octet-stream"};
  for (int count = 0; count < (reads_on ? kBatchFrames : 1); ++count) {
    const Result<MaybePacket> found = co_await past.find(static_cast<Seek>(*seek), time);
    if (!found && count == 0) co_return error_response(found.error());
    if (!found || !*found) break;
    const Packet& packet = **found;
    response.text += recorded_format_line(packet) + relay_head(packet);
    response.text += text_of(packet.bytes);
    time = packet.stamp.arrival;
    if (response.text.size() > kBatchBytes || Wakeup::Clock::now() > deadline) break;
  }
  co_return response;
}

}  // namespace mjpegd
