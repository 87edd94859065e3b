#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <string_view>

#include "encoder/base/result.h"
#include "encoder/base/text.h"

namespace mjpegd {

/// A client's side of HTTP's Basic and Digest authentication, by RFC 7617 and RFC 7616.
class HttpLogin {
 public:
  /// Takes the strongest challenge in the headers that are called `header`. All names are in lower
  /// case.
  Result<> take_challenge(const Fields& headers, std::string_view header);

  /// Gives the Authorization header for the next request, or nothing before the first challenge.
  std::optional<std::string> authorize(std::string_view user, std::string_view password,
                                       std::string_view method, std::string_view target);

  struct Challenge {
    std::string scheme;  ///< This and the names of the parameters are in lower case.
    std::map<std::string, std::string> parameters;
  };

 private:
  std::optional<Challenge> challenge_;
  std::uint32_t uses_ = 0;  ///< How many requests have used the challenge's nonce.
};

}  // namespace mjpegd
