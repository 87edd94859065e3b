#include "encoder/base/text.h"

#include <algorithm>
#include <charconv>
#include <numeric>

#include "encoder/base/locator.h"

namespace mjpegd {
namespace {

constexpr std::size_t kMaxQuoted = 48;
constexpr std::size_t kMaxTypos = 2;
constexpr std::string_view kBlanks = " \t\r\n";
constexpr std::string_view kHex = "0123456789abcdef";

bool is_control(unsigned char byte) { return byte < ' ' || byte == 0x7F; }

std::string as_word(std::string_view text) {
  std::string word;
  for (const char letter : text) {
    const bool escaped = letter == '%' || letter == ' ' || is_control(letter);
    word += escaped ? std::string{'%', kHex[letter >> 4], kHex[letter & 15]} : std::string{letter};
  }
  return word;
}

std::size_t edit_distance(std::string_view a, std::string_view b) {
  std::vector<std::size_t> row(b.size() + 1);
  std::iota(row.begin(), row.end(), 0);
  for (const char letter : a) {
    std::size_t diagonal = row[0]++;
    for (std::size_t i = 0; i < b.size(); ++i) {
      const std::size_t replaced = diagonal + (letter == b[i] ? 0 : 1);
      diagonal = row[i + 1];
      row[i + 1] = std::min({replaced, row[i] + 1, row[i + 1] + 1});
    }
  }
  return row.back();
}

}  // namespace

std::optional<std::string> take_field(Fields& fields, std::string_view key) {
  std::optional<std::string> value;
  for (const Field& field : fields) {
    if (field.key == key) value = field.value;
  }
  std::erase_if(fields, [&](const Field& field) { return field.key == key; });
  return value;
}

std::string quote(std::string_view text) {
  const Locator locator{std::string(text)};
  const std::string shown = locator.is_url() ? locator.shown() : std::string(text);
  std::string quoted = "'";
  for (const char letter : shown.substr(0, kMaxQuoted)) {
    const auto byte = static_cast<unsigned char>(letter);
    if (is_control(byte) || byte > 0x7F) {
      quoted += {'\\', 'x', kHex[byte >> 4], kHex[byte & 15]};
    } else {
      quoted += letter;
    }
  }
  return quoted + (text.size() > kMaxQuoted || shown != text ? "...'" : "'");
}

std::string one_line(std::string_view text) {
  std::string line(text);
  std::replace_if(line.begin(), line.end(), is_control, '?');
  return line;
}

std::string lower(std::string_view text) {
  std::string lowered(text);
  for (char& letter : lowered) {
    if (letter >= 'A' && letter <= 'Z') letter = static_cast<char>(letter - 'A' + 'a');
  }
  return lowered;
}

std::string_view trimmed(std::string_view text) {
  text.remove_prefix(std::min(text.find_first_not_of(kBlanks), text.size()));
  return text.substr(0, text.find_last_not_of(kBlanks) + 1);
}

bool may_start_with(std::string_view text, std::string_view prefix) {
  return text.starts_with(prefix) || prefix.starts_with(text);
}

std::string_view take_until(std::string_view& text, char separator) {
  const std::string_view front = text.substr(0, text.find(separator));
  text.remove_prefix(std::min(front.size() + 1, text.size()));
  return front;
}

std::string_view take_word(std::string_view& text) {
  text.remove_prefix(std::min(text.find_first_not_of(kBlanks), text.size()));
  const std::string_view word = text.substr(0, text.find_first_of(kBlanks));
  text.remove_prefix(word.size());
  return word;
}

std::string percent_decoded(std::string_view text) {
  std::string plain;
  for (std::size_t at = 0; at < text.size(); ++at) {
    const bool escape = text[at] == '%' && at + 2 < text.size() && text[at + 1] != '-';
    const auto byte =
        escape ? parse_integer(text.substr(at + 1, 2), 0, UINT8_MAX, 16) : std::nullopt;
    plain += byte ? static_cast<char>(*byte) : text[at];
    if (byte) at += 2;
  }
  return plain;
}

Fields split_fields(std::string_view line) {
  Fields fields;
  for (std::string_view word = take_word(line); !word.empty(); word = take_word(line)) {
    const std::string_view key = take_until(word, '=');
    fields.push_back(
        {std::string(key), key == kFreeTextKey ? percent_decoded(word) : std::string(word)});
  }
  return fields;
}

std::string join_fields(const Fields& fields) {
  std::string line;
  for (const Field& field : fields) {
    if (field.value.empty()) continue;
    line +=
        concat(" ", field.key, "=", field.key == kFreeTextKey ? as_word(field.value) : field.value);
  }
  return line;
}

std::optional<std::int64_t> parse_integer(std::string_view text, std::int64_t least,
                                          std::int64_t most, int base) {
  std::int64_t value = 0;
  const auto [end, error] = std::from_chars(text.begin(), text.end(), value, base);
  if (error != std::errc() || end != text.end() || value < least || value > most) return {};
  return value;
}

std::string nearest_word(std::string_view word, std::span<const std::string> known) {
  const std::string typed = lower(word.substr(0, kMaxQuoted));
  std::string nearest;
  std::size_t fewest = kMaxTypos + 1;
  for (const std::string& candidate : known) {
    if (const std::size_t typos = edit_distance(typed, candidate); typos < fewest) {
      fewest = typos;
      nearest = candidate;
    }
  }
  return nearest;
}

std::string suggest(std::string_view word, std::span<const std::string> known) {
  const std::string nearest = nearest_word(word, known);
  if (!nearest.empty()) return concat("did you mean ", nearest, "?");
  std::string all = "use one of";
  for (const std::string& candidate : known) all += concat(" ", candidate);
  return all;
}

}  // namespace mjpegd
