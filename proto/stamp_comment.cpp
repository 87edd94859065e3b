#include "proto/stamp_comment.h"

#include <algorithm>
#include <limits>

#include "encoder/base/text.h"

namespace mjpegd {
namespace {

using namespace std::string_view_literals;

constexpr std::string_view kTitle = "mjpegd-frame 1 ";
constexpr std::string_view kMetaKey = " meta=";
constexpr std::size_t kMarkerAndLength = 4;

/// How a codec's header takes a comment.
struct CommentSyntax {
  std::string_view start;    ///< Of every picture.
  std::string_view leaders;  ///< The second bytes of the markers that must come before a comment.
  std::string_view marker;
  std::string_view lead_in;  ///< Between the length and the text.
};

// JFIF and Exif must be first in a JPEG. In a codestream SIZ must be, and a 1 announces text.
constexpr std::array<CommentSyntax, 2> kSyntaxes = {
    {{"\xFF\xD8", "\xE0\xE1", "\xFF\xFE", ""}, {"\xFF\x4F", "\x51", "\xFF\x64", "\0\1"sv}}};

struct CommentPlace {
  const CommentSyntax& syntax;
  std::size_t at;
};

/// The marker segment that `rest` starts with, or nothing if that is not whole.
std::string_view first_segment(std::string_view rest) {
  if (rest.size() < kMarkerAndLength || rest[0] != '\xFF') return {};
  const std::size_t bytes = 2 + (bytes_of(rest)[2] << 8 | bytes_of(rest)[3]);
  return bytes >= kMarkerAndLength && bytes <= rest.size() ? rest.substr(0, bytes) : ""sv;
}

std::optional<CommentPlace> place_for_comment(std::string_view picture) {
  for (const CommentSyntax& syntax : kSyntaxes) {
    if (!picture.starts_with(syntax.start)) continue;
    for (std::size_t at = syntax.start.size();;) {
      const std::string_view segment = first_segment(picture.substr(at));
      if (segment.empty() || syntax.leaders.find(segment[1]) == std::string_view::npos)
        return CommentPlace{syntax, at};
      at += segment.size();
    }
  }
  return std::nullopt;
}

std::optional<StampComment> parse_comment_text(std::string_view text) {
  constexpr std::int64_t kLatestArrival = std::numeric_limits<std::int64_t>::max() / 1000;
  FrameStamp stamp;
  if (const std::size_t key = text.find(kMetaKey); key != std::string_view::npos) {
    const std::string_view meta = text.substr(key + kMetaKey.size());
    if (meta.size() > kMaxEscapedMetaBytes ||
        !std::ranges::all_of(meta, [](char one) { return one >= ' ' && one <= '~'; }))
      return std::nullopt;
    stamp.meta = std::make_shared<const std::string>(meta);
    text = text.substr(0, key);
  }
  Fields fields = split_fields(text);
  const auto arrival = parse_integer(take_field(fields, "arrival").value_or(""), 0, kLatestArrival);
  if (!arrival) return std::nullopt;
  stamp.arrival += std::chrono::microseconds(*arrival);
  stamp.pts = parse_integer(take_field(fields, "pts").value_or(""),
                            std::numeric_limits<std::int64_t>::min(),
                            std::numeric_limits<std::int64_t>::max());
  return StampComment{.stamp = std::move(stamp), .more = std::move(fields)};
}

}  // namespace

std::string with_stamp_comment(std::string_view picture, const FrameStamp& stamp,
                               const Fields& more) {
  const std::optional<CommentPlace> place = place_for_comment(picture);
  if (!place) return std::string(picture);
  std::string text =
      concat(place->syntax.lead_in, kTitle,
             "arrival=", stamp.arrival.time_since_epoch() / std::chrono::microseconds(1));
  if (stamp.pts) text += concat(" pts=", *stamp.pts);
  text += join_fields(more);
  if (stamp.meta) text += concat(kMetaKey, *stamp.meta);

  const std::optional<StampComment> old = find_stamp_comment(picture);
  const std::size_t length = 2 + text.size();
  std::string stamped;
  stamped.reserve(picture.size() + kMarkerAndLength + text.size());
  stamped.append(picture.substr(0, place->at)).append(place->syntax.marker);
  stamped.append({static_cast<char>(length >> 8), static_cast<char>(length)}).append(text);
  stamped.append(picture.substr(place->at + (old ? old->bytes : 0)));
  return stamped;
}

std::optional<StampComment> find_stamp_comment(std::string_view picture) {
  const std::optional<CommentPlace> place = place_for_comment(picture);
  if (!place) return std::nullopt;
  const std::string_view segment = first_segment(picture.substr(place->at));
  const std::string title = concat(place->syntax.lead_in, kTitle);
  if (!segment.starts_with(place->syntax.marker) ||
      !segment.substr(kMarkerAndLength).starts_with(title))
    return std::nullopt;
  std::optional<StampComment> comment =
      parse_comment_text(segment.substr(kMarkerAndLength + title.size()));
  if (!comment) return std::nullopt;
  comment->at = place->at;
  comment->bytes = segment.size();
  return comment;
}

}  // namespace mjpegd
