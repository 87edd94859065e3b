#include "proto/y4m.h"

#include "encoder/base/arithmetic.h"
#include "encoder/base/text.h"

namespace mjpegd {
namespace {

/// The suffixes of 420 place its chroma. They say nothing of range.
const PixelFormat* find_colour_space(std::string_view tag) {
  const std::string name = lower(tag);
  if (name == "420jpeg" || name == "420mpeg2" || name == "420paldv")
    return find_pixel_format("i420");
  if (name == "444alpha") return find_pixel_format("i444");
  if (name.starts_with("mono")) return find_pixel_format("gray" + name.substr(4));
  return find_pixel_format(concat("yuv", name, name.size() == 3 ? "p" : ""));
}

Result<int> parse_side(std::string_view tag, std::string_view text) {
  if (text.empty()) {
    return Error{Error::Code::bad_header,
                 concat("the Y4M header has no ", tag, " tag: give the size, as in W640 H480")};
  }
  if (const auto side = parse_integer(text, 1, kMaxSide)) return static_cast<int>(*side);
  return Error{Error::Code::bad_size, concat("the Y4M header's size ", quote(concat(tag, text)),
                                             " is out of bounds: give 1 to ", kMaxSide)};
}

}  // namespace

Result<Y4mHeader> parse_y4m_header(std::string_view line) {
  line.remove_prefix(kY4mMagic.size());
  Y4mHeader header{.like_gstreamer = line.starts_with('C')};
  InputOptions& tags = header.tags;
  std::string_view width_text;
  std::string_view height_text;
  std::string_view colour_space;
  for (std::string_view tag = take_word(line); !tag.empty(); tag = take_word(line)) {
    const std::string_view value = tag.substr(1);
    if (tag[0] == 'W') width_text = value;
    if (tag[0] == 'H') height_text = value;
    if (tag[0] == 'C') colour_space = value;
    if (tag[0] == 'F') tags.rate = parse_ratio(value, ':');  // A zero term means "unknown".
    if (tag[0] == 'A') tags.pixel_aspect = parse_ratio(value, ':');
    if (tag == "It" || tag == "Im") tags.interlacing = Interlacing::top_field_first;
    if (tag == "Ib") tags.interlacing = Interlacing::bottom_field_first;
    if (tag == "XCOLORRANGE=FULL") tags.range = Range::full;
    if (tag == "XCOLORRANGE=LIMITED") tags.range = Range::limited;
    if (take_until(tag, '=') == "XYSCSS" && colour_space.empty()) colour_space = tag;
  }

  const int width = TRY(parse_side("W", width_text));
  const int height = TRY(parse_side("H", height_text));
  tags.size = Size{width, height};

  tags.pixels = find_colour_space(colour_space.empty() ? "420" : colour_space);
  if (tags.pixels == nullptr) {
    return Error{Error::Code::bad_header,
                 concat("the Y4M colour space ", quote(colour_space),
                        " is unknown: give C420, C411, C422, C444 or Cmono, or a deeper kind such "
                        "as C420p10 or Cmono16")};
  }
  header.alpha = lower(colour_space) == "444alpha";
  return header;
}

FrameMarker parse_frame_marker(std::string_view line) {
  constexpr std::string_view kMetaTag = " XMETA=";
  FrameMarker marker;
  if (const std::size_t meta = line.find(kMetaTag); meta != std::string_view::npos) {
    marker.meta = trimmed(line.substr(meta + kMetaTag.size()));
    line = line.substr(0, meta);
  }
  for (std::string_view tag = take_word(line); !tag.empty(); tag = take_word(line)) {
    const std::string_view key = take_until(tag, '=');
    if (key == "XPTS" && !marker.pts) marker.pts = parse_integer(tag, -kMaxPts, kMaxPts);
    if (key == "XBYTES") marker.bytes = parse_integer(tag, 1, INT64_MAX);
  }
  return marker;
}

FrameLayout gstreamer_layout(const PixelFormat& pixels, const FrameLayout& tight) {
  if (pixels.family != PixelFormat::Family::yuv || pixels.depth != 8) return tight;
  FrameLayout padded = tight;
  padded.bytes = 0;
  for (FrameLayout::Plane& plane : padded.planes) {
    plane.offset = padded.bytes;
    plane.stride = round_up<std::size_t>(plane.row_bytes, 4);
    const int row_multiple = plane.offset == 0 ? 1 << pixels.chroma_shift_y : 1;
    padded.bytes += plane.stride * round_up(plane.rows, row_multiple);
  }
  return padded;
}

}  // namespace mjpegd
