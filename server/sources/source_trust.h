#pragma once

#include <string>
#include <string_view>

#include "encoder/base/locator.h"
#include "server/security/tls.h"

namespace mjpegd {

/// How a source's certificate is verified.
struct SourceTrust {
  std::string authorities;  ///< A file; or `system` or empty, for the system's.
  std::string fingerprint;  ///< As parse_fingerprint() gives it. If it is set, it alone decides.

  [[nodiscard]] bool verifies() const { return fingerprint != kAnyFingerprint; }
  bool operator==(const SourceTrust&) const = default;
};

/// Whether its certificate is ours to check, and not FFmpeg's.
bool can_be_verified(const Locator& location);

/// Fails if they are a file that can't be used.
Result<> check_authorities(const std::string& authorities);

/// `stream` is the one that the source feeds, and is empty for a command's input.
Result<TlsTrust> load_trust(const SourceTrust& trust, const std::string& stream);

/// What to type in order to give such a source that fingerprint.
std::string fingerprint_advice(std::string_view stream, std::string_view fingerprint);

}  // namespace mjpegd
