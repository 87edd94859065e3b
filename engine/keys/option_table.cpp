#include "engine/keys/option_table.h"

#include <algorithm>
#include <array>
#include <filesystem>

#include "encoder/base/text.h"
#include "encoder/codecs.h"
#include "encoder/filters/denoisers.h"
#include "engine/keys/values.h"

namespace mjpegd {
namespace {

using Text = std::string_view;

// Each kind of value knows how to read itself from text, and how to show itself again.

struct TextKind {
  static constexpr Option::Type kType = Option::Type::text;
};

struct Toggle {
  static constexpr Option::Type kType = Option::Type::toggle;
  static bool parse(Text value, bool& field) {
    field = parse_switch(value).value_or(false);
    return parse_switch(value).has_value();
  }
  static std::string show(bool field) { return field ? "on" : ""; }
};

/// Where `Least` is 0, that is also what `off` means.
template <int Least, int Most>
struct Integer {
  static constexpr Option::Type kType = Option::Type::integer;
  static bool parse(Text value, int& field) {
    const auto number = parse_integer(value == "off" ? "0" : value, Least, Most);
    field = static_cast<int>(number.value_or(0));
    return number.has_value();
  }
  static std::string show(int field) { return concat(field); }
};

template <int Most, bool TakesZero = true>
struct IntegerOrOff : Integer<0, Most> {
  static bool parse(Text value, int& field) {
    return (TakesZero || value != "0") && Integer<0, Most>::parse(value, field);
  }
  static std::string show(int field) { return field == 0 ? "" : concat(field); }
};

struct QuarterTurns : IntegerOrOff<270> {
  static bool parse(Text value, int& degrees) {
    return IntegerOrOff::parse(value, degrees) && degrees % 90 == 0;
  }
};

template <std::int64_t Most>
struct Amount {
  static constexpr Option::Type kType = Option::Type::integer;
  static bool parse(Text value, std::int64_t& field) {
    field = parse_amount(value, Most).value_or(0);
    return field > 0 || value == "off" || value == "0";
  }
  static std::string show(std::int64_t field) { return field == 0 ? "" : concat(field); }
};

// Names stand in the order of their enumerators.
constexpr std::array<Text, 2> kRanges = {"limited", "full"};
constexpr std::array<Text, 3> kMatrices = {"601", "709", "2020"};
constexpr std::array<Text, 2> kCodings = {"standard", "compact"};
constexpr std::array<Text, 3> kOccasions = {"always", "motion", "trigger"};
constexpr std::array<Text, 3> kFits = {"stretch", "contain", "cover"};
constexpr std::array<Text, 3> kFlips = {"h", "v", "hv"};
constexpr std::array<Text, 5> kSamplings = {"source", "420", "422", "444", "gray"};

template <const auto& Names>
struct Named : TextKind {
  template <class Enum>
  static bool parse(Text value, Enum& field) {
    const auto* found = std::ranges::find(Names, value);
    if (found != Names.end()) field = static_cast<Enum>(found - Names.begin());
    return found != Names.end();
  }
  template <class Enum>
  static bool parse(Text value, std::optional<Enum>& field) {
    field.reset();
    return value == "auto" || value == "off" || parse(value, field.emplace());
  }
  template <class Enum>
  static std::string show(Enum field) {
    return std::string(Names[static_cast<std::size_t>(field)]);
  }
  template <class Enum>
  static std::string show(std::optional<Enum> field) {
    return field ? show(*field) : "";
  }
};

struct FitName : Named<kFits> {
  static bool parse(Text value, Fit& fit) {
    return Named::parse(value == "off" ? kFits[0] : value, fit);
  }
};

template <int Most>
struct SecondsUpTo : TextKind {
  static bool parse(Text value, double& field) {
    field = parse_decimal(value == "off" ? "0" : value).value_or(-1);
    return field >= 0 && field <= Most;
  }
  static std::string show(double field) { return show_decimal(field); }
};

template <auto Parse, auto Show>
struct OrOff : TextKind {
  static bool parse(Text value, auto& field) {
    field = Parse(value);
    return field || value == "off";
  }
  static std::string show(const auto& field) { return field ? Show(*field) : ""; }
};

using Rate = OrOff<parse_rate, show_ratio>;

constexpr Text kIgnore = "ignore";
constexpr Text kOff = "off";

template <const Text& Other>
struct AutoOr : TextKind {
  static bool parse(Text value, std::optional<bool>& field) {
    field = value == "auto";
    return value == "auto" || value == Other;
  }
  static std::string show(std::optional<bool> field) {
    return field ? std::string(*field ? "auto" : Other) : "";
  }
};

struct MaskParts : TextKind {
  static bool parse(Text value, Mask& mask) {
    const std::optional<Mask> parsed = parse_mask(value);
    mask = parsed.value_or(Mask());
    return parsed.has_value();
  }
  static std::string show(const Mask& mask) { return show_mask(mask); }
};

/// It is UTF-8, without control characters or line breaks.
struct LineOfText : TextKind {
  static bool parse(Text value, std::string& line) try {
    constexpr std::size_t kMostBytes = 256;
    line = value == "off" ? "" : value;
    const std::u32string letters =
        std::filesystem::path(std::u8string(value.begin(), value.end())).u32string();
    return value.size() <= kMostBytes && std::ranges::none_of(letters, [](char32_t c) {
             return c < ' ' || (c >= 0x7F && c < 0xA0) || c == 0x2028 || c == 0x2029 ||
                    (c >= 0xD800 && c < 0xE000);
           });
  } catch (const std::filesystem::filesystem_error&) {
    return false;
  }
  static std::string show(const std::string& line) { return line; }
};

struct NoiseLevel : TextKind {
  static bool parse(Text value, double& noise) {
    noise = Filters::kAuto;
    if (value == "auto" || value == "on" || value == "true") return true;
    const auto given = value == "off" || value == "false" ? 0 : parse_decimal(value);
    noise = given.value_or(0);
    return given && (noise == 0 || (noise >= 0.1 && noise <= Filters::kMaxNoise));
  }
  static std::string show(double noise) {
    return noise == Filters::kAuto ? "auto" : noise == 0 ? "" : show_decimal(noise);
  }
};

struct DenoiserName : TextKind {
  static bool parse(Text value, Denoiser& denoiser) {
    const auto table = filters::denoiser_table();
    const auto found = std::ranges::find(table, value, &filters::DenoiserInfo::name);
    if (found != table.end()) denoiser = found->denoiser;
    return found != table.end();
  }
  static std::string show(Denoiser denoiser) {
    return std::string(filters::denoiser_info(denoiser).name);
  }
};

bool names_jpeg(Text value) { return value == "mjpeg" || value == "mjpg" || value == "jpeg"; }

struct CodecName : TextKind {
  static bool parse(Text value, Codec& codec) {
    const CodecInfo* found = find_codec(names_jpeg(value) || value == "jpg" ? "jpeg" : value);
    if (found != nullptr) codec = found->codec;
    return found != nullptr;
  }
  static std::string show(Codec codec) { return std::string(codec_info(codec).name); }
};

struct DeinterlaceMode : Toggle {
  static bool parse(Text value, Deinterlace& mode) {
    const std::optional<bool> on = parse_switch(value);
    mode = !on ? Deinterlace::tagged : *on ? Deinterlace::on : Deinterlace::off;
    return on || value == "auto";
  }
  static std::string show(Deinterlace mode) {
    return mode == Deinterlace::tagged ? "auto" : Toggle::show(mode == Deinterlace::on);
  }
};

struct GreyLevels : TextKind {
  static bool parse(Text value, std::optional<Levels>& levels) {
    levels.reset();
    if (value == "auto") levels.emplace();
    if (value == "auto" || value == "off") return true;
    const auto black = parse_integer(take_until(value, '-'), 0, UINT16_MAX);
    const auto white = parse_integer(value, 0, UINT16_MAX);
    if (black && white && *black < *white)
      levels = {static_cast<int>(*black), static_cast<int>(*white)};
    return levels.has_value();
  }
  static std::string show(const std::optional<Levels>& levels) {
    if (!levels) return "";
    return *levels == Levels{} ? "auto" : concat(levels->black, "-", levels->white);
  }
};

template <class Part, class T>
constexpr Option::Side side_of(T Part::* /*field*/) {
  if (std::is_same_v<Part, InputOptions>) return Option::Side::input;
  return std::is_same_v<Part, Options> ? Option::Side::viewer : Option::Side::output;
}

/// The row of a key that sets `Field` to a value of that kind.
template <auto Field, class Kind>
constexpr Option key(Text name, Text values, Text help, Option::Side side = side_of(Field)) {
  return {name,
          side,
          Kind::kType,
          values,
          help,
          [](Text value, Options& to) { return Kind::parse(value, field_of(to, Field)); },
          [](const Options& from) { return Kind::show(field_of(from, Field)); },
          [](const Options& from, Options& to) { field_of(to, Field) = field_of(from, Field); },
          [](const Options& options) -> const void* { return &field_of(options, Field); }};
}

template <auto Field>
constexpr Option toggle(Text name, Text help) {
  return key<Field, Toggle>(name, "on or off", help);
}

constexpr Option of_stream(Option option) {
  option.of_stream = true;
  return option;
}

constexpr Option or_auto(bool Recipe::Given::* given, Option option) {
  option.given = given;
  return option;
}

/// One name says three things of the input, so this row is written out.
constexpr Option kFormat = {
    "format",
    Option::Side::input,
    Option::Type::text,
    "i420 yv12 nv12 nv21 nv16 nv24 i411 i422 i444 yuyv uyvy yvyu gray rgb24 bgr24 rgba bgra argb "
    "abgr rgb565le p010; FFmpeg's name for one of them, for deeper planar or for Bayer, such as "
    "yuv420p10le or bayer_rggb8; or mjpeg",
    "The layout of raw frames; by default i420",
    [](Text value, Options& to) {
      to.input.pixels = find_pixel_format(value);
      to.input.named_full_range = value.starts_with("yuvj");
      to.input.jpeg = names_jpeg(value);
      return to.input.pixels != nullptr || to.input.jpeg || value == "off";
    },
    [](const Options& from) {
      if (from.input.jpeg) return std::string("mjpeg");
      return std::string(from.input.pixels != nullptr ? from.input.pixels->name : "");
    },
    [](const Options& from, Options& to) {
      to.input.pixels = from.input.pixels;
      to.input.named_full_range = from.input.named_full_range;
      to.input.jpeg = from.input.jpeg;
    },
    [](const Options& options) { return static_cast<const void*>(&options.input.pixels); }};

// clang-format off
constexpr std::array kOptions = {
    key<&InputOptions::size, OrOff<parse_size, show_size>>("size",
        "WIDTHxHEIGHT, from 1x1 to 16384x16384",
        "The size of raw frames. Without it, the input must describe itself"),
    kFormat,
    key<&InputOptions::stride, IntegerOrOff<kMaxStride>>("stride", "a number of bytes, to 131072",
        "The length of a padded row of the first plane"),
    key<&InputOptions::plane_height, IntegerOrOff<kMaxPlaneHeight>>("plane_height",
        "a number of rows, to 32768", "The height of a padded first plane"),
    key<&InputOptions::bands, IntegerOrOff<kMaxBands, false>>("bands", "1 to 256",
        "The grey planes in each raw frame of a cube; their format is gray16le by default"),
    key<&InputOptions::rate, Rate>("rate", "a positive number or fraction: 30, 29.97, 30000/1001",
        "Frames a second; by default the input's, else 30"),
    key<&InputOptions::pixel_aspect, OrOff<parse_fraction, show_ratio>>("pixel_aspect",
        "a positive number or fraction: 1, 16/15",
        "A pixel's width over its height; by default the input's, else 1"),
    key<&InputOptions::range, Named<kRanges>>("range", "auto, limited or full",
        "The input's levels. auto is its tag, else limited for YUV"),
    key<&InputOptions::matrix, Named<kMatrices>>("matrix", "auto, 601, 709 or 2020",
        "The input's colour matrix. auto is its tag, else 709 for limited-range HD"),
    toggle<&InputOptions::markers>("markers",
        "Each raw frame or JPEG follows a FRAME line, which can give its time and metadata"),
    key<&InputOptions::follow_orientation, AutoOr<kIgnore>>("orientation", "auto or ignore",
        "auto, the default, turns a picture upright as its tags say"),
    key<&InputOptions::tone_map, AutoOr<kOff>>("tonemap", "auto or off",
        "auto, the default, brings video that is tagged as HDR, BT.2020 or P3 to sRGB for a JPEG"),
    toggle<&InputOptions::swap_rgb>("swap_rgb",
        "Reads a camera's rgb24 as bgr24, and the reverse, for a driver that confuses the two"),

    or_auto(&Recipe::Given::quality, key<&Settings::quality, Integer<1, 100>>("quality", "1 to 100",
        "On libjpeg's scale; by default that of a JPEG input, and else 80")),
    or_auto(&Recipe::Given::coding, key<&Settings::coding, Named<kCodings>>("coding",
        "standard or compact",
        "standard is fit for RTP; compact takes fewer bytes, and is still baseline JPEG")),
    key<&Settings::bitrate, Amount<kMaxBitrate>>("bitrate",
        "bits a second, such as 800k or 20M, to 1000G; or off",
        "A rate to hold: quality follows it"),
    key<&Settings::max_bytes, Amount<2'000'000'000>>("max_bytes",
        "a number of bytes, such as 150k, to 2G; or off",
        "A ceiling on each frame: quality falls to meet it"),
    or_auto(&Recipe::Given::sampling, key<&Settings::sampling, Named<kSamplings>>("sampling",
        "source, 420, 422, 444 or gray",
        "The JPEG's chroma sampling; by default the source's, and 420 for RGB")),
    or_auto(&Recipe::Given::restart, key<&Settings::restart, Integer<0, kMaxRestart>>("restart",
        "0 to 65279", "MCUs between restart markers; by default 0, for none")),
    key<&Recipe::fps, Rate>("fps", "a positive number or fraction: 5, 0.5, 1/60; or off",
        "A ceiling on frames a second"),
    key<&Recipe::idle_fps, Rate>("idle_fps", "a positive number or fraction: 1, 0.2, 1/60; or off",
        "A ceiling on frames a second while nothing moves"),
    toggle<&Recipe::hold>("hold",
        "Parts that change only by noise keep their last pixels, for up to 5 s, so that patches "
        "leave them out"),
    key<&Reshaping::crop, OrOff<parse_rectangle, show_rectangle>>("crop",
        "WIDTHxHEIGHT+X+Y, such as 640x480+100+0; or off", "The part of the picture to keep"),
    key<&Reshaping::width, IntegerOrOff<kMaxSide, false>>("width", "1 to 16384, or off",
        "The width to scale to. Alone, it keeps the shape"),
    key<&Reshaping::height, IntegerOrOff<kMaxSide, false>>("height", "1 to 16384, or off",
        "The height to scale to. Alone, it keeps the shape"),
    key<&Reshaping::fit, FitName>("fit", "stretch, contain or cover",
        "With both width and height: contain keeps the whole picture and its shape, and cover "
        "crops it; by default stretch"),
    toggle<&Reshaping::square_pixels>("square_pixels",
        "Scales anamorphic video to square pixels. Viewers and .jpg files get that by default"),
    key<&Reshaping::rotate, QuarterTurns>("rotate", "90, 180, 270 or off",
        "Degrees clockwise, after scaling"),
    key<&Reshaping::flip, Named<kFlips>>("flip", "h, v, hv or off",
        "A mirror, after rotating: h swaps left and right"),
    toggle<&Reshaping::clock>("clock", "Draws the time and the stream's name"),
    key<&Reshaping::caption, LineOfText>(kFreeTextKey,
        "one line of UTF-8, of at most 256 bytes; or off", "Text to draw in the top left corner"),
    of_stream(key<&Recipe::mask, MaskParts>("mask",
        "up to 32 of WIDTHxHEIGHT+X+Y with commas between, which may end in @WIDTHxHEIGHT, the "
        "picture that they lie in; or off",
        "Parts of the upright picture to black out, before all else")),
    of_stream(key<&Filters::denoise, NoiseLevel>("denoise",
        "auto; the noise's deviation in 8-bit levels, to 50; or off",
        "Removes noise before encoding")),
    of_stream(key<&Filters::denoiser, DenoiserName>("denoiser", "bilateral, wavelet or temporal",
        "How; by default bilateral. temporal suits a fixed camera")),
    of_stream(toggle<&Filters::stabilize>("stabilize", "Steadies a shaking camera")),
    of_stream(key<&Recipe::deinterlace, DeinterlaceMode>("deinterlace", "auto, on or off",
        "Makes a progressive frame of each interlaced one. By default that is auto: when the "
        "input is tagged as interlaced")),
    of_stream(key<&Recipe::levels, GreyLevels>("levels",
        "auto; two samples, such as 500-4000; or off",
        "The grey samples that become black and white in a JPEG")),
    toggle<&Recipe::passthrough>("passthrough",
        "JPEG input goes out as it came, unless a key bears on its picture; by default on, and "
        "off in encode"),
    key<&Settings::codec, CodecName>("codec", "jpeg or j2k",
        "JPEG 2000 keeps the samples' depth and colours as they came; by default jpeg"),
    toggle<&Settings::lossless>("lossless", "JPEG 2000 that decodes to the very same samples"),
    toggle<&Settings::klt>("klt", "JPEG 2000 of a cube's eigen-bands, which takes fewer bytes"),

