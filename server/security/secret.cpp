#include "server/security/secret.h"

#include <algorithm>

#include "encoder/base/text.h"
#include "server/files/file.h"
#include "server/log/errors.h"

namespace mjpegd {

Result<std::string> Secret::read() const {
  constexpr std::size_t kMaxToken = 1024;
  if (empty()) return std::string();
  const std::string whole = TRY(file.empty() ? text : read_small_file(file, 2 * kMaxToken));
  std::string_view rest = whole;
  const std::string_view token = take_word(rest);
  const bool printable = std::ranges::all_of(token, [](char c) { return c > ' ' && c <= '~'; });
  if (!token.empty() && token.size() <= kMaxToken && printable && take_word(rest).empty())
    return std::string(token);
  return errors::bad_option(
      "{} must be 1 to {} ASCII characters without spaces: make one with `openssl rand -hex 16`",
      file.empty() ? "a token" : fmt::format("the token in {}", file), kMaxToken);
}

}  // namespace mjpegd
