#include "proto/origin.h"

#include <algorithm>
#include <array>

#include "proto/text.h"

namespace mjpegd {
namespace {

/// An address, or a name that the public DNS does not answer for.
bool is_local_name(std::string_view host) {
  if (host.starts_with('[')) return true;
  host = take_until(host, ':');
  const auto under = [&](std::string_view domain) { return host.ends_with(domain); };
  return host.find('.') == std::string_view::npos ||
         host.find_first_not_of("0123456789.") == std::string_view::npos ||
         std::ranges::any_of(std::array{".local", ".localhost", ".internal", ".home.arpa"}, under);
}

}  // namespace

Trust trust_in(const Provenance& request, std::span<const std::string> allowed_origins,
               bool token_guards) {
  const std::string origin = lower(request.origin);
  const std::string host = lower(request.host);
  const auto allowed = [&](std::string_view name) {
    return std::ranges::count(allowed_origins, name) > 0;
  };
  if (origin.empty()) return request.fetch_site.ends_with("-site") ? Trust::none : Trust::full;
  if (origin != "*" && allowed(origin)) return Trust::full;
  // A proxy may have rewritten the host, but the browser's own word still stands.
  const bool ours = request.fetch_site == "same-origin" || origin == "http://" + host ||
                    origin == "https://" + host;
  if (ours && (token_guards || is_local_name(host))) return Trust::full;
  return allowed("*") ? Trust::reading : Trust::none;
}

std::optional<bool> starts_as_browser(std::string_view start) {
  // The last is a TLS handshake.
  for (const std::string_view opening :
       {"GET /", "HEAD /", "POST /", "OPTIONS /", "\x16\x03\x01"}) {
    if (start.starts_with(opening)) return true;
    if (opening.starts_with(start)) return std::nullopt;
  }
  return false;
}

}  // namespace mjpegd
