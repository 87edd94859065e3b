#include "engine/keys/recipe_patch.h"

#include <algorithm>

#include "encoder/base/invariant.h"

namespace mjpegd {
namespace {

using enum Option::Side;

Error bad_value(const Option& option, std::string_view value) {
  return {Error::Code::bad_option,
          concat(option.key, " can't be ", quote(value), ": give ", option.values)};
}

Error unknown_key(std::string_view key, std::span<const std::string_view> other_keys) {
  std::vector<std::string> known(other_keys.begin(), other_keys.end());
  for (const Option& option : option_table()) {
    // A viewer's key is offered only for a near miss, since it would be refused here too.
    const std::string name(option.key);
    if (option.side == input || option.side == output || !nearest_word(key, {&name, 1}).empty())
      known.push_back(name);
  }
  return {Error::Code::bad_option, concat("unknown key ", quote(key), ": ", suggest(key, known))};
}

Error misplaced_key(const Option& option) {
  return {
      Error::Code::bad_option,
      option.side == viewer
          ? concat(option.key, " belongs to a viewer: give it in the URL, as in stream.mjpg?",
                   option.key, "=on")
          : concat(option.key, " belongs to a recording: give it after the path, as in door.mkv#",
                   option.key, "=25")};
}

void copy_key(const Option& option, const Options& from, Options& to) {
  option.copy(from, to);
  if (option.given != nullptr) to.output.given.*option.given = from.output.given.*option.given;
}

Fields show_side(Option::Side side, const Options& options) {
  Fields fields;
  for (const Option& option : option_table()) {
    if (option.side == side) fields.push_back({std::string(option.key), option.show(options)});
  }
  return fields;
}

}  // namespace

Result<RecipePatch> RecipePatch::parse(const Fields& fields,
                                       std::span<const std::string_view> other_keys) {
  RecipePatch patch;
  for (const auto& [key, value] : fields) {
    const Option* option = find_option(key);
    if (option == nullptr) return unknown_key(key, other_keys);
    if (option->side != input && option->side != output) return misplaced_key(*option);
    const std::string plain = option->key == kFreeTextKey ? value : lower(value);
    const std::size_t row = option - option_table().data();
    patch.mark_given(row);
    if (option->given != nullptr && plain == "auto") {
      copy_key(*option, {}, patch.values_);
    } else if (!option->parse(plain, patch.values_)) {
      return bad_value(*option, value);
    }
  }
  return patch;
}

Result<RecipePatch> RecipePatch::parse_change(const Fields& fields) {
  RecipePatch patch = TRY(parse(fields));
  for (const Field& field : fields) {
    if (const Option* option = find_option(field.key); option->side == input)
      return Error{Error::Code::bad_option,
                   concat(option->key, " describes the input: only its producer can give it")};
  }
  if (patch.has(&Reshaping::width) != patch.has(&Reshaping::height))
    patch.set(patch.has(&Reshaping::width) ? &Reshaping::height : &Reshaping::width, 0);
  return patch;
}

Options RecipePatch::over(Options options) const {
  Settings& old = options.output.settings;
  if (const Codec* codec = find(&Settings::codec); codec != nullptr && *codec != old.codec) {
    old = {.quality = old.quality,
           .bitrate = old.bitrate,
           .max_bytes = old.max_bytes,
           .filters = old.filters};
    options.output.given = {.quality = options.output.given.quality};
  }
  copy_to(options);
  options.input.lossless = options.output.settings.lossless;
  return options;
}

RecipePatch& RecipePatch::add(const RecipePatch& upper) {
  upper.copy_to(values_);
  given_ |= upper.given_;
  return *this;
}

RecipePatch RecipePatch::only(Option::Side side) const {
  RecipePatch part = *this;
  for (std::size_t row = 0; row < option_table().size(); ++row) {
    if (option_table()[row].side != side) part.erase_row(row);
  }
  return part;
}

void RecipePatch::forget_differences(const Recipe& one, const Recipe& other) {
  for (std::size_t row = 0; row < option_table().size(); ++row) {
    Options mixed = {.output = one};
    copy_key(option_table()[row], {.output = other}, mixed);
    if (mixed.output != one) erase_row(row);
  }
}

Fields RecipePatch::fields() const {
  Fields fields;
  for (std::size_t row = 0; row < option_table().size(); ++row) {
    if (!given_[row]) continue;
    const Option& option = option_table()[row];
    const bool taken_back = option.given != nullptr && !(values_.output.given.*option.given);
    const std::string value = taken_back ? "auto" : option.show(values_);
    fields.push_back({std::string(option.key), value.empty() ? "off" : value});
  }
  return fields;
}

std::size_t RecipePatch::row_of(const void* value) const {
  const auto found = std::ranges::find_if(
      option_table(), [&](const Option& option) { return option.address(values_) == value; });
  invariant(found != option_table().end(), "only a member that has a key is named");
  return found - option_table().begin();
}

RecipePatch& RecipePatch::mark_given(std::size_t row) {
  given_.set(row);
  if (const auto given = option_table()[row].given) values_.output.given.*given = true;
  return *this;
}

void RecipePatch::erase_row(std::size_t row) {
  given_.reset(row);
  copy_key(option_table()[row], {}, values_);
}

void RecipePatch::copy_to(Options& options) const {
  for (std::size_t row = 0; row < option_table().size(); ++row) {
    if (given_[row]) copy_key(option_table()[row], values_, options);
  }
}

Result<Options> read_options_of(Option::Side side, const Fields& fields) {
  Options options;
  for (const auto& [key, value] : fields) {
    const Option* option = find_option(key);
    if (option != nullptr && option->side == side && !option->parse(lower(value), options))
      return bad_value(*option, value);
  }
  return options;
}

Fields show_options(const InputOptions& options) { return show_side(input, {.input = options}); }

Fields show_options(const Recipe& recipe) { return show_side(output, {.output = recipe}); }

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
