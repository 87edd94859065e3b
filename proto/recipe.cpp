#include "proto/recipe.h"

#include "encoder/codecs.h"

namespace mjpegd {

Result<> check_recipe(const Recipe& recipe, const FrameFormat& format) {
  const Reshaping& reshaping = recipe.reshaping;
  const bool reshaped =
      reshaping !=
      Reshaping{.crop = reshaping.crop, .shape = reshaping.shape, .fit = reshaping.fit};
  if (const auto placed = place_mask(recipe.mask, format); !placed) return placed.error();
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
  if (recipe.settings.lossless && pixels.depth > 8 && reshaped)
    return Error{Error::Code::bad_option,
                 "scaling, turning and text work in 8 bits, which is not lossless here: leave "
                 "them out, or lossless"};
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
  if (recipe.deinterlace && format.bands > 1)
    return Error{Error::Code::bad_option, "deinterlace doesn't take bands: leave it out"};
  return check_settings(recipe.settings, format);
}

/// It lists the keys that leave the picture alone, so that no new key can be skipped by oversight.
bool passes_through(const Recipe& recipe, const FrameFormat& format) {
  const Recipe untouched = {
      .fps = recipe.fps,
      .idle_fps = recipe.idle_fps,
      .reshaping = {.fit = recipe.reshaping.fit},
      .settings = {.filters = {.denoiser = recipe.settings.filters.denoiser}}};
  return format.jpeg == Jpeg::passable && recipe == untouched;
}

std::optional<std::string> interlacing_warning(const Recipe& recipe, const FrameFormat& format) {
  if (format.interlacing == Interlacing::none || recipe.deinterlace) return {};
  return "the input is interlaced, so motion will show combs: give the key deinterlace";
}

}  // namespace mjpegd
