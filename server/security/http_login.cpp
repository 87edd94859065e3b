#include "server/security/http_login.h"

#include <fmt/format.h>
#include <openssl/evp.h>

#include <algorithm>
#include <array>
#include <vector>

#include "server/log/errors.h"
#include "server/security/link_token.h"

namespace mjpegd {
namespace {

using Challenge = HttpLogin::Challenge;

struct DigestAlgorithm {
  std::string_view name;
  const EVP_MD* (*hash)();
};

/// The weakest comes first.
constexpr std::array kDigestAlgorithms = {DigestAlgorithm{"md5", EVP_md5},
                                          DigestAlgorithm{"sha-256", EVP_sha256},
                                          DigestAlgorithm{"sha-512-256", EVP_sha512_256}};
constexpr std::string_view kSessionSuffix = "-sess";

std::string take_token(std::string_view& text, std::string_view ends) {
  const std::string token(text.substr(0, text.find_first_of(ends)));
  text = trimmed(text.substr(token.size()));
  return token;
}

std::string take_value(std::string_view& text) {
  if (!text.starts_with('"')) return take_token(text, ", ");
  std::string value;
  for (text.remove_prefix(1); !text.empty() && text[0] != '"'; text.remove_prefix(1)) {
    if (text[0] == '\\' && text.size() > 1) text.remove_prefix(1);
    value += text[0];
  }
  text.remove_prefix(text.empty() ? 0 : 1);
  return value;
}

/// A header may hold several challenges. Each starts with its scheme, a word with no = after it.
void add_challenges(std::string_view text, std::vector<Challenge>& challenges) {
  while (!text.empty()) {
    const std::string word = lower(take_token(text, "=, "));
    if (text.starts_with('=')) {
      text = trimmed(text.substr(1));
      const std::string value = take_value(text);
      if (!challenges.empty()) challenges.back().parameters[word] = value;
    } else if (!word.empty()) {
      challenges.push_back({word});
    }
    if (text.starts_with(',')) text.remove_prefix(1);
  }
}

std::string parameter_of(const Challenge& challenge, const std::string& name) {
  const auto found = challenge.parameters.find(name);
  return found == challenge.parameters.end() ? "" : found->second;
}

/// Gives null unless it is a Digest challenge with an algorithm that we know.
const DigestAlgorithm* algorithm_of(const Challenge& challenge) {
  std::string name = lower(parameter_of(challenge, "algorithm"));
  if (name.ends_with(kSessionSuffix)) name.resize(name.size() - kSessionSuffix.size());
  const auto* found =
      std::ranges::find(kDigestAlgorithms, name.empty() ? "md5" : name, &DigestAlgorithm::name);
  return challenge.scheme == "digest" && found != kDigestAlgorithms.end() ? found : nullptr;
}

/// Ranks a challenge. The rank is 0 if we can't answer it.
std::ptrdiff_t strength_of(const Challenge& challenge) {
  if (const DigestAlgorithm* algorithm = algorithm_of(challenge))
    return 2 + (algorithm - kDigestAlgorithms.data());
  return challenge.scheme == "basic" ? 1 : 0;
}

std::string hex_hash(const DigestAlgorithm& algorithm, std::string_view text) {
  std::array<unsigned char, EVP_MAX_MD_SIZE> hash{};
  unsigned size = 0;
  EVP_Digest(text.data(), text.size(), hash.data(), &size, algorithm.hash(), nullptr);
  return fmt::format("{:02x}", fmt::join(std::span(hash).first(size), ""));
}

std::string in_quotes(std::string_view text) {
  std::string quoted = "\"";
  for (const char c : one_line(text))
    quoted += fmt::format("{}{}", c == '"' || c == '\\' ? "\\" : "", c);
  return quoted + '"';
}

std::string base64(std::string_view text) {
  std::vector<std::uint8_t> coded(4 * (text.size() / 3 + 1) + 1);
  const int size =
      EVP_EncodeBlock(coded.data(), bytes_of(text).data(), static_cast<int>(text.size()));
  return std::string(text_of(std::span(coded).first(size)));
}

}  // namespace

Result<> HttpLogin::take_challenge(const Fields& headers, std::string_view header) {
  std::vector<Challenge> offered;
  for (const auto& [name, value] : headers) {
    if (name == header) add_challenges(value, offered);
  }
  // Some cameras answer 401 with no challenge, and want Basic.
  if (offered.empty()) offered.push_back({"basic"});
  const Challenge& best = *std::ranges::max_element(offered, {}, strength_of);
  if (strength_of(best) == 0) {
    return errors::unauthorized(
        "it wants a login by {}: have it take Basic, or Digest with MD5 or SHA-256",
        quote(trimmed(best.scheme + " " + parameter_of(best, "algorithm"))));
  }
  challenge_ = best;
  uses_ = 0;
  return {};
}

std::optional<std::string> HttpLogin::authorize(std::string_view user, std::string_view password,
                                                std::string_view method, std::string_view target) {
  if (!challenge_) return {};
  const DigestAlgorithm* algorithm = algorithm_of(*challenge_);
  if (algorithm == nullptr) return "Basic " + base64(fmt::format("{}:{}", user, password));

  const auto given = [&challenge = *challenge_](const char* name) {
    return parameter_of(challenge, name);
  };
  const std::string own_nonce = random_token().substr(0, 24);
  std::string secret =
      hex_hash(*algorithm, fmt::format("{}:{}:{}", user, given("realm"), password));
  if (lower(given("algorithm")).ends_with(kSessionSuffix))
    secret = hex_hash(*algorithm, fmt::format("{}:{}:{}", secret, given("nonce"), own_nonce));

  // Without qop, it is the older form of RFC 2069.
  const bool counted = !given("qop").empty();
  const std::string count = fmt::format("{:08x}", ++uses_);
  const std::string response =
      hex_hash(*algorithm, fmt::format("{}:{}:{}{}", secret, given("nonce"),
                                       counted ? fmt::format("{}:{}:auth:", count, own_nonce) : "",
                                       hex_hash(*algorithm, fmt::format("{}:{}", method, target))));
  std::string header = fmt::format(
      R"(Digest username={}, realm={}, nonce={}, uri={}, response="{}")", in_quotes(user),
      in_quotes(given("realm")), in_quotes(given("nonce")), in_quotes(target), response);
  if (!given("algorithm").empty()) header += ", algorithm=" + given("algorithm");
  if (challenge_->parameters.contains("opaque")) header += ", opaque=" + in_quotes(given("opaque"));
  if (counted) header += fmt::format(R"(, qop=auth, nc={}, cnonce="{}")", count, own_nonce);
  return header;
}

}  // namespace mjpegd
