#include "engine/keys/options.h"

#include <algorithm>
#include <vector>

namespace mjpegd {
namespace {

using Text = std::string_view;
using enum Option::Side;

Error bad_value(const Option& option, Text value) {
  return {Error::Code::bad_option,
          concat(option.key, " can't be ", quote(value), ": give ", option.values)};
}

Error unknown_key(Text key, std::span<const Text> other_keys) {
  std::vector<std::string> known(other_keys.begin(), other_keys.end());
  for (const Option& option : option_table()) {
    // A key that is refused here is named only to one who seems to mean it, and then learns why.
    const std::string name(option.key);
    if (option.side == input || option.side == output || !nearest_word(key, {&name, 1}).empty())
      known.push_back(name);
  }
  return {Error::Code::bad_option, concat("unknown key ", quote(key), ": ", suggest(key, known))};
}

/// Reads the keys of one side, and passes over all others.
Result<Options> read_side(Option::Side side, const Fields& fields) {
  Options options;
  for (const auto& [key, value] : fields) {
    const Option* option = find_option(key);
    if (option != nullptr && option->side == side && !option->parse(lower(value), options))
      return bad_value(*option, value);
  }
  return options;
}

Fields show_side(Option::Side side, const Options& options) {
  Fields fields;
  for (const Option& option : option_table()) {
    if (option.side == side) fields.push_back({std::string(option.key), option.show(options)});
  }
  return fields;
}

}  // namespace

Result<Options> read_viewer_options(const Fields& fields) { return read_side(viewer, fields); }

Result<Options> take_recording_options(Fields& fields) {
  Result<Options> options = read_side(recording, fields);
  std::erase_if(fields, [](const Field& field) {
    const Option* option = find_option(field.key);
    return option != nullptr && option->side == recording;
  });
  return options;
}

Result<Options> apply_options(Options options, const Fields& fields,
                              std::span<const std::string_view> other_keys) {
  for (const auto& [key, value] : fields) {
    const Option* option = find_option(key);
    if (option == nullptr) return unknown_key(key, other_keys);
    if (option->side == viewer) {
      return Error{
          Error::Code::bad_option,
          concat(option->key, " belongs to a viewer: give it in the URL, as in stream.mjpg?",
                 option->key, "=on")};
    }
    if (option->side == recording) {
      return Error{
          Error::Code::bad_option,
          concat(option->key, " belongs to a recording: give it after the path, as in door.mkv#",
                 option->key, "=25")};
    }
    const std::string plain = option->key == kFreeTextKey ? value : lower(value);
    const bool taken_back = option->given != nullptr && plain == "auto";
    if (option->given != nullptr) options.output.given.*option->given = !taken_back;
    if (!option->parse(taken_back ? option->show({}) : plain, options))
      return bad_value(*option, value);
  }
  options.input.lossless = options.output.settings.lossless;
  return options;
}

Result<Options> override_options(Options options, const Fields& fields) {
  Result<Options> changed = apply_options(options, fields);
  Settings& old = options.output.settings;
  if (!changed || changed->output.settings.codec == old.codec) return changed;
  old = {.quality = old.quality,
         .bitrate = old.bitrate,
         .max_bytes = old.max_bytes,
         .filters = old.filters};
  options.output.given = {.quality = options.output.given.quality};
  return apply_options(options, fields);
}

Fields show_options(const InputOptions& input) {
  return show_side(Option::Side::input, {.input = input});
}

Fields show_options(const Recipe& output) {
  return show_side(Option::Side::output, {.output = output});
}

Result<Fields> normalize_change(const Fields& fields) {
  const Result<Options> changed = apply_options({}, fields);
  if (!changed) return changed.error();
  const auto given = [&](Text key) {
    return std::ranges::any_of(fields,
                               [&](const Field& f) { return find_option(f.key)->key == key; });
  };
  Fields change;
  for (const Option& option : option_table()) {
    const bool side = option.key == "width" || option.key == "height";
    if (side ? !given("width") && !given("height") : !given(option.key)) continue;
    if (option.side == input) {
      return Error{Error::Code::bad_option,
                   concat(option.key, " describes the input: only its producer can give it")};
    }
    const bool taken_back = option.given != nullptr && !(changed->output.given.*option.given);
    const std::string value = taken_back ? "auto" : option.show(*changed);
    change.push_back({std::string(option.key), value.empty() ? "off" : value});
  }
  return change;
}

Recipe with_change(const Recipe& recipe, const Fields& change) {
  return override_options({.output = recipe}, change)->output;
}

std::string describe(const FrameFormat& format, Guesses guessed) {
  std::string line = join_fields(show_options(spell_out(format))).substr(1);
  if (format.orientation != Orientation{}) line += " (to be turned upright)";
  if (format.transfer != TransferCurve::sdr)
    line += format.transfer == TransferCurve::hlg ? " (HDR: HLG)" : " (HDR: PQ)";
  if (guessed.range && guessed.matrix) return line + " (range and matrix guessed)";
  if (guessed.range) return line + " (range guessed)";
  if (guessed.matrix) return line + " (matrix guessed)";
  return line;
}

}  // namespace mjpegd
