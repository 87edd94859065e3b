#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

namespace mjpegd {

/// The token of a link that shows one stream until a time: link.EXPIRES.SIGNATURE.NAME. It is
/// stored nowhere, so it works on every node that has the key, and after a restart.
struct LinkToken {
  std::string stream;
  std::int64_t expires = 0;  ///< A Unix time.

  /// Nothing unless the token has that form. Its signature is not checked.
  static std::optional<LinkToken> parse(std::string_view token);

  [[nodiscard]] std::string sign(std::string_view key) const;
};

/// 128 random bits, in hexadecimal.
std::string random_token();

/// SHA-256, in hexadecimal.
std::string digest_of(std::string_view token);

/// Compares in a time that depends only on the lengths. An empty text never matches.
bool same_secret(std::string_view a, std::string_view b);

}  // namespace mjpegd
