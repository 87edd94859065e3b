#include "server/config/toml_depth.h"

#include <algorithm>
#include <string>

namespace mjpegd {
namespace {

/// The length of the string that `text` starts with, in any of TOML's four kinds of quotes.
std::size_t quoted_length(std::string_view text) {
  const char mark = text[0];
  const bool long_form = text.starts_with(std::string(3, mark));
  const std::string closing(long_form ? 3 : 1, mark);
  for (std::size_t at = closing.size(); at < text.size(); ++at) {
    if (text[at] == '\\' && mark == '"') {
      ++at;
    } else if (text.substr(at).starts_with(closing)) {
      // The long form may hold quotes just before its closing ones.
      return long_form ? std::min(text.find_first_not_of(mark, at), text.size()) : at + 1;
    }
  }
  return text.size();
}

}  // namespace

/// It may misread what follows a mistake, which is safe because toml++ stops at the mistake.
std::optional<std::size_t> find_deep_nesting(std::string_view toml) {
  int parts = 1;
  int brackets = 0;
  for (std::size_t at = 0; at < toml.size(); ++at) {
    const char letter = toml[at];
    if (letter == '"' || letter == '\'') at += quoted_length(toml.substr(at)) - 1;
    if (letter == '#') at = std::min(toml.find('\n', at), toml.size()) - 1;
    if (letter == '.') ++parts;
    if (letter == '=' || letter == ',' || letter == '\n') parts = 1;
    if (letter == '[' || letter == '{') ++brackets;
    if (letter == ']' || letter == '}') --brackets;
    if (std::max(parts, brackets) > kMaxTomlDepth)
      return 1 + std::ranges::count(toml.substr(0, at), '\n');
  }
  return {};
}

}  // namespace mjpegd
