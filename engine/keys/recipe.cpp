#include "engine/keys/recipe.h"

#include "encoder/base/text.h"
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
  if (recipe.deinterlace == Deinterlace::on && format.bands > 1)
    return Error{Error::Code::bad_option, "deinterlace doesn't take bands: leave it out"};
  return check_settings(recipe.settings, format);
}

/// It lists the keys that leave the picture alone, so that no new key can be skipped by oversight.
bool passes_through(const Recipe& recipe, const FrameFormat& format) {
  const Recipe untouched = {.fps = recipe.fps,
                            .idle_fps = recipe.idle_fps,
                            .reshaping = {.fit = recipe.reshaping.fit,
                                          .square_pixels = recipe.reshaping.square_pixels &&
                                                           format.pixel_aspect == Ratio{}},
                            .settings = {.filters = {.denoiser = recipe.settings.filters.denoiser}},
                            .deinterlace = recipe.deinterlace};
  return format.jpeg == Jpeg::passable && recipe == untouched &&
         !applies_to(recipe.deinterlace, format);
}

Deinterlace deinterlacing(const Recipe& recipe) {
  const bool unasked = recipe.deinterlace == Deinterlace::tagged;
  return unasked && recipe.settings.lossless ? Deinterlace::off : recipe.deinterlace;
}

bool applies_to(Deinterlace deinterlace, const FrameFormat& format) {
  constexpr int kLeastSide = 8;  // The filter needs neighbours, also in the chroma planes.
  return deinterlace == Deinterlace::on ||
         (deinterlace == Deinterlace::tagged && format.interlacing != Interlacing::none &&
          std::min(format.width, format.height) >= kLeastSide);
}

bool is_squeezed(const Recipe& recipe, const FrameFormat& upright) {
  const Reshaping& reshaping = recipe.reshaping;
  const bool fills_box =
      reshaping.width > 0 && reshaping.height > 0 && reshaping.fit != Fit::contain;
  return upright.pixel_aspect != Ratio{} && !reshaping.square_pixels && !fills_box &&
         codec_info(recipe.settings.codec).shown_by_browsers;
}

const jpeg::QuantizationTables* kept_tables(const Recipe& recipe, const FrameStamp& stamp) {
  const Settings& settings = recipe.settings;
  const bool open = !recipe.given.quality && settings.bitrate == 0 && settings.codec == Codec::jpeg;
  return open ? stamp.camera_tables.get() : nullptr;
}

}  // namespace mjpegd
