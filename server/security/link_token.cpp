#include "server/security/link_token.h"

#include <fmt/format.h>
#include <fmt/ranges.h>
#include <openssl/crypto.h>
#include <openssl/hmac.h>
#include <openssl/rand.h>
#include <openssl/sha.h>

#include <array>

#include "encoder/base/invariant.h"
#include "proto/hello.h"

namespace mjpegd {
namespace {

constexpr std::string_view kLinkPrefix = "link";
constexpr std::size_t kSignatureBytes = 16;

using Sha256 = std::array<unsigned char, SHA256_DIGEST_LENGTH>;

}  // namespace

std::optional<LinkToken> LinkToken::parse(std::string_view token) {
  if (take_until(token, '.') != kLinkPrefix) return {};
  const std::optional<std::int64_t> expires = parse_integer(take_until(token, '.'), 0, INT64_MAX);
  if (!expires || take_until(token, '.').size() != 2 * kSignatureBytes || !check_stream_name(token))
    return {};
  return LinkToken{std::string(token), *expires};
}

std::string LinkToken::sign(std::string_view key) const {
  const std::string claim = fmt::format("{}.{}.{}", kLinkPrefix, expires, stream);
  Sha256 signature{};
  HMAC(EVP_sha256(), key.data(), static_cast<int>(key.size()), bytes_of(claim).data(), claim.size(),
       signature.data(), nullptr);
  return fmt::format("{}.{}.{:02x}.{}", kLinkPrefix, expires,
                     fmt::join(std::span(signature).first(kSignatureBytes), ""), stream);
}

std::string random_token() {
  std::array<unsigned char, 16> bytes{};
  invariant(RAND_bytes(bytes.data(), bytes.size()) == 1, "the system gives random bytes");
  return fmt::format("{:02x}", fmt::join(bytes, ""));
}

std::string digest_of(std::string_view token) {
  Sha256 digest{};
  SHA256(bytes_of(token).data(), token.size(), digest.data());
  return fmt::format("{:02x}", fmt::join(digest, ""));
}

bool same_secret(std::string_view a, std::string_view b) {
  return !a.empty() && a.size() == b.size() && CRYPTO_memcmp(a.data(), b.data(), a.size()) == 0;
}

}  // namespace mjpegd
