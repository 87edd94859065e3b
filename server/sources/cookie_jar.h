#pragma once

#include <string>
#include <vector>

#include "server/net/url.h"

namespace mjpegd {

/// Some cameras hand out a session's cookie with their challenge, their redirection, their playlist
/// or their picture. As in a browser, each goes back to any port of the host that set it.
class CookieJar {
 public:
  /// The headers' names are in lower case.
  void take(const HttpUrl& from, const Fields& headers);

  /// The value of the header Cookie. It is empty if there are none to send.
  [[nodiscard]] std::string header_for(const HttpUrl& url) const;

 private:
  struct Cookie {
    std::string host;
    std::string name;
    std::string value;
    bool needs_tls = false;
  };

  std::vector<Cookie> cookies_;  ///< The oldest comes first.
};

}  // namespace mjpegd
