#include "server/net/url.h"

#include <boost/url/encode.hpp>
#include <boost/url/parse.hpp>
#include <boost/url/rfc/pchars.hpp>
#include <boost/url/rfc/unreserved_chars.hpp>
#include <cctype>

#include "server/log/errors.h"

namespace mjpegd {
namespace {

namespace urls = boost::urls;

constexpr std::string_view kEscapingAdvice = "write a / ? or # in a password as %2F, %3F or %23";

/// Escapes what Boost.URL would refuse in a path or a query, such as [] or a lone percent sign.
std::string escape_strays(std::string_view text) {
  constexpr auto kAllowed = urls::pchars + "/?";
  const auto is_hex = [&](std::size_t at) {
    return at < text.size() && std::isxdigit(static_cast<unsigned char>(text[at])) != 0;
  };
  std::string escaped;
  for (std::size_t i = 0; i < text.size(); ++i) {
    const bool begins_escape = text[i] == '%' && is_hex(i + 1) && is_hex(i + 2);
    escaped += begins_escape ? "%" : urls::encode(text.substr(i, 1), kAllowed);
  }
  return escaped;
}

std::string decoded(std::string_view text) {
  const std::string escaped = escape_strays(text);
  return urls::pct_string_view(escaped).decode();
}

std::string target_of(std::string_view text) {
  const std::string_view typed = take_until(text, '#');
  std::string target = typed.starts_with('/') ? "" : "/";
  // Boost.URL would escape the escapes too.
  for (const char c : typed) {
    const auto byte = static_cast<std::uint8_t>(c);
    target += byte > ' ' && byte < 0x7F ? std::string(1, c) : fmt::format("%{:02X}", byte);
  }
  return target;
}

}  // namespace

Target parse_target(std::string_view target) {
  // The brackets of an IPv6 host must stay as they are.
  const std::size_t scheme = target.starts_with('/') ? std::string_view::npos : target.find("://");
  const std::size_t path = scheme == std::string_view::npos
                               ? 0
                               : std::min(target.find_first_of("/?", scheme + 3), target.size());
  const std::string text = std::string(target.substr(0, path)) + escape_strays(target.substr(path));
  const auto url = path == 0 ? urls::parse_origin_form(text) : urls::parse_absolute_uri(text);
  if (!url) return {.path = std::string(target)};

  Target parsed{.path = url->encoded_path().empty() ? "/" : url->path(),
                .host = url->encoded_host().decode()};
  // In Boost 1.81, encoded_host_and_port() leaves the port out.
  if (url->has_port()) parsed.host += fmt::format(":{}", std::string_view(url->port()));
  for (const auto& parameter : url->encoded_params()) {
    // A plus sign stays one, as in crop=640x480+0+0. Only in free text is it a blank, as forms
    // write it.
    const std::string key = parameter.key.decode();
    const urls::encoding_opts plus_is_blank(key == "caption");
    if (!key.empty()) parsed.query.push_back({key, parameter.value.decode(plus_is_blank)});
  }
  return parsed;
}

std::string HttpUrl::origin() const {
  return fmt::format("{}://{}", tls ? "https" : "http", to_string(address));
}

Result<> check_password_is_escaped(std::string_view url) {
  const std::size_t scheme = url.find("://");
  if (scheme == std::string_view::npos) return {};
  url.remove_prefix(scheme + 3);
  const std::size_t end = url.find_first_of("/?#");
  if (url.find('@', end) == std::string_view::npos) return {};
  // An @ may be in a path or a query too, but then what comes before that is a host and a port.
  const std::string_view server = url.substr(0, end);
  const std::size_t colon = server.find_last_of(":@]");
  const bool bad_port = colon != std::string_view::npos && server[colon] == ':' &&
                        !parse_integer(server.substr(colon + 1), 0, UINT16_MAX);
  if (url[end] != '#' && !bad_port) return {};
  return errors::bad_option("the URL's host can't be told from its login: {}", kEscapingAdvice);
}

Result<HttpUrl> parse_http_url(std::string_view text) {
  const Error malformed =
      errors::bad_option("that is no URL such as http://HOST:PORT/PATH: {}", kEscapingAdvice);
  if (!check_password_is_escaped(text)) return malformed;
  const std::string scheme = lower(take_until(text, ':'));
  if ((scheme != "http" && scheme != "https") || !text.starts_with("//")) return malformed;
  text.remove_prefix(2);
  std::string_view host = text.substr(0, text.find_first_of("/?#"));
  HttpUrl url = {.tls = scheme == "https", .target = target_of(text.substr(host.size()))};
  if (const std::size_t at = host.rfind('@'); at != std::string_view::npos) {
    std::string_view credentials = host.substr(0, at);
    url.user = decoded(take_until(credentials, ':'));
    url.password = decoded(credentials);
    host.remove_prefix(at + 1);
  }
  const bool has_port = host.find(':') != std::string_view::npos && !host.ends_with(']');
  const std::string_view usual_port = url.tls ? ":443" : ":80";
  const Result<Address> address =
      parse_address(fmt::format("{}{}", host, has_port ? "" : usual_port));
  if (!address || host.empty() || !address->path.empty()) return malformed;
  url.address = *address;
  return url;
}

Result<HttpUrl> follow_redirection(const HttpUrl& from, std::string_view location) {
  HttpUrl to = from;
  const std::size_t slash = location.find("//");
  if (slash == std::string_view::npos || slash != location.find_first_of("/?")) {
    const std::string path = from.target.substr(0, from.target.find('?'));
    const std::string base = location.starts_with('?') ? path : path.substr(0, path.rfind('/') + 1);
    to.target =
        target_of(location.starts_with('/') ? std::string(location) : base + std::string(location));
    return to;
  }
  const std::string_view scheme = from.tls ? "https:" : "http:";
  Result<HttpUrl> other = parse_http_url(fmt::format("{}{}", slash == 0 ? scheme : "", location));
  if (!other || other->has_login()) return other;
  const bool secured = other->tls && !from.tls && other->address.host == from.address.host;
  if (secured || (other->address == from.address && other->tls == from.tls)) {
    other->user = from.user;
    other->password = from.password;
  }
  return other;
}

std::string show_target(const Target& target) {
  std::string text = urls::encode(target.path, urls::unreserved_chars + '/');
  for (const Field& field : target.query) {
    text += fmt::format("{}{}={}", &field == target.query.data() ? '?' : '&',
                        urls::encode(field.key, urls::unreserved_chars),
                        urls::encode(field.value, urls::unreserved_chars));
  }
  return text;
}

}  // namespace mjpegd
