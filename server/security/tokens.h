#pragma once

#include <array>
#include <chrono>
#include <cstdint>
#include <map>
#include <mutex>
#include <string_view>
#include <vector>

#include "server/security/link_token.h"
#include "server/security/rights.h"
#include "server/security/secret.h"
#include "server/security/stream_rules.h"

namespace mjpegd {

/// What a token is. `stream` is a view token of a stream's own, and `publish` may be one too.
enum class Role : std::uint8_t { publish, view, admin, stream, link, anyone, unknown };

/// By right.
using TokenSecrets = std::array<Secret, 3>;

/// By the stream's name. None has an admin token.
using StreamSecrets = std::map<std::string, TokenSecrets>;

/// Knows the tokens, and so says who may do what. It keeps only digests, and compares them in
/// constant time. Thread-safe.
///
/// A `stream` is empty if the matter concerns no single one.
class Tokens {
 public:
  using Clock = std::chrono::system_clock;

  /// By right, and empty where there is no token.
  using Digests = std::array<std::string, 3>;
  struct Loaded {
    Digests daemon;
    std::map<std::string, Digests> streams;
  };

  static Result<Digests> read(const TokenSecrets& secrets);
  /// Adds and replaces tokens, and removes none: a file that was cut short must open nothing.
  void use(const Loaded& loaded);
  /// This is the admin token for as long as the operator sets none.
  void use_made_admin_token(std::string_view token);
  void open_to_anyone(RightSet rights);

  /// Removes a token of a stream's own on this node, or without a name the daemon's.
  void remove(const std::string& stream, Right right);
  /// The rights that have such a token.
  [[nodiscard]] RightSet configured(const std::string& stream) const;
  /// The streams that have one.
  [[nodiscard]] std::vector<std::string> guarded_streams() const;

  /// Takes all that other nodes say of streams' tokens. Those hold where this node has none itself.
  void learn(const std::vector<StreamRules>& rules);
  /// Adds this node's own to what it says.
  void describe(std::map<std::string, StreamRules>& rules) const;

  /// Fails unless the caller has that right to the stream.
  Result<> check(Right right, const Caller& caller, const std::string& stream = "",
                 Clock::time_point now = Clock::now()) const;

  [[nodiscard]] Guards guards(const std::string& stream = "") const;
  [[nodiscard]] bool has_private_streams() const;

  /// A link that has expired is still a link.
  [[nodiscard]] Role role_of(std::string_view token) const;

  /// Signs with the admin token.
  [[nodiscard]] std::string sign(const LinkToken& link) const;

 private:
  // These need the lock.
  [[nodiscard]] Guards guards_locked(const std::string& stream) const;
  [[nodiscard]] Credential identify(std::string_view token, const std::string& stream,
                                    Clock::time_point now) const;
  [[nodiscard]] std::vector<std::string_view> own_digests(const std::string& stream,
                                                          Right right) const;
  [[nodiscard]] std::vector<std::string_view> all_own_digests(Right right) const;
  [[nodiscard]] Role role_locked(std::string_view token, const std::string& digest) const;
  [[nodiscard]] const std::string& daemons(Right right) const;

  mutable std::mutex mutex_;
  Loaded loaded_;
  std::string made_admin_digest_;
  RightSet anyone_;
  std::multimap<std::string, Digests> learnt_;
};

}  // namespace mjpegd
