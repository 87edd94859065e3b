#include "server/sources/source_trust.h"

#include <fmt/core.h>

namespace mjpegd {
namespace {

bool names_a_file(const std::string& authorities) {
  return !authorities.empty() && authorities != "system";
}

}  // namespace

bool can_be_verified(const Locator& location) {
  // The query of a tls:// URL holds options that only FFmpeg knows.
  const bool plain = location.in_full().find('?') == std::string::npos;
  return location.scheme() == "https" || (location.scheme() == "tls" && plain);
}

Result<> check_authorities(const std::string& authorities) {
  if (!names_a_file(authorities)) return {};
  const Result<TlsTrust> trust = load_trust({.authorities = authorities}, "");
  return trust ? Result<>() : trust.error();
}

Result<TlsTrust> load_trust(const SourceTrust& trust, const std::string& stream) {
  if (!trust.verifies()) return TlsTrust::anyone();
  const auto advice = [stream](std::string_view fingerprint) {
    return fingerprint_advice(stream, fingerprint);
  };
  if (!trust.fingerprint.empty()) return TlsTrust::pinned(trust.fingerprint, advice);
  return TlsTrust::load(names_a_file(trust.authorities) ? trust.authorities : "", "--source-ca",
                        advice);
}

std::string fingerprint_advice(std::string_view stream, std::string_view fingerprint) {
  if (stream.empty()) return fmt::format("--fingerprint {}", fingerprint);
  return fmt::format(R"(--set {0}.fingerprint={1} (in a file, fingerprint = "{1}"))", stream,
                     fingerprint);
}

}  // namespace mjpegd
