#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <type_traits>
#include <vector>

namespace mjpegd {

/// One `key=value` of a hello, a reply, a query or a command line.
struct Field {
  std::string key;
  std::string value;

  bool operator==(const Field&) const = default;
};
using Fields = std::vector<Field>;

/// Removes every field with this key, and returns the last one's value.
std::optional<std::string> take_field(Fields& fields, std::string_view key);

/// Joins texts and integers.
template <class... Parts>
std::string concat(const Parts&... parts) {
  std::string text;
  const auto append = [&text]<class Part>(const Part& part) {
    if constexpr (std::is_integral_v<Part>) {
      text += std::to_string(part);
    } else {
      text += part;
    }
  };
  (append(parts), ...);
  return text;
}

inline std::span<const std::uint8_t> bytes_of(std::string_view text) {
  return {reinterpret_cast<const std::uint8_t*>(text.data()), text.size()};
}

inline std::string_view text_of(std::span<const std::uint8_t> bytes) {
  return {reinterpret_cast<const char*>(bytes.data()), bytes.size()};
}

/// Makes untrusted text fit for a message: in quotes, printable ASCII only, and cut short. A URL
/// is shown as a Locator shows it.
std::string quote(std::string_view text);

/// Replaces control characters, so that the text stays on its line and leaves a terminal alone.
std::string one_line(std::string_view text);

std::string lower(std::string_view text);

/// Without the blanks and line ends around it.
std::string_view trimmed(std::string_view text);

/// Whether `text` agrees with `prefix` as far as both go.
bool may_start_with(std::string_view text, std::string_view prefix);

/// Removes and returns what precedes the first `separator`, or all if there is none.
std::string_view take_until(std::string_view& text, char separator);

/// Removes and returns the next word. Empty when only blanks are left.
std::string_view take_word(std::string_view& text);

/// Turns each %XX into its byte. Any other percent sign stays.
std::string percent_decoded(std::string_view text);

/// The one key whose value is free text. In a line of words, its blanks are written as in a URL.
inline constexpr std::string_view kFreeTextKey = "caption";

/// Splits a line into words at blanks, and each word at its first `=`.
Fields split_fields(std::string_view line);

/// Each field as ` key=value`. Those without a value are left out.
std::string join_fields(const Fields& fields);

/// Gives nothing unless all of `text` is an integer from `least` to `most`.
std::optional<std::int64_t> parse_integer(std::string_view text, std::int64_t least,
                                          std::int64_t most, int base = 10);

/// Gives the word of `known` that is nearest to `word`, or "" if none is within two typos.
std::string nearest_word(std::string_view word, std::span<const std::string> known);

/// The cure for a misspelt `word`: the nearest of `known`, or else all of them.
std::string suggest(std::string_view word, std::span<const std::string> known);

}  // namespace mjpegd
