#include "proto/options.h"

#include <algorithm>
#include <array>
#include <charconv>
#include <cmath>
#include <optional>

namespace mjpegd {
namespace {

using Text = std::string_view;
using enum Option::Side;
using enum Option::Type;

constexpr std::int64_t kMaxFrameCeiling = 2'000'000'000;

// Names stand in the order of their enumerators.
constexpr std::array<Text, 2> kRanges = {"limited", "full"};
constexpr std::array<Text, 3> kMatrices = {"601", "709", "2020"};
constexpr std::array<Text, 2> kCodings = {"standard", "compact"};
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

std::optional<double> parse_decimal(Text value) {
  double number = 0;
  const auto [end, error] =
      std::from_chars(value.begin(), value.end(), number, std::chars_format::fixed);
  if (error != std::errc() || end != value.end() || !std::isfinite(number)) return {};
  return number;
}

/// A count with an optional k, M or G, which are powers of 1000.
bool read_amount(Text value, std::int64_t most, std::int64_t& field) {
  field = 0;
  if (value == "off" || value == "0") return true;
  const std::size_t unit = value.empty() ? Text::npos : Text("kmg").find(value.back());
  if (unit != Text::npos) value.remove_suffix(1);
  const double scale = unit == Text::npos ? 1 : std::pow(1000, unit + 1);
  const double amount = parse_decimal(value).value_or(0) * scale;
  if (amount < 1 || amount > static_cast<double>(most)) return false;
  field = std::llround(amount);
  return true;
}

bool read_size(Text value, Options& options) {
  options.input.size.reset();
  if (value == "off") return true;
  Size& size = options.input.size.emplace();
  return read_integer(take_until(value, 'x'), 1, kMaxSide, size.width) &&
         read_integer(value, 1, kMaxSide, size.height);
}

std::string show_size(const Options& options) {
  const std::optional<Size>& size = options.input.size;
  return size ? concat(size->width, "x", size->height) : "";
}

bool read_format(Text value, Options& options) {
  options.input.pixels = find_pixel_format(value);
  options.input.named_full_range = value.starts_with("yuvj");
  return options.input.pixels != nullptr || value == "off";
}

std::string show_format(const Options& options) {
  return options.input.pixels != nullptr ? std::string(options.input.pixels->name) : "";
}

/// A fraction, or a decimal to three places.
bool read_ratio(Text value, std::optional<Ratio>& field) {
  field = parse_ratio(value, value.find(':') == Text::npos ? '/' : ':');
  if (const double number = parse_decimal(value).value_or(0); number >= 0.001 && number <= 1e6) {
    field = reduce({static_cast<int>(std::lround(number * 1000)), 1000});
  }
  return field || value == "off";
}

/// 29.97 and its kin are how people write the NTSC rates.
bool read_rate(Text value, Options& options) {
  for (const int nominal : {24, 30, 48, 60, 120}) {
    if (std::abs(parse_decimal(value).value_or(0) - nominal / 1.001) < 0.005) {
      options.input.rate = Ratio{nominal * 1000, 1001};
      return true;
    }
  }
  return read_ratio(value, options.input.rate);
}

std::string show_ratio(const std::optional<Ratio>& field) {
  if (!field) return "";
  return concat(field->numerator, field->denominator == 1 ? "" : concat("/", field->denominator));
}

constexpr std::array kOptions = {
    Option{"size", input, text, "WIDTHxHEIGHT, from 1x1 to 16384x16384",
           "The size of raw frames. Without it, the input must describe itself", read_size,
           show_size},
    Option{"format", input, text,
           "i420 yv12 nv12 nv21 i411 i422 i444 yuyv uyvy yvyu gray rgb24 bgr24 rgba bgra p010, or "
           "FFmpeg's name for one of them or for deeper planar, such as yuv420p10le",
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
    Option{"rate", input, text, "a positive number or fraction: 30, 29.97, 30000/1001",
           "Frames a second; by default the input's, else 30", read_rate,
           [](const Options& o) { return show_ratio(o.input.rate); }},
    Option{"pixel_aspect", input, text, "a positive number or fraction: 1, 16/15",
           "A pixel's width over its height; by default the input's, else 1",
           [](Text v, Options& o) { return read_ratio(v, o.input.pixel_aspect); },
           [](const Options& o) { return show_ratio(o.input.pixel_aspect); }},
    Option{"range", input, text, "auto, limited or full",
           "The input's levels. auto is its tag, else limited for YUV",
           [](Text v, Options& o) { return read_name(v, kRanges, o.input.range); },
           [](const Options& o) { return show_name(kRanges, o.input.range); }},
    Option{"matrix", input, text, "auto, 601, 709 or 2020",
           "The input's colour matrix. auto is its tag, else 709 for limited-range HD",
           [](Text v, Options& o) { return read_name(v, kMatrices, o.input.matrix); },
           [](const Options& o) { return show_name(kMatrices, o.input.matrix); }},

    Option{"quality", output, integer, "1 to 100", "On libjpeg's scale; by default 80",
           [](Text v, Options& o) { return read_integer(v, 1, 100, o.output.quality); },
           [](const Options& o) { return concat(o.output.quality); }},
    Option{"coding", output, text, "standard or compact",
           "standard is fit for RTP; compact takes fewer bytes, and is still baseline JPEG",
           [](Text v, Options& o) { return read_name(v, kCodings, o.output.coding); },
           [](const Options& o) { return show_name(kCodings, o.output.coding); }},
    Option{"bitrate", output, integer, "bits a second, such as 800k or 20M, to 1000G; or off",
           "A rate to hold: quality follows it",
           [](Text v, Options& o) { return read_amount(v, kMaxBitrate, o.output.bitrate); },
           [](const Options& o) { return show_unless_off(o.output.bitrate); }},
    Option{"max_bytes", output, integer, "a number of bytes, such as 150k, to 2G; or off",
           "A ceiling on each frame: quality falls to meet it",
           [](Text v, Options& o) { return read_amount(v, kMaxFrameCeiling, o.output.max_bytes); },
           [](const Options& o) { return show_unless_off(o.output.max_bytes); }},
    Option{"sampling", output, text, "source, 420, 422, 444 or gray",
           "The JPEG's chroma sampling; by default the source's, and 420 for RGB",
           [](Text v, Options& o) { return read_name(v, kSamplings, o.output.sampling); },
           [](const Options& o) { return show_name(kSamplings, o.output.sampling); }},
    Option{"restart", output, integer, "0 to 65279",
           "MCUs between restart markers; by default 0, for none",
           [](Text v, Options& o) { return read_integer(v, 0, kMaxRestart, o.output.restart); },
           [](const Options& o) { return concat(o.output.restart); }},
};

Error unknown_key(Text key, std::span<const Text> other_keys) {
  std::vector<std::string> known(other_keys.begin(), other_keys.end());
  for (const Option& option : kOptions) known.emplace_back(option.key);
  return {Error::Code::bad_option, concat("unknown key ", quote(key), ": ", suggest(key, known))};
}

Fields show_side(Option::Side side, const Options& options) {
  Fields fields;
  for (const Option& option : kOptions) {
    if (option.side == side) fields.push_back({std::string(option.key), option.show(options)});
  }
  return fields;
}

}  // namespace

std::span<const Option> option_table() { return kOptions; }

const Option* find_option(std::string_view key) {
  std::string spelling(key);
  std::replace(spelling.begin(), spelling.end(), '-', '_');
  for (const Option& option : kOptions) {
    if (option.key == spelling) return &option;
  }
  return nullptr;
}

Result<Options> apply_options(Options options, const Fields& fields,
                              std::span<const std::string_view> other_keys) {
  for (const auto& [key, value] : fields) {
    const Option* option = find_option(key);
    if (option == nullptr) return unknown_key(key, other_keys);
    if (!option->parse(lower(value), options)) {
      return Error{Error::Code::bad_option,
                   concat(option->key, " can't be ", quote(value), ": give ", option->values)};
    }
  }
  return options;
}

Fields show_options(const InputOptions& input) {
  return show_side(Option::Side::input, {.input = input});
}

Fields show_options(const Settings& output) {
  return show_side(Option::Side::output, {.output = output});
}

std::string describe(const FrameFormat& format, Guesses guessed) {
  std::string line = join_fields(show_options(spell_out(format))).substr(1);
  if (guessed.range && guessed.matrix) return line + " (range and matrix guessed)";
  if (guessed.range) return line + " (range guessed)";
  if (guessed.matrix) return line + " (matrix guessed)";
  return line;
}

}  // namespace mjpegd
