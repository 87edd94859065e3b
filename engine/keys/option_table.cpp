#include "engine/keys/option_table.h"

#include <algorithm>
#include <array>
#include <filesystem>
#include <optional>

#include "encoder/base/text.h"
#include "encoder/codecs.h"
#include "encoder/filters/denoisers.h"
#include "engine/keys/values.h"

namespace mjpegd {
namespace {

using Text = std::string_view;
using enum Option::Side;
using enum Option::Type;

constexpr std::int64_t kMaxFrameCeiling = 2'000'000'000;
constexpr std::size_t kMaxCaptionBytes = 256;

// Names stand in the order of their enumerators.
constexpr std::array<Text, 2> kRanges = {"limited", "full"};
constexpr std::array<Text, 3> kMatrices = {"601", "709", "2020"};
constexpr std::array<Text, 2> kCodings = {"standard", "compact"};
constexpr std::array<Text, 3> kFits = {"stretch", "contain", "cover"};
constexpr std::array<Text, 3> kFlips = {"h", "v", "hv"};
constexpr std::array<Text, 5> kSamplings = {"source", "420", "422", "444", "gray"};

template <class Enum>
bool read_name(Text value, std::span<const Text> names, Enum& field) {
  const auto found = std::find(names.begin(), names.end(), value);
  if (found != names.end()) field = static_cast<Enum>(found - names.begin());
  return found != names.end();
}

template <class Enum>
bool read_name(Text value, std::span<const Text> names, std::optional<Enum>& field) {
  field.reset();
  return value == "auto" || value == "off" || read_name(value, names, field.emplace());
}

template <class Enum>
std::string show_name(std::span<const Text> names, Enum field) {
  return std::string(names[static_cast<std::size_t>(field)]);
}

template <class Enum>
std::string show_name(std::span<const Text> names, std::optional<Enum> field) {
  return field ? show_name(names, *field) : "";
}

/// Where `least` is 0, that is also what `off` means.
bool read_integer(Text value, int least, int most, int& field) {
  const auto number = parse_integer(value == "off" ? "0" : value, least, most);
  field = static_cast<int>(number.value_or(0));
  return number.has_value();
}

std::string show_unless_off(std::int64_t field) { return field == 0 ? "" : concat(field); }

bool read_amount(Text value, std::int64_t most, std::int64_t& field) {
  field = parse_amount(value, most).value_or(0);
  return field > 0 || value == "off" || value == "0";
}

template <class T>
bool read_unless_off(Text value, std::optional<T> (*parse)(Text), std::optional<T>& field) {
  field = parse(value);
  return field || value == "off";
}

bool read_mask(Text value, Options& options) {
  const std::optional<Mask> mask = parse_mask(value);
  options.output.mask = mask.value_or(Mask());
  return mask.has_value();
}

/// Whether it is UTF-8, without control characters or line breaks.
bool is_line_of_text(Text text) try {
  const std::u32string letters =
      std::filesystem::path(std::u8string(text.begin(), text.end())).u32string();
  return std::ranges::none_of(letters, [](char32_t c) {
    return c < ' ' || (c >= 0x7F && c < 0xA0) || c == 0x2028 || c == 0x2029 ||
           (c >= 0xD800 && c < 0xE000);
  });
} catch (const std::filesystem::filesystem_error&) {
  return false;
}

bool read_caption(Text value, Options& options) {
  options.output.reshaping.caption = value == "off" ? "" : value;
  return value.size() <= kMaxCaptionBytes && is_line_of_text(value);
}

bool read_rotate(Text value, Options& options) {
  int& degrees = options.output.reshaping.rotate;
  return read_integer(value, 0, 270, degrees) && degrees % 90 == 0;
}

bool read_switch(Text value, bool& field) {
  field = parse_switch(value).value_or(false);
  return parse_switch(value).has_value();
}

std::string show_switch(bool field) { return field ? "on" : ""; }

bool read_denoise(Text value, Options& options) {
  double& noise = options.output.settings.filters.denoise;
  if (value == "auto" || value == "on" || value == "true") {
    noise = Filters::kAuto;
    return true;
  }
  const std::optional<double> given = value == "off" || value == "false" ? 0 : parse_decimal(value);
  noise = given.value_or(0);
  return given && (noise == 0 || (noise >= 0.1 && noise <= Filters::kMaxNoise));
}

std::string show_denoise(const Options& options) {
  const double noise = options.output.settings.filters.denoise;
  return noise == Filters::kAuto ? "auto" : noise == 0 ? "" : show_decimal(noise);
}

bool read_denoiser(Text value, Options& options) {
  const auto found =
      std::ranges::find(filters::denoiser_table(), value, &filters::DenoiserInfo::name);
  if (found == filters::denoiser_table().end()) return false;
  options.output.settings.filters.denoiser = found->denoiser;
  return true;
}

std::string show_denoiser(const Options& options) {
  return std::string(filters::denoiser_info(options.output.settings.filters.denoiser).name);
}

bool read_codec(Text value, Options& options) {
  const CodecInfo* found =
      find_codec(value == "mjpeg" || value == "mjpg" || value == "jpg" ? "jpeg" : value);
  if (found != nullptr) options.output.settings.codec = found->codec;
  return found != nullptr;
}

bool read_format(Text value, Options& options) {
  options.input.pixels = find_pixel_format(value);
  options.input.named_full_range = value.starts_with("yuvj");
  options.input.jpeg = value == "mjpeg" || value == "mjpg" || value == "jpeg";
  return options.input.pixels != nullptr || options.input.jpeg || value == "off";
}

std::string show_format(const Options& options) {
  if (options.input.jpeg) return "mjpeg";
  return options.input.pixels != nullptr ? std::string(options.input.pixels->name) : "";
}

/// For the keys that are `auto` or else `other`.
bool read_auto_or(Text value, Text other, std::optional<bool>& field) {
  field = value == "auto";
  return value == "auto" || value == other;
}

std::string show_auto_or(Text other, std::optional<bool> field) {
  return field ? std::string(*field ? "auto" : other) : "";
}

bool read_deinterlace(Text value, Options& options) {
  const std::optional<bool> on = parse_switch(value);
  options.output.deinterlace = !on ? Deinterlace::tagged : *on ? Deinterlace::on : Deinterlace::off;
  return on || value == "auto";
}

std::string show_deinterlace(const Options& options) {
  const Deinterlace deinterlace = options.output.deinterlace;
  return deinterlace == Deinterlace::tagged ? "auto" : show_switch(deinterlace == Deinterlace::on);
}

bool read_levels(Text value, Options& options) {
  std::optional<Levels>& levels = options.output.levels;
  levels.reset();
  if (value == "auto") levels.emplace();
  if (value == "auto" || value == "off") return true;
  const auto black = parse_integer(take_until(value, '-'), 0, UINT16_MAX);
  const auto white = parse_integer(value, 0, UINT16_MAX);
  if (black && white && *black < *white)
    levels = {static_cast<int>(*black), static_cast<int>(*white)};
  return levels.has_value();
}

std::string show_levels(const Options& options) {
  const std::optional<Levels>& levels = options.output.levels;
  if (!levels) return "";
  return *levels == Levels{} ? "auto" : concat(levels->black, "-", levels->white);
}

std::string show_ratio(const std::optional<Ratio>& field) {
  if (!field) return "";
  return concat(field->numerator, field->denominator == 1 ? "" : concat("/", field->denominator));
}

constexpr std::array kOptions = {
    Option{"size", input, text, "WIDTHxHEIGHT, from 1x1 to 16384x16384",
           "The size of raw frames. Without it, the input must describe itself",
           [](Text v, Options& o) { return read_unless_off(v, parse_size, o.input.size); },
           [](const Options& o) { return o.input.size ? show_size(*o.input.size) : ""; }},
    Option{"format", input, text,
           "i420 yv12 nv12 nv21 nv16 nv24 i411 i422 i444 yuyv uyvy yvyu gray rgb24 bgr24 rgba bgra "
           "argb abgr rgb565le p010; FFmpeg's name for one of them, for deeper planar or for "
           "Bayer, such as yuv420p10le or bayer_rggb8; or mjpeg",
           "The layout of raw frames; by default i420", read_format, show_format},
    Option{"stride", input, integer, "a number of bytes, to 131072",
           "The length of a padded row of the first plane",
           [](Text v, Options& o) { return read_integer(v, 0, kMaxStride, o.input.stride); },
           [](const Options& o) { return show_unless_off(o.input.stride); }},
    Option{"plane_height", input, integer, "a number of rows, to 32768",
           "The height of a padded first plane",
           [](Text v, Options& o) {
             return read_integer(v, 0, kMaxPlaneHeight, o.input.plane_height);
           },
           [](const Options& o) { return show_unless_off(o.input.plane_height); }},
    Option{
        "bands", input, integer, "1 to 256",
        "The grey planes in each raw frame of a cube; their format is gray16le by default",
        [](Text v, Options& o) { return v != "0" && read_integer(v, 0, kMaxBands, o.input.bands); },
        [](const Options& o) { return show_unless_off(o.input.bands); }},
    Option{"rate", input, text, "a positive number or fraction: 30, 29.97, 30000/1001",
           "Frames a second; by default the input's, else 30",
           [](Text v, Options& o) { return read_unless_off(v, parse_rate, o.input.rate); },
           [](const Options& o) { return show_ratio(o.input.rate); }},
    Option{
        "pixel_aspect", input, text, "a positive number or fraction: 1, 16/15",
        "A pixel's width over its height; by default the input's, else 1",
        [](Text v, Options& o) { return read_unless_off(v, parse_fraction, o.input.pixel_aspect); },
        [](const Options& o) { return show_ratio(o.input.pixel_aspect); }},
    Option{"range", input, text, "auto, limited or full",
           "The input's levels. auto is its tag, else limited for YUV",
           [](Text v, Options& o) { return read_name(v, kRanges, o.input.range); },
           [](const Options& o) { return show_name(kRanges, o.input.range); }},
    Option{"matrix", input, text, "auto, 601, 709 or 2020",
           "The input's colour matrix. auto is its tag, else 709 for limited-range HD",
           [](Text v, Options& o) { return read_name(v, kMatrices, o.input.matrix); },
           [](const Options& o) { return show_name(kMatrices, o.input.matrix); }},

    Option{"markers", input, toggle, "on or off",
           "Each raw frame or JPEG follows a FRAME line, which can give its time and metadata",
           [](Text v, Options& o) { return read_switch(v, o.input.markers); },
           [](const Options& o) { return show_switch(o.input.markers); }},
    Option{"orientation", input, text, "auto or ignore",
           "auto, the default, turns a picture upright as its tags say",
           [](Text v, Options& o) { return read_auto_or(v, "ignore", o.input.follow_orientation); },
           [](const Options& o) { return show_auto_or("ignore", o.input.follow_orientation); }},
    Option{
        "tonemap", input, text, "auto or off",
        "auto, the default, brings video that is tagged as HDR, BT.2020 or P3 to sRGB for a JPEG",
        [](Text v, Options& o) { return read_auto_or(v, "off", o.input.tone_map); },
        [](const Options& o) { return show_auto_or("off", o.input.tone_map); }},

    Option{"quality", output, integer, "1 to 100",
           "On libjpeg's scale; by default that of a JPEG input, and else 80",
           [](Text v, Options& o) { return read_integer(v, 1, 100, o.output.settings.quality); },
           [](const Options& o) { return concat(o.output.settings.quality); }, false,
           &Recipe::Given::quality},
    Option{"coding", output, text, "standard or compact",
           "standard is fit for RTP; compact takes fewer bytes, and is still baseline JPEG",
           [](Text v, Options& o) { return read_name(v, kCodings, o.output.settings.coding); },
           [](const Options& o) { return show_name(kCodings, o.output.settings.coding); }, false,
           &Recipe::Given::coding},
    Option{
        "bitrate", output, integer, "bits a second, such as 800k or 20M, to 1000G; or off",
        "A rate to hold: quality follows it",
        [](Text v, Options& o) { return read_amount(v, kMaxBitrate, o.output.settings.bitrate); },
        [](const Options& o) { return show_unless_off(o.output.settings.bitrate); }},
    Option{"max_bytes", output, integer, "a number of bytes, such as 150k, to 2G; or off",
           "A ceiling on each frame: quality falls to meet it",
           [](Text v, Options& o) {
             return read_amount(v, kMaxFrameCeiling, o.output.settings.max_bytes);
           },
           [](const Options& o) { return show_unless_off(o.output.settings.max_bytes); }},
    Option{"sampling", output, text, "source, 420, 422, 444 or gray",
           "The JPEG's chroma sampling; by default the source's, and 420 for RGB",
           [](Text v, Options& o) { return read_name(v, kSamplings, o.output.settings.sampling); },
           [](const Options& o) { return show_name(kSamplings, o.output.settings.sampling); },
           false, &Recipe::Given::sampling},
    Option{"restart", output, integer, "0 to 65279",
           "MCUs between restart markers; by default 0, for none",
           [](Text v, Options& o) {
             return read_integer(v, 0, kMaxRestart, o.output.settings.restart);
           },
           [](const Options& o) { return concat(o.output.settings.restart); }, false,
           &Recipe::Given::restart},
    Option{"fps", output, text, "a positive number or fraction: 5, 0.5, 1/60; or off",
           "A ceiling on frames a second",
           [](Text v, Options& o) { return read_unless_off(v, parse_rate, o.output.fps); },
           [](const Options& o) { return show_ratio(o.output.fps); }},
    Option{"idle_fps", output, text, "a positive number or fraction: 1, 0.2, 1/60; or off",
           "A ceiling on frames a second while nothing moves",
           [](Text v, Options& o) { return read_unless_off(v, parse_rate, o.output.idle_fps); },
           [](const Options& o) { return show_ratio(o.output.idle_fps); }},
    Option{"crop", output, text, "WIDTHxHEIGHT+X+Y, such as 640x480+100+0; or off",
           "The part of the picture to keep",
           [](Text v, Options& o) {
             return read_unless_off(v, parse_rectangle, o.output.reshaping.crop);
           },
           [](const Options& o) {
             const std::optional<Rectangle>& crop = o.output.reshaping.crop;
             return crop ? show_rectangle(*crop) : "";
           }},
    Option{"width", output, integer, "1 to 16384, or off",
           "The width to scale to. Alone, it keeps the shape",
           [](Text v, Options& o) {
             return v != "0" && read_integer(v, 0, kMaxSide, o.output.reshaping.width);
           },
           [](const Options& o) { return show_unless_off(o.output.reshaping.width); }},
    Option{"height", output, integer, "1 to 16384, or off",
           "The height to scale to. Alone, it keeps the shape",
           [](Text v, Options& o) {
             return v != "0" && read_integer(v, 0, kMaxSide, o.output.reshaping.height);
           },
           [](const Options& o) { return show_unless_off(o.output.reshaping.height); }},
    Option{"fit", output, text, "stretch, contain or cover",
           "With both width and height: contain keeps the whole picture and its shape, and cover "
           "crops it; by default stretch",
           [](Text v, Options& o) {
             return read_name(v == "off" ? kFits[0] : v, kFits, o.output.reshaping.fit);
           },
           [](const Options& o) { return show_name(kFits, o.output.reshaping.fit); }},
    Option{"square_pixels", output, toggle, "on or off",
           "Scales anamorphic video to square pixels. Viewers and .jpg files get that by default",
           [](Text v, Options& o) { return read_switch(v, o.output.reshaping.square_pixels); },
           [](const Options& o) { return show_switch(o.output.reshaping.square_pixels); }},
    Option{"rotate", output, integer, "90, 180, 270 or off", "Degrees clockwise, after scaling",
           read_rotate,
           [](const Options& o) { return show_unless_off(o.output.reshaping.rotate); }},
    Option{"flip", output, text, "h, v, hv or off",
           "A mirror, after rotating: h swaps left and right",
           [](Text v, Options& o) { return read_name(v, kFlips, o.output.reshaping.flip); },
           [](const Options& o) { return show_name(kFlips, o.output.reshaping.flip); }},
    Option{"clock", output, toggle, "on or off", "Draws the time and the stream's name",
           [](Text v, Options& o) { return read_switch(v, o.output.reshaping.clock); },
           [](const Options& o) { return show_switch(o.output.reshaping.clock); }},
    Option{kFreeTextKey, output, text, "one line of UTF-8, of at most 256 bytes; or off",
           "Text to draw in the top left corner", read_caption,
           [](const Options& o) { return o.output.reshaping.caption; }},
    Option{"mask", output, text,
           "up to 32 of WIDTHxHEIGHT+X+Y with commas between, which may end in @WIDTHxHEIGHT, the "
           "picture that they lie in; or off",
           "Parts of the upright picture to black out, before all else", read_mask,
           [](const Options& o) { return show_mask(o.output.mask); }, true},
    Option{"denoise", output, text, "auto; the noise's deviation in 8-bit levels, to 50; or off",
           "Removes noise before encoding", read_denoise, show_denoise, true},
    Option{"denoiser", output, text, "bilateral, wavelet or temporal",
           "How; by default bilateral. temporal suits a fixed camera", read_denoiser, show_denoiser,
           true},
    Option{"stabilize", output, toggle, "on or off", "Steadies a shaking camera",
           [](Text v, Options& o) { return read_switch(v, o.output.settings.filters.stabilize); },
           [](const Options& o) { return show_switch(o.output.settings.filters.stabilize); }, true},
    Option{"deinterlace", output, toggle, "auto, on or off",
           "Makes a progressive frame of each interlaced one. By default that is auto: when the "
           "input is tagged as interlaced",
           read_deinterlace, show_deinterlace, true},
    Option{"levels", output, text, "auto; two samples, such as 500-4000; or off",
           "The grey samples that become black and white in a JPEG", read_levels, show_levels,
           true},
    Option{"passthrough", output, toggle, "on or off",
           "JPEG input goes out as it came, unless a key bears on its picture; by default on, and "
           "off in encode",
           [](Text v, Options& o) { return read_switch(v, o.output.passthrough); },
           [](const Options& o) { return show_switch(o.output.passthrough); }},
    Option{"codec", output, text, "jpeg or j2k",
           "JPEG 2000 keeps the samples' depth and colours as they came; by default jpeg",
           read_codec,
           [](const Options& o) { return std::string(codec_info(o.output.settings.codec).name); }},
    Option{"lossless", output, toggle, "on or off",
           "JPEG 2000 that decodes to the very same samples",
           [](Text v, Options& o) { return read_switch(v, o.output.settings.lossless); },
           [](const Options& o) { return show_switch(o.output.settings.lossless); }},
    Option{"klt", output, toggle, "on or off",
           "JPEG 2000 of a cube's eigen-bands, which takes fewer bytes",
           [](Text v, Options& o) { return read_switch(v, o.output.settings.klt); },
           [](const Options& o) { return show_switch(o.output.settings.klt); }},

    Option{"adapt", viewer, toggle, "on or off",
           "Quality, and then size unless that is given, follow the viewer's link",
           [](Text v, Options& o) { return read_switch(v, o.adapt); },
           [](const Options& o) { return show_switch(o.adapt); }},
    Option{"meta", viewer, toggle, "on or off",
           "Over WebSocket, a text message with each frame's times and metadata comes before it",
           [](Text v, Options& o) { return read_switch(v, o.meta); },
           [](const Options& o) { return show_switch(o.meta); }},
    Option{"stale", viewer, toggle, "on or off",
           "A snapshot gives the last picture, however old that is",
           [](Text v, Options& o) { return read_switch(v, o.stale); },
           [](const Options& o) { return show_switch(o.stale); }},

    Option{"playback_rate", recording, text,
           "a positive number or fraction: 25, 30000/1001; or off",
           "The frames a second at which a time-lapse plays",
           [](Text v, Options& o) { return read_unless_off(v, parse_rate, o.playback_rate); },
           [](const Options& o) { return show_ratio(o.playback_rate); }},
};

}  // namespace

std::span<const Option> option_table() { return kOptions; }

const Option* find_option(std::string_view key) {
  const std::string spelling = with_underscores(key);
  for (const Option& option : kOptions) {
    if (option.key == spelling) return &option;
  }
  return nullptr;
}

}  // namespace mjpegd