    toggle<&Options::adapt>("adapt",
        "Quality, and then size unless that is given, follow the viewer's link"),
    toggle<&Options::meta>("meta",
        "Over WebSocket, a text message with each frame's times and metadata comes before it"),
    toggle<&Options::delta>("delta",
        "Over WebSocket, each frame comes as a patch to the one before, where that is smaller"),
    toggle<&Options::stale>("stale", "A snapshot gives the last picture, however old that is"),
    key<&Options::playback_rate, Rate>("playback_rate",
        "a positive number or fraction: 25, 30000/1001; or off",
        "The frames a second at which a time-lapse plays", Option::Side::recording),
    key<&Occasions::when, Named<kOccasions>>("when", "always, motion or trigger",
        "When a recording is written; by default always", Option::Side::recording),
    key<&Occasions::before, SecondsUpTo<Occasions::kMostBefore>>("before", "0 to 60 seconds",
        "What is kept before a movement or a trigger; by default 5", Option::Side::recording),
    key<&Occasions::after, SecondsUpTo<Occasions::kMostAfter>>("after", "0 to 3600 seconds",
        "What is kept after the last movement; by default 5", Option::Side::recording),
};
// clang-format on
static_assert(kOptions.size() <= 64, "a RecipePatch has a bit for each key");

}  // namespace

std::span<const Option> option_table() { return kOptions; }

const Option* find_option(std::string_view key) {
  const auto* found = std::ranges::find(kOptions, with_underscores(key), &Option::key);
  return found == kOptions.end() ? nullptr : found;
}

}  // namespace mjpegd
