#pragma once

#include <array>
#include <chrono>
#include <cstdint>
#include <map>
#include <mutex>
#include <string_view>
#include <vector>

#include "proto/peer.h"
#include "server/security/link_token.h"
#include "server/security/secret.h"

namespace mjpegd {

/// The first three each have a token. `admin` changes streams, and includes all others. `pictures`
/// is the part of `view` that a link gives too.
enum class Right : std::uint8_t { publish, view, admin, pictures };

inline constexpr std::array<std::string_view, 3> kRightNames = {"publish", "view", "admin"};

constexpr std::size_t index_of(Right right) { return static_cast<std::size_t>(right); }

/// What a token is. `stream` is a view token of a stream's own, and `publish` may be one too.
enum class Role : std::uint8_t { publish, view, admin, stream, link, anyone, unknown };

/// By right.
using TokenSecrets = std::array<Secret, 3>;

/// By the stream's name. None has an admin token.
using StreamSecrets = std::map<std::string, TokenSecrets>;

/// Says who may do what. It keeps only digests, and compares them in constant time. Thread-safe.
///
/// A `token` is empty if none was given, and a `stream` if the matter concerns no single one.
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

  // These are about the tokens that streams have of their own on this node.
  [[nodiscard]] bool has_own(const std::string& stream, Right right) const;
  void remove(const std::string& stream, Right right);
  [[nodiscard]] std::size_t guarded_streams() const;

  /// Takes all that other nodes say of streams' tokens. Those hold where this node has none itself.
  void learn(const std::vector<StreamRules>& rules);
  /// Adds this node's own to what it says.
  void describe(std::map<std::string, StreamRules>& rules) const;

  Result<> check(Right right, std::string_view token, const std::string& stream = "",
                 Clock::time_point now = Clock::now()) const;

  /// Whether it takes a token to have the right.
  [[nodiscard]] bool guards(Right right, const std::string& stream = "") const {
    return !check(right, "", stream);
  }
  /// Whether the stream has a view token of its own; or, without a name, whether any has.
  [[nodiscard]] bool is_private(const std::string& stream = "") const;

  /// A link that has expired is still a link. Where no token is set, none is unknown.
  [[nodiscard]] Role role_of(std::string_view token) const;

  /// Signs with the admin token, and fails if there is none.
  [[nodiscard]] Result<std::string> sign(const LinkToken& link) const;

 private:
  // These need the lock.
  [[nodiscard]] std::vector<std::string_view> own_digests(const std::string& stream,
                                                          Right right) const;
  [[nodiscard]] std::vector<std::string_view> all_own_digests(Right right) const;
  [[nodiscard]] Role role_locked(std::string_view token, const std::string& digest) const;
  [[nodiscard]] const std::string& daemons(Right right) const;

  mutable std::mutex mutex_;
  Loaded loaded_;
  std::multimap<std::string, Digests> learnt_;
};

}  // namespace mjpegd
