#include "server/security/rights.h"

#include "encoder/base/text.h"
#include "server/log/errors.h"

namespace mjpegd {
namespace {

using Kind = Credential::Kind;

/// A stream with a token of its own is changed only by the admin, since a change could open it.
bool stream_takes_token(Right right, const Guards& guards) {
  return right == Right::admin ? guards.stream_tokens.any() : guards.stream_tokens.has(right);
}

/// Why the right takes a token from this caller. It is empty if the right does not.
std::string_view why_a_token(Right right, const Caller& caller, const Guards& guards) {
  if (open_to_anyone(right, guards)) return "";
  if (stream_takes_token(right, guards)) return "this stream has a token of its own";
  if (right == Right::admin) return "only the admin may do this";
  if (guards.daemon_tokens.has(right)) return "this takes a token";
  if (!caller.on_this_machine) return "other machines need a token";
  // Requests through a reverse proxy look local, and an operator who sets a token wants a guard.
  if (right == Right::publish && caller.over_http && guards.daemon_tokens.any())
    return "publishing over HTTP takes a token once any token is set";
  return "";
}

std::string cure_for(Right right, const Guards& guards) {
  const std::string_view name = kRightNames[index_of(right)];
  if (right != Right::admin && stream_takes_token(right, guards))
    return fmt::format("give its {}_token, or the admin token", name);
  if (guards.daemon_tokens.has(right))
    return fmt::format(
        "give the token of --{0}-token, or start the server with --anyone {0} in its place", name);
  if (right != Right::admin)
    return fmt::format(
        "give the admin token, or start the server with --{0}-token TOKEN or --anyone {0}", name);
  const bool may_be_waived = !guards.daemon_tokens.any() && !guards.stream_tokens.any();
  return fmt::format(
      "give the token in the file admin.token, which the server's log names, or start the server "
      "with --admin-token TOKEN{}",
      may_be_waived ? " or --anyone admin" : "");
}

}  // namespace

bool always_takes_token(Right right, const Guards& guards) {
  return !why_a_token(right, {.on_this_machine = true}, guards).empty();
}

/// A token that is set beats --anyone. Both can be in force, since a reload never drops a token
/// that has merely left the file.
bool open_to_anyone(Right right, const Guards& guards) {
  if (stream_takes_token(right, guards) || guards.daemon_tokens.has(right)) return false;
  if (guards.anyone.has(Right::admin)) return !guards.daemon_tokens.any();
  return guards.anyone.has(right);
}

Result<> decide(Right right, const Caller& caller, const Credential& credential,
                const Guards& guards) {
  const Right wanted = right == Right::pictures ? Right::view : right;
  if (credential.gives.has(wanted) || credential.gives.has(Right::admin)) return {};

  // A link gives only pictures, even when a reverse proxy makes its holder look local.
  if (credential.kind == Kind::link && right == Right::pictures) return {};
  if (credential.kind == Kind::link || credential.kind == Kind::other_streams_link)
    return errors::forbidden(
        "a link shows only the pictures of its stream: give a token for anything else");
  if (credential.kind == Kind::expired_link)
    return errors::unauthorized("this link has expired: ask for a new one");

  if (!caller.foreign_host.empty()) return foreign_host_refusal(caller);
  if (credential.kind == Kind::damaged_link)
    return errors::unauthorized(
        "this link is damaged, or the admin token has changed since it was made: ask for a new "
        "one");
  const std::string_view reason = why_a_token(wanted, caller, guards);
  if (reason.empty()) return {};
  return Error{credential.kind == Kind::token ? Error::Code::forbidden : Error::Code::unauthorized,
               fmt::format("{}: {}",
                           credential.kind == Kind::token   ? "that token is for something else"
                           : credential.kind == Kind::wrong ? "the token is wrong"
                                                            : reason,
                           cure_for(wanted, guards))};
}

Error foreign_host_refusal(const Caller& caller) {
  return errors::forbidden(
      "the name {0} takes a token, since any web site can point its name here: give a token that "
      "allows this, use the server's address, or start the server with --allow-host {0}",
      quote(caller.foreign_host));
}

}  // namespace mjpegd
