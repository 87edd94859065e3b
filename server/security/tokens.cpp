#include "server/security/tokens.h"

#include <algorithm>

#include "encoder/base/invariant.h"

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

RightSet rights_among(const Tokens::Digests& digests) {
  RightSet rights;
  for (const Right right : kRightsWithTokens) {
    if (!digests[index_of(right)].empty()) rights.add(right);
  }
  return rights;
}

}  // namespace

Result<Tokens::Digests> Tokens::read(const TokenSecrets& secrets) {
  Digests digests;
  for (std::size_t i = 0; i < secrets.size(); ++i) {
    const std::string token = TRY(secrets[i].read());
    if (!token.empty()) digests[i] = digest_of(token);
  }
  return digests;
}

void Tokens::use(const Loaded& loaded) {
  const std::scoped_lock lock(mutex_);
  overlay(loaded_.daemon, loaded.daemon);
  for (const auto& [name, digests] : loaded.streams) {
    if (digests != Digests{}) overlay(loaded_.streams[name], digests);
  }
}

void Tokens::use_made_admin_token(std::string_view token) {
  const std::scoped_lock lock(mutex_);
  made_admin_digest_ = digest_of(token);
}

void Tokens::open_to_anyone(RightSet rights) {
  const std::scoped_lock lock(mutex_);
  anyone_ = rights;
}

void Tokens::remove(const std::string& stream, Right right) {
  const std::scoped_lock lock(mutex_);
  (stream.empty() ? loaded_.daemon : loaded_.streams[stream])[index_of(right)].clear();
  std::erase_if(loaded_.streams,
                [](const auto& entry) { return !rights_among(entry.second).any(); });
}

RightSet Tokens::configured(const std::string& stream) const {
  const std::scoped_lock lock(mutex_);
  if (stream.empty()) return rights_among(loaded_.daemon);
  const auto own = loaded_.streams.find(stream);
  return own == loaded_.streams.end() ? RightSet() : rights_among(own->second);
}

std::vector<std::string> Tokens::guarded_streams() const {
  const std::scoped_lock lock(mutex_);
  std::vector<std::string> names;
  names.reserve(loaded_.streams.size());
  for (const auto& [name, digests] : loaded_.streams) names.push_back(name);
  return names;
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

Result<> Tokens::check(Right right, const Caller& caller, const std::string& stream,
                       Clock::time_point now) const {
  const std::scoped_lock lock(mutex_);
  return decide(right, caller, identify(caller.token, stream, now), guards_locked(stream));
}

Guards Tokens::guards(const std::string& stream) const {
  const std::scoped_lock lock(mutex_);
  return guards_locked(stream);
}

bool Tokens::has_private_streams() const {
  const std::scoped_lock lock(mutex_);
  return !all_stream_digests(Right::view).empty();
}

Role Tokens::role_of(std::string_view token) const {
  if (token.empty()) return Role::anyone;
  const std::string digest = digest_of(token);
  const std::scoped_lock lock(mutex_);
  return role_locked(token, digest);
}

std::string Tokens::sign(const LinkToken& link) const {
  const std::scoped_lock lock(mutex_);
  invariant(!daemon_digest(Right::admin).empty(), "a daemon that serves has an admin token");
  return link.sign(daemon_digest(Right::admin));
}

Guards Tokens::guards_locked(const std::string& stream) const {
  Guards guards = {.daemon_tokens = rights_among(loaded_.daemon), .anyone = anyone_};
  for (const Right right : {Right::publish, Right::view}) {
    if (!stream_digests(stream, right).empty()) guards.stream_tokens.add(right);
  }
  return guards;
}

Credential Tokens::identify(std::string_view token, const std::string& stream,
                            Clock::time_point now) const {
  if (token.empty()) return {Credential::Kind::none};
  const std::string digest = digest_of(token);
  RightSet gives;
  for (const Right right : kRightsWithTokens) {
    if (same_secret(daemon_digest(right), digest) ||
        is_among(digest, stream_digests(stream, right)))
      gives.add(right);
  }
  if (gives.any()) return {Credential::Kind::token, gives};

  const Role role = role_locked(token, digest);
  const std::optional<LinkToken> parsed = LinkToken::parse(token);
  if (role == Role::unknown)
    return {parsed ? Credential::Kind::damaged_link : Credential::Kind::wrong};
  if (role != Role::link || !parsed) return {Credential::Kind::token};
  if (Clock::to_time_t(now) >= parsed->expires) return {Credential::Kind::expired_link};
  return {parsed->stream == stream ? Credential::Kind::link : Credential::Kind::other_streams_link};
}

std::vector<std::string_view> Tokens::stream_digests(const std::string& stream, Right right) const {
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

std::vector<std::string_view> Tokens::all_stream_digests(Right right) const {
  std::vector<std::string_view> all;
  const auto add = [&](const auto& entry) {
    std::ranges::copy(stream_digests(entry.first, right), std::back_inserter(all));
  };
  std::ranges::for_each(loaded_.streams, add);
  std::ranges::for_each(learnt_, add);
  return all;
}

Role Tokens::role_locked(std::string_view token, const std::string& digest) const {
  if (same_secret(daemon_digest(Right::admin), digest)) return Role::admin;
  if (same_secret(daemon_digest(Right::view), digest)) return Role::view;
  const std::optional<LinkToken> link = LinkToken::parse(token);
  if (link && !daemon_digest(Right::admin).empty() &&
      same_secret(link->sign(daemon_digest(Right::admin)), token))
    return Role::link;
  if (is_among(digest, all_stream_digests(Right::view))) return Role::stream;
  if (is_among(digest, all_stream_digests(Right::publish)) ||
      same_secret(daemon_digest(Right::publish), digest))
    return Role::publish;
  return Role::unknown;
}

const std::string& Tokens::daemon_digest(Right right) const {
  const std::string& set = loaded_.daemon[index_of(right)];
  return right == Right::admin && set.empty() ? made_admin_digest_ : set;
}

}  // namespace mjpegd
