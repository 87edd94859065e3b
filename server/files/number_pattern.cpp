#include "server/files/number_pattern.h"

#include <fmt/core.h>

#include <algorithm>
#include <cctype>
#include <charconv>

#include "encoder/base/text.h"
#include "server/files/disk.h"

namespace mjpegd {

std::optional<NumberPattern> NumberPattern::find(std::string_view path) {
  constexpr int kMaxDigits = 20;
  const std::size_t percent = path.rfind('%');
  const std::size_t letter = path.find('d', percent);
  if (letter == std::string_view::npos || path.find('/', percent) != std::string_view::npos)
    return {};
  // In my%20door.jpg, the d starts a word.
  const bool in_word =
      letter + 1 < path.size() && std::isalpha(static_cast<unsigned char>(path[letter + 1])) != 0;
  if (in_word && path[percent + 1] != '0') return {};
  const auto digits = parse_integer(
      fmt::format("0{}", path.substr(percent + 1, letter - percent - 1)), 0, kMaxDigits);
  if (!digits) return {};
  return NumberPattern(path.substr(0, percent), static_cast<std::size_t>(*digits),
                       path.substr(letter + 1));
}

std::string NumberPattern::path_of(std::uint64_t number) const {
  return fmt::format("{}{:0>{}}{}", before_, number, digits_, after_);
}

std::vector<std::uint64_t> NumberPattern::existing() const {
  const std::size_t start = before_.rfind('/') + 1;  // Where the file's name starts.
  const std::size_t lead = before_.size() - start;
  std::vector<std::uint64_t> numbers;
  std::error_code unreadable;
  for (const auto& entry : std::filesystem::directory_iterator(folder_of(path_of(1)), unreadable)) {
    const std::string name = entry.path().filename();
    if (name.size() <= lead + after_.size()) continue;
    std::uint64_t number = 0;
    std::from_chars(name.data() + lead, name.data() + name.size() - after_.size(), number);
    if (number > 0 && path_of(number).substr(start) == name) numbers.push_back(number);
  }
  std::ranges::sort(numbers);
  return numbers;
}

}  // namespace mjpegd
