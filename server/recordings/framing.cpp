#include "server/recordings/framing.h"

#include <algorithm>
#include <cmath>
#include <utility>

#include "proto/stamp_comment.h"
#include "server/log/errors.h"

namespace mjpegd {
namespace {

std::optional<Rectangle> overlap_of(const Rectangle& one, const Rectangle& other) {
  const int left = std::max(one.x, other.x);
  const int top = std::max(one.y, other.y);
  const int right = std::min(one.x + one.size.width, other.x + other.size.width);
  const int bottom = std::min(one.y + one.size.height, other.y + other.size.height);
  if (right <= left || bottom <= top) return {};
  return Rectangle{{right - left, bottom - top}, left, top};
}

enum class Rounding : std::uint8_t { outward, inward };

/// Where a part of the source is in the recorded picture, if it is there at all.
std::optional<Rectangle> place_in_past(const Rectangle& part, const Framing& framing, Size picture,
                                       Rounding rounding) {
  const Rectangle& window = framing.window;
  const std::optional<Rectangle> seen = overlap_of(part, window);
  if (!seen) return {};
  const auto along = [rounding](int start, int length, int whole, bool mirrored, int pixels) {
    constexpr double kReachOfScaling = 3;
    if (mirrored) start = whole - start - length;
    const double scale = static_cast<double>(pixels) / whole;
    const double first = static_cast<double>(start) * pixels / whole;
    const double last = static_cast<double>(start + length) * pixels / whole;
    // A crop's corner goes to the chroma grid, which must not move it outward.
    if (rounding == Rounding::inward)
      return std::pair(2 * static_cast<int>(std::ceil(first / 2)), static_cast<int>(last));
    const double smear = pixels == whole ? 0 : kReachOfScaling * std::max(scale, 1.0);
    return std::pair(static_cast<int>(std::floor(first - smear)),
                     static_cast<int>(std::ceil(last + smear)));
  };
  const Turn& turn = framing.turn;
  auto across = along(seen->x - window.x, seen->size.width, window.size.width, turn.from_the_right,
                      turn.transposed ? picture.height : picture.width);
  auto down = along(seen->y - window.y, seen->size.height, window.size.height, turn.from_the_bottom,
                    turn.transposed ? picture.width : picture.height);
  if (turn.transposed) std::swap(across, down);
  return overlap_of(
      {{across.second - across.first, down.second - down.first}, across.first, down.first},
      {picture});
}

Error cannot_hide(std::string_view key) {
  return errors::forbidden(
      "the stream's {0} can't be placed on what was recorded then, so that is not shown: read the "
      "file on the server, or change the {0}",
      key);
}

/// The parts of the stream's mask that the picture still lacks.
Result<Mask> mask_for_past(const Framing& framing, Size picture, const Mask& present) {
  const Result<std::vector<Rectangle>> parts = place_mask(present, framing.source);
  if (!parts) return cannot_hide("mask");
  Mask mask;
  for (const Rectangle& part : *parts) {
    if (std::ranges::any_of(framing.masked, [&](const auto& old) { return old.contains(part); }))
      continue;
    if (framing.loose) return cannot_hide("mask");
    if (const auto placed = place_in_past(part, framing, picture, Rounding::outward))
      mask.parts.push_back(*placed);
  }
  if (!mask.empty()) mask.drawn_on = picture;
  return mask;
}

bool cuts_picture(const Reshaping& reshaping) {
  return reshaping.crop ||
         (reshaping.fit == Fit::cover && reshaping.width > 0 && reshaping.height > 0);
}

Result<std::optional<Rectangle>> crop_for_past(const Framing& framing, Size picture,
                                               const Reshaping& streams, const PastViewer& viewer) {
  const Rectangle whole = {{framing.source.width, framing.source.height}};
  const std::optional<Rectangle>* asked = viewer.keys.find(&Reshaping::crop);
  Rectangle wanted = asked != nullptr ? asked->value_or(whole) : whole;
  TRY(check_inside("crop", wanted, whole.size));
  if (!viewer.is_admin && cuts_picture(streams)) {
    const Result<Geometry> shown = geometry_of(streams, framing.source);
    if (!shown || (framing.loose && framing.window == whole)) return cannot_hide("crop");
    if (asked != nullptr && !shown->window.contains(wanted))
      return errors::forbidden(
          "this crop would show what the stream's crop or fit cuts away: leave it out, or give the "
          "admin token");
    if (asked == nullptr) wanted = shown->window;
  }
  if (wanted.contains(framing.window)) return std::optional<Rectangle>();
  const std::optional<Rectangle> placed = place_in_past(wanted, framing, picture, Rounding::inward);
  if (!placed || framing.loose) return cannot_hide("crop");
  return placed;
}

/// As in live video, only the admin gets a picture without the stream's caption and clock.
Result<Reshaping> with_streams_text(Reshaping asked, const Framing& framing,
                                    const Reshaping& streams, const RecipePatch& keys) {
  const bool captions = !streams.caption.empty();
  if ((captions && keys.has(&Reshaping::caption) && asked.caption != streams.caption) ||
      (streams.clock && keys.has(&Reshaping::clock) && !asked.clock))
    return errors::forbidden(
        "these keys would change the stream's caption or clock: leave them out, or give the admin "
        "token");
  // A cut can take away the text that was recorded.
  const bool cuts = cuts_picture(asked);
  if (captions) asked.caption = cuts || !framing.has_caption ? streams.caption : "";
  if (streams.clock) asked.clock = cuts || !framing.has_clock;
  // The clock goes where a caption by itself stands, so that is drawn again below it.
  if (captions && asked.clock) asked.caption = streams.caption;
  return asked;
}

}  // namespace

Framing Framing::of(const Plan& plan) {
  const Recipe& recipe = plan.recipe;
  const Result<std::vector<Rectangle>> masked = place_mask(recipe.mask, plan.format);
  return {.source = upright_format(plan.format),
          .window = plan.geometry.window,
          .turn = Turn::of(recipe.reshaping.rotate, recipe.reshaping.flip),
          .masked = masked ? *masked : std::vector<Rectangle>(),
          .loose =
              recipe.settings.filters.stabilize || plan.format.ignored_orientation != Orientation{},
          .has_caption = !recipe.reshaping.caption.empty(),
          .has_clock = recipe.reshaping.clock};
}

Framing Framing::guess(const FrameFormat& picture, const Recipe& recipe) {
  const Reshaping& reshaping = recipe.reshaping;
  const bool scaled = reshaping.width > 0 || reshaping.height > 0;
  return {.source = picture,
          .window = {{picture.width, picture.height}},
          .loose = cuts_picture(reshaping) || reshaping.rotate != 0 || reshaping.flip ||
                   recipe.settings.filters.stabilize || (scaled && recipe.mask.needs_size()),
          .has_caption = !reshaping.caption.empty(),
          .has_clock = reshaping.clock};
}

Fields Framing::fields() const {
  const Size size = {source.width, source.height};
  Fields all = {{"source", show_size(size)}, {"pixels", std::string(source.pixels->name)}};
  if (const Ratio aspect = source.pixel_aspect; aspect != Ratio{})
    all.push_back({"aspect", fmt::format("{}:{}", aspect.numerator, aspect.denominator)});
  if (window != Rectangle{size}) all.push_back({"window", show_rectangle(window)});
  const std::string turned =
      fmt::format("{}{}{}", turn.from_the_right ? "x" : "", turn.from_the_bottom ? "y" : "",
                  turn.transposed ? "t" : "");
  if (!turned.empty()) all.push_back({"turn", turned});
  if (!masked.empty()) all.push_back({"masked", show_mask({masked})});
  if (loose) all.push_back({"loose", "on"});
  if (has_caption) all.push_back({"caption", "on"});
  if (has_clock) all.push_back({"clock", "on"});
  return all;
}

std::optional<Framing> Framing::parse(Fields fields) {
  const std::optional<Size> size = parse_size(take_field(fields, "source").value_or(""));
  const PixelFormat* pixels = find_pixel_format(take_field(fields, "pixels").value_or(""));
  const auto aspect = parse_ratio(take_field(fields, "aspect").value_or("1:1"), ':');
  const std::optional<Mask> mask = parse_mask(take_field(fields, "masked").value_or("off"));
  if (!size || pixels == nullptr || !aspect || !mask) return {};
  const std::optional<std::string> cut = take_field(fields, "window");
  const std::optional<Rectangle> part = cut ? parse_rectangle(*cut) : Rectangle{*size};
  if (!part) return {};
  const std::string turned = take_field(fields, "turn").value_or("");
  const auto has = [&turned](char letter) { return turned.find(letter) != std::string::npos; };
  return Framing{.source = {.pixels = pixels,
                            .width = size->width,
                            .height = size->height,
                            .pixel_aspect = *aspect},
                 .window = *part,
                 .turn = {has('t'), has('x'), has('y')},
                 .masked = mask->parts,
                 .loose = take_field(fields, "loose").has_value(),
                 .has_caption = take_field(fields, "caption").has_value(),
                 .has_clock = take_field(fields, "clock").has_value()};
}

std::string with_recorded_comment(const Packet& packet, std::optional<std::int64_t> producers_pts,
                                  const Plan* plan) {
  FrameStamp stamp = packet.stamp;
  stamp.pts = producers_pts;
  return with_stamp_comment(text_of(packet.bytes), stamp,
                            plan != nullptr ? Framing::of(*plan).fields() : Fields());
}

Result<Recipe> recipe_for_past(const Framing& framing, Size picture, const Recipe& streams,
                               const PastViewer& viewer) {
  Recipe recipe = viewer.keys.over(Recipe());
  recipe.fps = recipe.idle_fps = std::nullopt;
  recipe.mask = TRY(mask_for_past(framing, picture, streams.mask));
  recipe.reshaping.crop = TRY(crop_for_past(framing, picture, streams.reshaping, viewer));
  if (!viewer.is_admin)
    recipe.reshaping =
        TRY(with_streams_text(recipe.reshaping, framing, streams.reshaping, viewer.keys));
  return recipe;
}

}  // namespace mjpegd
