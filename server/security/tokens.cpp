#include "server/security/tokens.h"

#include <fmt/core.h>
#include <openssl/crypto.h>
#include <openssl/sha.h>

#include "proto/text.h"

namespace mjpegd {
namespace {

auto sha256(std::string_view text) {
  std::array<unsigned char, SHA256_DIGEST_LENGTH> digest{};
  SHA256(reinterpret_cast<const unsigned char*>(text.data()), text.size(), digest.data());
  return digest;
}

}  // namespace

Result<> Tokens::load(const TokenSecrets& secrets) {
  decltype(digests_) digests;
  for (std::size_t i = 0; i < secrets.size(); ++i) {
    const Result<std::string> token = secrets[i].read();
    if (!token) return token.error();
    if (!token->empty()) digests[i] = sha256(*token);
  }
  const std::scoped_lock lock(mutex_);
  digests_ = digests;
  return {};
}

Result<> Tokens::check(Right right, std::string_view token) const {
  constexpr std::array<std::string_view, 3> kNames = {"publish", "view", "admin"};
  constexpr auto kAdmin = static_cast<std::size_t>(Right::admin);
  const auto wanted = static_cast<std::size_t>(right);
  const Digest given = sha256(token);
  std::array<bool, 3> matches{};
  const std::scoped_lock lock(mutex_);
  for (std::size_t i = 0; i < matches.size(); ++i) {
    matches[i] = digests_[i] && CRYPTO_memcmp(digests_[i]->data(), given.data(), given.size()) == 0;
  }
  const bool guarded = right == Right::admin ? digests_[0] || digests_[1] || digests_[2]
                                             : digests_[wanted].has_value();
  if (!guarded || matches[wanted] || matches[kAdmin]) return {};

  const bool known = matches[0] || matches[1];
  return Error{
      known ? Error::Code::forbidden : Error::Code::unauthorized,
      fmt::format("{}{}",
                  token.empty() ? "there is no token"
                  : known       ? "that token is for something else"
                                : "the token is wrong",
                  digests_[wanted]
                      ? fmt::format(": give the {} token", kNames[wanted])
                      : ": changes need the admin token, so start the server with --admin-token")};
}

}  // namespace mjpegd
