#pragma once

#include <array>
#include <cstdint>
#include <string>
#include <string_view>

#include "encoder/base/result.h"

/// The table of rights. Every route, port and node asks decide(), by way of Tokens::check().
namespace mjpegd {

/// The first three each have a token. `admin` changes streams, and includes all others. `pictures`
/// is the part of `view` that a link gives too.
enum class Right : std::uint8_t { publish, view, admin, pictures };

inline constexpr std::array kRightsWithTokens = {Right::publish, Right::view, Right::admin};
inline constexpr std::array<std::string_view, 3> kRightNames = {"publish", "view", "admin"};

constexpr std::size_t index_of(Right right) { return static_cast<std::size_t>(right); }

/// A set of the three rights that have a token.
class RightSet {
 public:
  void add(Right right) { members_[index_of(right)] = true; }
  [[nodiscard]] bool has(Right right) const { return members_[index_of(right)]; }
  [[nodiscard]] bool any() const { return members_ != RightSet().members_; }

  bool operator==(const RightSet&) const = default;

 private:
  std::array<bool, 3> members_{};
};

/// Who asks, as far as the daemon can tell.
struct Caller {
  std::string token;             ///< Empty if it gave none.
  bool on_this_machine = false;  ///< It came from a loopback address, or over a Unix socket.
  bool over_http = false;
  std::string foreign_host;  ///< The name in its Host header, if that is not trusted.
};

/// What the operator has set up, as it bears on one stream or on the whole daemon.
struct Guards {
  RightSet daemon_tokens;  ///< An admin token that the daemon made by itself does not count.
  RightSet stream_tokens;
  RightSet anyone;  ///< The rights that --anyone names.
};

/// What a caller's token turned out to be.
struct Credential {
  enum class Kind : std::uint8_t {
    none,
    wrong,
    token,  ///< It is one of the daemon's tokens, or of any stream's.
    link,
    other_streams_link,
    expired_link,
    damaged_link,
  };

  Kind kind = Kind::none;
  RightSet gives;  ///< The rights that a token gives to the stream in question.
};

/// Whether a caller with no token is refused that right, wherever it is.
bool always_takes_token(Right right, const Guards& guards);

/// Whether --anyone waives the token for that right.
bool open_to_anyone(Right right, const Guards& guards);

/// Fails if the caller lacks the right, with a message that names every cure.
Result<> decide(Right right, const Caller& caller, const Credential& credential,
                const Guards& guards);

/// The refusal of a request that has no valid token, under a Host that is not trusted.
Error foreign_host_refusal(const Caller& caller);

}  // namespace mjpegd
