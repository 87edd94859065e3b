#include "encoder/base/locator.h"

#include <algorithm>

#include "encoder/base/text.h"

namespace mjpegd {
namespace {

constexpr std::string_view kAfterScheme = "://";
constexpr std::string_view kHiddenHost = "(hidden)";
constexpr std::string_view kSchemeLetters = "abcdefghijklmnopqrstuvwxyz0123456789+-.";
constexpr std::string_view kHostLetters = "abcdefghijklmnopqrstuvwxyz0123456789-._";

bool has_only(std::string_view text, std::string_view letters) {
  return lower(text).find_first_not_of(letters) == std::string::npos;
}

/// Finds the host and port in `rest`, which is all that follows a URL's scheme. Where the host
/// can't be told from a secret, it is hidden too.
std::string_view host_and_port(std::string_view rest) {
  std::string_view server = rest.substr(0, rest.find_first_of("/?#"));
  const bool later_at_sign = rest.find('@', server.size()) != std::string_view::npos;
  if (const std::size_t at = server.rfind('@'); at != std::string_view::npos)
    server.remove_prefix(at + 1);

  const bool ipv6 = server.starts_with('[');
  const std::string_view host = server.substr(0, ipv6 ? server.find(']') + 1 : server.find(':'));
  const std::string_view port = server.substr(host.size());
  const bool numeric = has_only(host, "0123456789.") && std::ranges::count(host, '.') == 3;
  const bool sound_host = has_only(host, ipv6 ? "[]0123456789abcdef:." : kHostLetters);
  const bool sound_port =
      port.empty() || (port.starts_with(':') && parse_integer(port.substr(1), 0, UINT16_MAX));
  // People paste passwords unescaped, so what looks like a name before a / may be half a login.
  return sound_host && sound_port && (ipv6 || numeric || !later_at_sign) ? server : kHiddenHost;
}

bool has_local_scheme(std::string_view text) {
  return text.starts_with("file:") || text.starts_with("unix:");
}

/// Mistyped URLs can hold secrets too, as in rtsp:/host/key, rtsp//user:password@host, or
/// host/video?password=secret.
bool is_mistyped_url(std::string_view text) {
  constexpr std::size_t kNone = std::string_view::npos;
  const bool surely_a_path =
      (text.starts_with('/') && !text.starts_with("//")) || text.starts_with('.');
  if (surely_a_path || has_local_scheme(text)) return false;
  const std::size_t colon = text.find(':');
  const bool has_scheme = colon < text.find('/') && text.substr(colon).starts_with(":/");
  return has_scheme || text.find('@', colon) != kNone || text.find('=', text.find('?')) != kNone;
}

}  // namespace

std::string Locator::shown() const {
  if (!is_url()) return is_mistyped_url(text_) ? "a URL that lacks its SCHEME://" : text_;
  const std::string whole = scheme();
  const std::string innermost = whole.substr(whole.find_last_not_of(kSchemeLetters) + 1);
  return concat(innermost, kAfterScheme,
                host_and_port(std::string_view(text_).substr(whole.size() + kAfterScheme.size())));
}

bool Locator::is_url() const {
  return text_.find(kAfterScheme) != std::string::npos && !has_local_scheme(text_);
}

std::string Locator::scheme() const {
  return is_url() ? lower(text_.substr(0, text_.find(kAfterScheme))) : "";
}

}  // namespace mjpegd
