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

/// Any site can point its own name at this server, and its pages then seem to be ours. So unless
/// `token_guards` the request, our pages count only under names that no site can have.
Trust trust_in(const Provenance& request, std::span<const std::string> allowed_origins,
               bool token_guards);

/// Whether a connection may be a browser's, by its first bytes; nothing if they are too few to
/// tell. A page can send a request to any port, and raw frames have no header that would give it
/// away.
std::optional<bool> starts_as_browser(std::string_view start);

}  // namespace mjpegd
