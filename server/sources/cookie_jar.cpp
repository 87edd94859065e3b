#include "server/sources/cookie_jar.h"

#include <fmt/core.h>

#include <utility>

namespace mjpegd {

void CookieJar::take(const HttpUrl& from, const Fields& headers) {
  constexpr std::size_t kMostCookies = 16;
  for (const auto& [header, text] : headers) {
    if (header != "set-cookie") continue;
    std::string_view rest = text;
    std::string_view pair = take_until(rest, ';');
    Cookie cookie = {.host = lower(from.address.host)};
    cookie.name = trimmed(take_until(pair, '='));
    cookie.value = trimmed(pair);
    bool withdrawn = false;
    while (!rest.empty()) {
      const std::string attribute = lower(trimmed(take_until(rest, ';')));
      cookie.needs_tls |= attribute == "secure";
      withdrawn |= attribute == "max-age=0" || attribute.starts_with("max-age=-");
    }
    std::erase_if(cookies_, [&](const Cookie& old) {
      return old.host == cookie.host && old.name == cookie.name;
    });
    if (withdrawn) continue;
    if (cookies_.size() == kMostCookies) cookies_.erase(cookies_.begin());
    cookies_.push_back(std::move(cookie));
  }
}

std::string CookieJar::header_for(const HttpUrl& url) const {
  std::string header;
  for (const auto& [host, name, value, needs_tls] : cookies_) {
    if (host == lower(url.address.host) && (url.tls || !needs_tls))
      header += fmt::format("{}{}={}", header.empty() ? "" : "; ", name, value);
  }
  return header;
}

}  // namespace mjpegd
