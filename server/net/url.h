#pragma once

#include <string>
#include <string_view>

#include "encoder/base/text.h"
#include "proto/address.h"

namespace mjpegd {

/// The target of an HTTP request, decoded.
struct Target {
  std::string path;
  Fields query;
  std::string host;  ///< With its port. Only a target in absolute form has one.
};

/// It refuses nothing, since browsers and cameras leave characters unescaped that a strict parser
/// would not pass. What is no URL at all becomes a path that no route has.
Target parse_target(std::string_view target);

/// Escapes the path and the query for a request line.
std::string show_target(const Target& target);

/// An http or https URL, taken apart.
struct HttpUrl {
  bool tls = false;
  Address address;
  std::string user;  ///< This and the password are decoded.
  std::string password;
  std::string target;  ///< It is escaped no further than it must be, for cameras' sake.

  [[nodiscard]] bool has_login() const { return !user.empty() || !password.empty(); }

  /// As in https://camera.local:443.
  [[nodiscard]] std::string origin() const;
};

/// Fails if a URL of any scheme has a password that is cut short by a plain / ? or #.
Result<> check_password_is_escaped(std::string_view url);

/// It takes a password with an unescaped @, as people type them.
Result<HttpUrl> parse_http_url(std::string_view text);

/// Where a redirection or a playlist's entry leads. The credentials go along only to the same
/// server.
Result<HttpUrl> follow_redirection(const HttpUrl& from, std::string_view location);

}  // namespace mjpegd
