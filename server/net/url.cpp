#include "server/net/url.h"

#include <fmt/core.h>

#include <boost/url/encode.hpp>
#include <boost/url/parse.hpp>
#include <boost/url/rfc/pchars.hpp>
#include <boost/url/rfc/unreserved_chars.hpp>
#include <cctype>

namespace mjpegd {
namespace {

namespace urls = boost::urls;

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
    // A plus sign stays one, as in crop=640x480+0+0.
    if (!parameter.key.empty())
      parsed.query.push_back({parameter.key.decode(), parameter.value.decode()});
  }
  return parsed;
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
