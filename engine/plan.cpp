#include "engine/plan.h"

#include <algorithm>
#include <cmath>

#include "encoder/base/text.h"
#include "encoder/codecs.h"
#include "engine/period.h"

namespace mjpegd {
namespace {

Result<> check_recipe(const Recipe& recipe, const FrameFormat& format) {
  const Reshaping& reshaping = recipe.reshaping;
  const bool reshaped =
      reshaping !=
      Reshaping{.crop = reshaping.crop, .shape = reshaping.shape, .fit = reshaping.fit};
  TRY(place_mask(recipe.mask, format));
  if (format.bands > 1 && codec_info(recipe.settings.codec).keeps_samples && reshaped) {
    return Error{Error::Code::bad_option,
                 "bands can be cropped, but not scaled, turned or drawn on: leave those keys out"};
  }
  const PixelFormat& pixels = *format.pixels;
  if (recipe.settings.lossless && reshaping.rotate % 180 != 0 &&
      pixels.chroma_shift_x != pixels.chroma_shift_y)
    return Error{
        Error::Code::bad_option,
        "a quarter turn resamples this chroma, which is not lossless: leave one of them out"};
  const bool redrawn = reshaping.width > 0 || reshaping.height > 0 || reshaping.clock ||
                       !reshaping.caption.empty() ||
                       (reshaping.square_pixels && format.pixel_aspect != Ratio{});
  if (codec_info(recipe.settings.codec).keeps_samples && pixels.depth > 8 && redrawn)
    return Error{Error::Code::bad_option,
                 concat("scaling and text work in 8 bits, which would lose some of these ",
                        pixels.depth, ": leave them out, or give codec=jpeg")};
  if (recipe.settings.lossless && format.altered)
    return Error{Error::Code::bad_option,
                 "this input's samples must be converted, which is not lossless: give planar YUV, "
                 "RGB or grey, or leave lossless out"};
  if (recipe.levels && pixels.family != PixelFormat::Family::gray)
    return Error{Error::Code::bad_option,
                 "levels is for grey input, and this has colour: leave it out"};
  if (recipe.idle_fps && codec_info(recipe.settings.codec).keeps_samples) {
    if (format.bands > 1)
      return Error{Error::Code::bad_option,
                   "idle_fps would watch only the first band: leave it out"};
    if (pixels.family == PixelFormat::Family::gray && pixels.depth > 8 && !recipe.levels)
      return Error{Error::Code::bad_option,
                   "idle_fps sees 256 shades, and would miss small changes in deep grey: give "
                   "levels for the range that matters"};
  }
  if (recipe.hold && codec_info(recipe.settings.codec).keeps_samples)
    return Error{Error::Code::bad_option,
                 "hold saves bytes only in JPEG's patches: leave it out, or give codec=jpeg"};
  if (recipe.deinterlace == Deinterlace::on && format.bands > 1)
    return Error{Error::Code::bad_option, "deinterlace doesn't take bands: leave it out"};
  return check_settings(recipe.settings, format);
}

bool needs_deinterlacing(const Recipe& recipe, const FrameFormat& format) {
  constexpr int kLeastSide = 8;  // The filter needs neighbours, also in the chroma planes.
  if (recipe.deinterlace != Deinterlace::tagged) return recipe.deinterlace == Deinterlace::on;
  // Nothing may change a lossless picture unasked.
  return !recipe.settings.lossless && format.interlacing != Interlacing::none &&
         std::min(format.width, format.height) >= kLeastSide;
}

/// It lists the keys that leave the picture alone, so that no new key can be skipped by oversight.
bool leaves_picture_alone(const Recipe& recipe, const FrameFormat& format) {
  return recipe == Recipe{.fps = recipe.fps,
                          .idle_fps = recipe.idle_fps,
                          .reshaping = {.fit = recipe.reshaping.fit,
                                        .square_pixels = recipe.reshaping.square_pixels &&
                                                         format.pixel_aspect == Ratio{}},
                          .settings = {.filters = {.denoiser = recipe.settings.filters.denoiser},
                                       .patchable = recipe.settings.patchable},
                          .deinterlace = recipe.deinterlace};
}

Conversion conversion_for(const Recipe& recipe, const FrameFormat& format) {
  if (codec_info(recipe.settings.codec).keeps_samples) return {.mask = recipe.mask};
  return conversion_for_jpeg(format, recipe.mask, recipe.levels);
}

Preparation preparation_for(const Recipe& recipe, const FrameFormat& format) {
  const Filters& filters = recipe.settings.filters;
  Preparation preparation = {.mask = recipe.mask,
                             .deinterlace = needs_deinterlacing(recipe, format),
                             .stabilize = filters.stabilize,
                             .read_scene = recipe.idle_fps || recipe.hold,
                             .hold = recipe.hold,
                             .levels = recipe.levels};
  if (filters.denoises_over_time())
    preparation.denoising = Filtering{conversion_for(recipe, format), filters};
  preparation.compare = preparation.remember = preparation.read_scene || preparation.denoising;
  return preparation;
}

int most_shrink(const Recipe& recipe, const FrameFormat& format, const Geometry& geometry) {
  // A crop, the filters and `hold` are given in the whole picture's pixels.
  if (format.jpeg == Jpeg::no || format.jpeg == Jpeg::two_fields || recipe.reshaping.crop ||
      recipe.settings.filters.any() || recipe.hold)
    return 1;
  int shrink = 1;
  while (shrink < Conversion::kMostShrink &&
         2 * shrink * geometry.scaled.width <= geometry.window.size.width &&
         2 * shrink * geometry.scaled.height <= geometry.window.size.height)
    shrink *= 2;
  return shrink;
}

Ratio output_rate(const Recipe& recipe, Ratio input_rate) {
  return recipe.fps && period_of(*recipe.fps) > period_of(input_rate) ? *recipe.fps : input_rate;
}

Plan plain_plan(const Recipe& recipe, const FrameFormat& format) {
  Plan made;
  made.recipe = recipe;
  made.format = format;
  made.rate = output_rate(recipe, format.rate);
  return made;
}

Plan refused(Plan plan, Error refusal) {
  plan.route = Plan::Route::refuse;
  plan.refusal = std::move(refusal);
  return plan;
}

}  // namespace

Conversion conversion_for_jpeg(const FrameFormat& format, const Mask& mask,
                               std::optional<Levels> levels) {
  return {.mask = mask,
          .tone_map = format.transfer != TransferCurve::sdr && format.tone_map,
          .levels = levels};
}

void Preparation::add(const Preparation& other) {
  deinterlace |= other.deinterlace;
  stabilize |= other.stabilize;
  compare |= other.compare;
  remember |= other.remember;
  read_scene |= other.read_scene;
  hold |= other.hold;
  if (!levels) levels = other.levels;
  if (!denoising) denoising = other.denoising;
}

Plan plan(const Recipe& recipe, const FrameFormat& format) {
  Plan made = plain_plan(recipe, format);
  made.preparation = preparation_for(recipe, format);
  made.conversion = conversion_for(recipe, format);
  made.filters = recipe.settings.filters;
  FrameFormat picture = upright_format(format);
  if (const Result<> sound = check_recipe(recipe, picture); !sound)
    return refused(made, sound.error());

  // Tone mapping gives RGB, where a window may start at any pixel.
  if (made.conversion.tone_map) picture.pixels = find_pixel_format("gbrp");
  const Result<Geometry> geometry = geometry_of(recipe.reshaping, picture);
  if (!geometry) return refused(made, geometry.error());
  made.geometry = *geometry;
  made.conversion.shrink = most_shrink(recipe, format, *geometry);
  made.reshapes = recipe.reshaping != Reshaping{} || made.rate != format.rate;
  if (format.jpeg != Jpeg::passable || made.preparation.deinterlace) return made;

  Recipe unpainted = recipe;
  unpainted.mask = {};
  unpainted.reshaping.clock = false;
  unpainted.reshaping.caption.clear();
  if (leaves_picture_alone(unpainted, format))
    made.route = unpainted == recipe ? Plan::Route::pass : Plan::Route::splice;
  return made;
}

Plan plan_card(const Recipe& recipe, const FrameFormat& format) {
  Plan made = plain_plan(recipe, format);
  made.reshapes = true;
  const Result<Geometry> geometry = geometry_of(recipe.reshaping, format);
  if (!geometry) return refused(made, geometry.error());
  made.geometry = *geometry;
  return made;
}

Settings Plan::settings_for(const FrameStamp& stamp, Orientation as_it_came) const {
  Settings settings = recipe.settings;
  // A back end shares the bitrate out by the stated rate. Where frames really come at another, the
  // bitrate makes up for that.
  if (settings.bitrate > 0 && stamp.period) {
    const auto real = std::max(*stamp.period, recipe.fps ? period_of(*recipe.fps) : *stamp.period);
    const double bitrate = static_cast<double>(settings.bitrate) * (real / period_of(rate));
    settings.bitrate = std::llround(std::clamp<double>(bitrate, 1, kMaxBitrate));
  }
  const bool quality_is_open =
      !recipe.given.quality && settings.bitrate == 0 && settings.codec == Codec::jpeg;
  if (const jpeg::QuantizationTables* tables = stamp.camera_tables.get();
      tables != nullptr && quality_is_open) {
    const bool on_its_side = (as_it_came.degrees + recipe.reshaping.rotate) % 180 != 0;
    settings.quality = tables->quality;
    if (recipe.quality_percent == 100)
      settings.tables = on_its_side ? tables->transposed() : *tables;
  }
  settings.quality = std::max(settings.quality * recipe.quality_percent / 100,
                              std::min(settings.quality, recipe.least_quality));
  settings.klt &= !stamp.no_signal;  // A card has one band.
  return settings;
}

}  // namespace mjpegd
