#include "server/security/tokens.h"

#include <fmt/core.h>

#include <algorithm>

namespace mjpegd {
namespace {

void overlay(Tokens::Digests& digests, const Tokens::Digests& newer) {
  for (std::size_t i = 0; i < digests.size(); ++i) {
    if (!newer[i].empty()) digests[i] = newer[i];
  }
}

bool is_among(const std::string& digest, const std::vector<std::string_view>& known) {
  return std::ranges::count_if(known,
                               [&](std::string_view one) { return same_secret(one, digest); }) > 0;
}

Result<> check_link(const LinkToken& link, Right right, const std::string& stream,
                    Tokens::Clock::time_point now) {
  if (Tokens::Clock::to_time_t(now) >= link.expires)
    return Error{Error::Code::unauthorized, "the link has expired: ask for a new one"};
  if (right == Right::pictures && stream == link.stream) return {};
  return Error{
      Error::Code::forbidden,
      fmt::format("the link shows only the pictures of stream {}: give a token for anything else",
                  link.stream)};
}

}  // namespace

Result<Tokens::Digests> Tokens::read(const TokenSecrets& secrets) {
  Digests digests;
  for (std::size_t i = 0; i < secrets.size(); ++i) {
    const Result<std::string> token = secrets[i].read();
    if (!token) return token.error();
    if (!token->empty()) digests[i] = digest_of(*token);
  }
  return digests;
}

void Tokens::use(const Loaded& loaded) {
  const std::scoped_lock lock(mutex_);
  overlay(loaded_.daemon, loaded.daemon);
  for (const auto& [name, digests] : loaded.streams) overlay(loaded_.streams[name], digests);
}

bool Tokens::has_own(const std::string& stream, Right right) const {
  const std::scoped_lock lock(mutex_);
  const auto own = loaded_.streams.find(stream);
  return own != loaded_.streams.end() && !own->second[index_of(right)].empty();
}

void Tokens::remove(const std::string& stream, Right right) {
  const std::scoped_lock lock(mutex_);
  Digests& own = loaded_.streams[stream];
  own[index_of(right)].clear();
  if (own == Digests{}) loaded_.streams.erase(stream);
}

std::size_t Tokens::guarded_streams() const {
  const std::scoped_lock lock(mutex_);
  return loaded_.streams.size();
}

void Tokens::learn(const std::vector<StreamRules>& rules) {
  decltype(learnt_) learnt;
  for (const StreamRules& rule : rules)
    learnt.emplace(rule.name, Digests{rule.publish_digest, rule.view_digest});
  const std::scoped_lock lock(mutex_);
  learnt_ = std::move(learnt);
}

void Tokens::describe(std::map<std::string, StreamRules>& rules) const {
  const std::scoped_lock lock(mutex_);
  for (const auto& [name, digests] : loaded_.streams) {
    rules[name].publish_digest = digests[index_of(Right::publish)];
    rules[name].view_digest = digests[index_of(Right::view)];
  }
}

Result<> Tokens::check(Right right, std::string_view token, const std::string& stream,
                       Clock::time_point now) const {
  const std::string digest = token.empty() ? "" : digest_of(token);
  const Right wanted = right == Right::pictures ? Right::view : right;
  const std::scoped_lock lock(mutex_);
  const std::vector<std::string_view> own = own_digests(stream, wanted);
  if (is_among(digest, {daemons(wanted), daemons(Right::admin)}) || is_among(digest, own))
    return {};

  const Role role = role_locked(token, digest);
  if (const std::optional<LinkToken> link = LinkToken::parse(token)) {
    if (role == Role::link) return check_link(*link, right, stream, now);
    if (role == Role::unknown || role == Role::anyone)
      return Error{Error::Code::unauthorized,
                   "the link is damaged, or the admin token has changed since it was made: ask for "
                   "a new one"};
  }
  const auto has_token = [&](Right other) {
    return !daemons(other).empty() || !own_digests(stream, other).empty();
  };
  const bool guarded = has_token(wanted) || (wanted == Right::admin &&
                                             (has_token(Right::view) || has_token(Right::publish)));
  if (!guarded) return {};

  const bool known = role != Role::anyone && role != Role::unknown;
  return Error{
      known ? Error::Code::forbidden : Error::Code::unauthorized,
      fmt::format("{}: {}",
                  token.empty() ? "there is no token"
                  : known       ? "that token is for something else"
                                : "the token is wrong",
                  has_token(wanted)
                      ? fmt::format("give the {} token", kRightNames[index_of(wanted)])
                      : "changes need the admin token, so start the server with --admin-token")};
}

bool Tokens::is_private(const std::string& stream) const {
  const std::scoped_lock lock(mutex_);
  return !(stream.empty() ? all_own_digests(Right::view) : own_digests(stream, Right::view))
              .empty();
}

Role Tokens::role_of(std::string_view token) const {
  const std::string digest = digest_of(token);
  const std::scoped_lock lock(mutex_);
  return role_locked(token, digest);
}

Result<std::string> Tokens::sign(const LinkToken& link) const {
  const std::scoped_lock lock(mutex_);
  if (!daemons(Right::admin).empty()) return link.sign(daemons(Right::admin));
  return Error{Error::Code::forbidden,
               "links are signed with the admin token, so start the server with --admin-token"};
}

std::vector<std::string_view> Tokens::own_digests(const std::string& stream, Right right) const {
  if (const auto own = loaded_.streams.find(stream);
      own != loaded_.streams.end() && !own->second[index_of(right)].empty())
    return {own->second[index_of(right)]};
  std::vector<std::string_view> digests;
  for (auto [entry, end] = learnt_.equal_range(stream); entry != end; ++entry) {
    if (const std::string& digest = entry->second[index_of(right)]; !digest.empty())
      digests.push_back(digest);
  }
  return digests;
}

std::vector<std::string_view> Tokens::all_own_digests(Right right) const {
  std::vector<std::string_view> all;
  const auto add = [&](const auto& entry) {
    std::ranges::copy(own_digests(entry.first, right), std::back_inserter(all));
  };
  std::ranges::for_each(loaded_.streams, add);
  std::ranges::for_each(learnt_, add);
  return all;
}

Role Tokens::role_locked(std::string_view token, const std::string& digest) const {
  if (token.empty()) return Role::anyone;
  if (same_secret(daemons(Right::admin), digest)) return Role::admin;
  if (same_secret(daemons(Right::view), digest)) return Role::view;
  const std::optional<LinkToken> link = LinkToken::parse(token);
  if (link && !daemons(Right::admin).empty() &&
      same_secret(link->sign(daemons(Right::admin)), token))
    return Role::link;
  const std::vector<std::string_view> views = all_own_digests(Right::view);
  const std::vector<std::string_view> publishes = all_own_digests(Right::publish);
  if (is_among(digest, views)) return Role::stream;
  if (is_among(digest, publishes) || same_secret(daemons(Right::publish), digest))
    return Role::publish;
  return loaded_.daemon == Digests{} && views.empty() && publishes.empty() ? Role::anyone
                                                                           : Role::unknown;
}

const std::string& Tokens::daemons(Right right) const { return loaded_.daemon[index_of(right)]; }

}  // namespace mjpegd
