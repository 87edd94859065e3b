#include "proto/address.h"

#include "encoder/base/text.h"

namespace mjpegd {
namespace {

constexpr std::string_view kUnixPrefix = "unix:";
constexpr std::size_t kMaxSocketPath = 107;

Result<Address> unix_address(std::string_view path) {
  if (!path.empty() && path.size() <= kMaxSocketPath && one_line(path) == path)
    return Address{.host = "localhost", .path = std::string(path)};
  return Error{Error::Code::bad_option, concat("a socket's path can't be ", quote(path),
                                               ": give 1 to ", kMaxSocketPath, " bytes of text")};
}

}  // namespace

Result<Address> parse_address(std::string_view text) {
  // A host may be called unix.
  if (text.starts_with(kUnixPrefix) &&
      !parse_integer(text.substr(kUnixPrefix.size()), 0, UINT16_MAX))
    return unix_address(text.substr(kUnixPrefix.size()));
  const std::size_t colon = text.rfind(':');
  const bool port_alone = colon == std::string_view::npos;
  std::string_view host = port_alone ? "127.0.0.1" : text.substr(0, colon);
  const bool bracketed = host.starts_with('[') && host.ends_with(']');
  if (bracketed) host = host.substr(1, host.size() - 2);

  const auto port = parse_integer(port_alone ? text : text.substr(colon + 1), 0, UINT16_MAX);
  if (!port || host.empty() || (!bracketed && host.find(':') != std::string_view::npos)) {
    return Error{
        Error::Code::bad_option,
        concat("an address can't be ", quote(text),
               ": give HOST:PORT, as in 127.0.0.1:8080, 0.0.0.0:8080 or [::1]:8080; or unix:PATH")};
  }
  return Address{std::string(host), static_cast<std::uint16_t>(*port)};
}

std::string to_string(const Address& address) {
  if (!address.path.empty()) return concat(kUnixPrefix, address.path);
  const bool ipv6 = address.host.find(':') != std::string::npos;
  return concat(ipv6 ? "[" : "", address.host, ipv6 ? "]:" : ":", address.port);
}

}  // namespace mjpegd
