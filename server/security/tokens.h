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

/// What a token is. `stream` is a single stream's view token. `publish` is the daemon's publish
/// token or a stream's.
enum class Role : std::uint8_t { publish, view, admin, stream, link, anyone, unknown };

/// One secret for each Right that has a token.
using TokenSecrets = std::array<Secret, 3>;

/// Each stream's own tokens, by its name. A stream has no admin token.
using StreamSecrets = std::map<std::string, TokenSecrets>;

/// Knows the tokens, and so says who may do what. It keeps only digests, and compares them in
/// constant time. Thread-safe.
///
/// An empty `stream` stands for the whole daemon.
class Tokens {
 public:
  using Clock = std::chrono::system_clock;

  /// The SHA-256 of each Right's token, which is empty if that right has none.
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

  /// Removes a token that this node has for the stream.
  void remove(const std::string& stream, Right right);
  /// The rights for which this node has a token for the stream.
  [[nodiscard]] RightSet configured(const std::string& stream) const;
  /// The streams that have a token of their own on this node.
  [[nodiscard]] std::vector<std::string> guarded_streams() const;

  /// Takes the streams' tokens that other nodes tell of. They count where this node has none.
  void learn(const std::vector<StreamRules>& rules);
  /// Adds this node's stream tokens to the rules that it tells other nodes.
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
  [[nodiscard]] std::vector<std::string_view> stream_digests(const std::string& stream,
                                                             Right right) const;
  [[nodiscard]] std::vector<std::string_view> all_stream_digests(Right right) const;
  [[nodiscard]] Role role_locked(std::string_view token, const std::string& digest) const;
  [[nodiscard]] const std::string& daemon_digest(Right right) const;

  mutable std::mutex mutex_;
  Loaded loaded_;
  std::string made_admin_digest_;
  RightSet anyone_;
  std::multimap<std::string, Digests> learnt_;
};

}  // namespace mjpegd
