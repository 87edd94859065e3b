// GET /streams/NAME/recordings, which lists what was recorded.

#include <boost/json/parse.hpp>
#include <boost/json/serialize.hpp>
#include <boost/json/value.hpp>
#include <cmath>

#include "server/http/handlers.h"
#include "server/http/location.h"
#include "server/http/past.h"
#include "server/http/viewer_query.h"

namespace mjpegd {
namespace {

constexpr std::int64_t kUsualSpans = 1000;
constexpr std::int64_t kMostSpans = 10'000;
/// A page that has taken so long to read ends early.
constexpr std::chrono::seconds kTimeForAPage{1};

struct ListedSpan {
  Span span;
  std::int64_t output = 0;
  std::string when;
};

struct SpanListing {
  std::vector<ListedSpan> spans;
  WallTime next = WallTime::max();
};

struct SpanQuery {
  WallTime from;
  WallTime to;
  std::size_t limit = 0;
};

Result<SpanQuery> span_query(const Request& request) {
  const std::optional<WallTime> from = TRY(time_in_query(request, "from"));
  const std::optional<WallTime> to = TRY(time_in_query(request, "to"));
  const std::optional<std::string> text = query_value(request, "limit");
  const auto limit = text ? parse_integer(*text, 1, kMostSpans) : kUsualSpans;
  if (!limit)
    return errors::bad_option("limit can't be {}: give 1 to {}", quote(*text), kMostSpans);
  return SpanQuery{from.value_or(WallTime()), to.value_or(WallTime::max()),
                   static_cast<std::size_t>(*limit)};
}

Result<SpanListing> list_tracks(const std::vector<Track>& tracks, const SpanQuery& query,
                                const Recipe& streams, const FrameLimits& limits) {
  SpanListing listing;
  for (const Track& track : tracks) {
    const auto deadline = std::chrono::steady_clock::now() +
                          std::chrono::milliseconds(kTimeForAPage) / std::ssize(tracks);
    const SpanPage page =
        TRY(TrackReader(track, limits).list(query.from, query.to, query.limit, streams, deadline));
    const std::string when = find_option("when")->show({.occasions = {.when = track.when}});
    for (const Span& span : page.spans) listing.spans.push_back({span, track.output, when});
    listing.next = std::min(listing.next, page.next.value_or(WallTime::max()));
  }
  return listing;
}

Result<> add_nodes_listing(std::string_view text, SpanListing& listing) try {
  const auto time_of = [](const boost::json::value& seconds) {
    constexpr double kLatest = 9e9;
    return WallTime(std::chrono::microseconds(
        std::llround(1e6 * std::clamp(seconds.to_number<double>(), 0.0, kLatest))));
  };
  const boost::json::value page = boost::json::parse(text);
  for (const boost::json::value& one : page.at("spans").as_array()) {
    listing.spans.push_back(
        {{time_of(one.at("from")), time_of(one.at("to")),
          one.at("frames").to_number<std::uint64_t>(), one.at("bytes").to_number<std::uint64_t>()},
         one.at("output").to_number<std::int64_t>(),
         std::string(one.at("when").as_string())});
  }
  if (!page.at("next").is_null()) listing.next = std::min(listing.next, time_of(page.at("next")));
  return {};
} catch (const std::exception&) {
  return other_protocol_refusal();
}

/// Makes one page of those of several outputs and nodes. Spans that begin together stay together,
/// since `next` could not tell them apart.
void cut_to_page(SpanListing& listing, const SpanQuery& query) {
  std::vector<ListedSpan>& spans = listing.spans;
  const auto start = [](const ListedSpan& one) { return one.span.from; };
  std::ranges::stable_sort(spans, {}, start);
  const auto begun = std::ranges::lower_bound(spans, query.from, {}, start);
  if (const auto limit = static_cast<std::ptrdiff_t>(query.limit); spans.end() - begun > limit) {
    const auto cut = std::ranges::upper_bound(spans, start(begun[limit - 1]), {}, start);
    if (cut != spans.end()) listing.next = std::min(listing.next, start(*cut));
  }
  spans.erase(std::ranges::lower_bound(spans, listing.next, {}, start), spans.end());
}

/// The times keep their microseconds, which document() would round away.
std::string listing_json(const SpanListing& listing) {
  std::string spans;
  for (const auto& [span, output, when] : listing.spans) {
    spans += fmt::format(
        R"({}{{"from": {}, "to": {}, "frames": {}, "bytes": {}, "output": {}, "when": {}}})",
        spans.empty() ? "\n    " : ",\n    ", unix_seconds(span.from), unix_seconds(span.to),
        span.frames, span.bytes, output, boost::json::serialize(boost::json::string(when)));
  }
  return fmt::format("{{\n  \"spans\": [{}{}],\n  \"next\": {}\n}}\n", spans,
                     spans.empty() ? "" : "\n  ",
                     listing.next == WallTime::max() ? "null" : unix_seconds(listing.next));
}

}  // namespace

Answer get_recordings(const Exchange& exchange) {
  constexpr std::chrono::seconds kListingPatience{12};
  Past past(exchange);
  const std::optional<Response> refusal = co_await past.open(std::nullopt);
  if (refusal) co_return refusal;
  const Result<SpanQuery> query = span_query(exchange.request);
  const Result<Recipe> recipe = query ? past.present_recipe() : query.error();
  if (!recipe) co_return error_response(recipe.error());

  std::function<Result<SpanListing>()> work = [tracks = past.tracks(), query = *query,
                                               recipe = *recipe,
                                               &limits = exchange.service.hub.engine().limits] {
    return list_tracks(tracks, query, recipe, limits);
  };
  Result<SpanListing> listing = co_await past.run(std::move(work));
  if (!listing) co_return error_response(listing.error());
  const std::vector<Node> nodes = past.nodes();
  for (const Node& node : nodes) {
    const Response answer =
        co_await forward(exchange, node, past.stream(), Priority::viewer, kListingPatience);
    if (answer.status == 404) continue;
    if (answer.status != 200) co_return answer;
    if (const Result<> added = add_nodes_listing(text_of(answer.packet.bytes), *listing); !added)
      co_return error_response(added.error());
  }
  cut_to_page(*listing, *query);
  co_return json_response(listing_json(*listing));
}

}  // namespace mjpegd
