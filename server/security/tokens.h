#pragma once

#include <array>
#include <cstdint>
#include <mutex>
#include <optional>
#include <string_view>

#include "server/security/secret.h"

namespace mjpegd {

/// Each has a token of its own. `admin` changes streams, and includes the other two.
enum class Right : std::uint8_t { publish, view, admin };

/// By right.
using TokenSecrets = std::array<Secret, 3>;

/// Says who may do what. It keeps only digests, and compares them in constant time. Thread-safe.
class Tokens {
 public:
  /// Replaces all three; or, if one can't be read, none.
  Result<> load(const TokenSecrets& secrets);

  /// `token` is empty if none was given.
  Result<> check(Right right, std::string_view token) const;

  /// Whether it takes a token to have the right.
  [[nodiscard]] bool guards(Right right) const { return !check(right, ""); }

 private:
  using Digest = std::array<unsigned char, 32>;

  mutable std::mutex mutex_;
  std::array<std::optional<Digest>, 3> digests_;
};

}  // namespace mjpegd
