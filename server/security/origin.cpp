#include "server/security/origin.h"

#include <algorithm>
#include <array>

#include "encoder/base/text.h"

namespace mjpegd {
namespace {

/// Whether it is an address, or a name that the public DNS does not answer for.
bool is_local_name(std::string_view name) {
  const auto under = [&](std::string_view domain) { return name.ends_with(domain); };
  return name.starts_with('[') || name.find('.') == std::string_view::npos ||
         name.find_first_not_of("0123456789.") == std::string_view::npos ||
         std::ranges::any_of(std::array{".local", ".localhost", ".internal", ".home.arpa", ".lan"},
                             under);
}

}  // namespace

std::string host_name(std::string_view host) {
  host = host.starts_with('[') ? host.substr(0, host.find(']') + 1) : take_until(host, ':');
  if (host.ends_with('.')) host.remove_suffix(1);
  return lower(host);
}

bool is_trusted_host(std::string_view host, std::span<const std::string> allowed_names) {
  const std::string name = host_name(host);
  return is_local_name(name) || std::ranges::any_of(allowed_names, [&](const std::string& allowed) {
           return allowed == "*" || allowed == name;
         });
}

Trust trust_in(const Provenance& request, std::span<const std::string> allowed_origins) {
  const std::string origin = lower(request.origin);
  const std::string host = lower(request.host);
  const auto allowed = [&](std::string_view name) {
    return std::ranges::count(allowed_origins, name) > 0;
  };
  if (origin.empty()) return request.fetch_site.ends_with("-site") ? Trust::none : Trust::full;
  if (origin != "*" && allowed(origin)) return Trust::full;
  // A proxy may have rewritten Host, so Sec-Fetch-Site is believed too.
  const bool ours = request.fetch_site == "same-origin" || origin == "http://" + host ||
                    origin == "https://" + host;
  if (ours) return Trust::full;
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
