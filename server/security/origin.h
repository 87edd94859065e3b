#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <string_view>

namespace mjpegd {

/// The headers by which a browser tells which page made a request. Other clients send only `host`.
struct Provenance {
  std::string host;
  std::string origin;
  std::string fetch_site;
};

enum class Trust : std::uint8_t {
  none,     ///< A foreign page. It may show a picture, as any page may show any image.
  reading,  ///< A foreign page, and every origin is allowed.
  full,     ///< No page at all, our own, or one that is allowed by name.
};

Trust trust_in(const Provenance& request, std::span<const std::string> allowed_origins);

/// The name in a Host header: in lower case, and without its port.
std::string host_name(std::string_view host);

/// Any site can point its own name at this server, and its pages then seem to be ours. So a Host is
/// trusted only if no site can have that name, or if it is among `allowed_names`, which may be *.
bool is_trusted_host(std::string_view host, std::span<const std::string> allowed_names);

/// Whether a connection may be a browser's, by its first bytes; nothing if they are too few to
/// tell. A page can send a request to any port, and raw frames have no header that would give it
/// away.
std::optional<bool> starts_as_browser(std::string_view start);

}  // namespace mjpegd
