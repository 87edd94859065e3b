#pragma once

#include <cstdint>
#include <string>
#include <string_view>

#include "encoder/base/result.h"

namespace mjpegd {

struct Address {
  std::string host;  ///< A name or a number, without brackets.
  std::uint16_t port = 0;
  std::string path;      ///< A Unix socket's path. The host is then localhost.
  unsigned mode = 0660;  ///< The permissions of a Unix socket that is made at that path.

  bool operator==(const Address&) const = default;
};

/// Reads HOST:PORT, [IPV6]:PORT, a port alone, which is on loopback, or unix:PATH.
Result<Address> parse_address(std::string_view text);

std::string to_string(const Address& address);

}  // namespace mjpegd
