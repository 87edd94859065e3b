#include "server/cluster/directory.h"

#include <algorithm>

namespace mjpegd {
namespace {

/// Keeps the copy that is live, or else has the newer frame, and adds up the viewers. Of two that
/// are live the first stays, so that relays don't go back and forth.
void keep_better(std::optional<RemoteStream>& best, const RemoteStream& other) {
  const std::size_t viewers = other.advert.viewers + (best ? best->advert.viewers : 0);
  const std::optional<Size> size =
      best && best->advert.size ? best->advert.size : other.advert.size;
  if (!best || (!best->advert.live && (other.advert.live || other.last_frame > best->last_frame)))
    best = other;
  best->advert.viewers = viewers;
  if (!best->advert.size) best->advert.size = size;
}

/// Whether `newer` protects the name in every way that `older` does.
bool replaces(const StreamRules& newer, const StreamRules& older) {
  return newer.name == older.name && (older.mask.empty() || !newer.mask.empty()) &&
         (older.view_digest.empty() || !newer.view_digest.empty()) &&
         (older.publish_digest.empty() || !newer.publish_digest.empty());
}

}  // namespace

void Directory::update(const Node& node, const std::string& identity, std::vector<Advert> adverts,
                       std::vector<std::string> configured, Clock::time_point now) {
  const std::scoped_lock lock(mutex_);
  Entry& entry = nodes_[identity];
  if (!entry.lost && entry.node.address.port != 0 && entry.node.address != node.address) return;
  entry = {.node = node, .configured = std::move(configured)};
  for (Advert& advert : adverts) {
    RemoteStream& stream = entry.streams[advert.name];
    stream = {node, true, std::move(advert)};
    if (stream.advert.age) stream.last_frame = now - *stream.advert.age;
  }
}

void Directory::update_rules(const Node& node, std::vector<StreamRules> rules,
                             Clock::time_point now) {
  const std::scoped_lock lock(mutex_);
  rules_[to_string(node.address)] = {now, std::move(rules)};
  if (rules_.size() <= kMostRuleGivers) return;
  rules_.erase(
      std::ranges::min_element(rules_, {}, [](const auto& entry) { return entry.second.first; }));
}

void Directory::forget_replaced_rules(Clock::time_point heard_before) {
  const std::scoped_lock lock(mutex_);
  std::multimap<std::string_view, const StreamRules*> current;
  for (const auto& [address, said] : rules_) {
    if (said.first < heard_before) continue;
    for (const StreamRules& rule : said.second) current.emplace(rule.name, &rule);
  }
  const auto replaced = [&](const StreamRules& rule) {
    const auto [first, last] = current.equal_range(rule.name);
    return replaces({.name = rule.name}, rule) ||
           std::any_of(first, last, [&](const auto& one) { return replaces(*one.second, rule); });
  };
  for (auto& [address, said] : rules_) {
    if (said.first < heard_before) std::erase_if(said.second, replaced);
  }
  std::erase_if(rules_, [](const auto& entry) { return entry.second.second.empty(); });
}

std::vector<StreamRules> Directory::rules() const {
  std::vector<StreamRules> all;
  const std::scoped_lock lock(mutex_);
  for (const auto& [address, said] : rules_)
    all.insert(all.end(), said.second.begin(), said.second.end());
  return all;
}

std::vector<std::string> Directory::lose(const Node& node, Clock::time_point now) {
  std::vector<std::string> were_live;
  const std::scoped_lock lock(mutex_);
  for (auto& [identity, entry] : nodes_) {
    if (entry.lost || entry.node.address != node.address) continue;
    entry.lost = now;
    std::erase_if(entry.streams, [](const auto& named) { return !named.second.last_frame; });
    for (auto& [name, stream] : entry.streams) {
      if (stream.advert.live) were_live.push_back(name);
      stream.reachable = stream.advert.live = stream.advert.held = false;
      stream.advert.viewers = 0;
    }
  }
  return were_live;
}

void Directory::forget_nodes(Clock::time_point lost_before) {
  const std::scoped_lock lock(mutex_);
  std::erase_if(nodes_, [&](const auto& known) {
    return known.second.lost && *known.second.lost < lost_before;
  });
}

void Directory::forget_stream(const std::string& name) {
  const std::scoped_lock lock(mutex_);
  for (auto& [identity, entry] : nodes_) entry.streams.erase(name);
}

std::set<std::string> Directory::names() const {
  std::set<std::string> all;
  const std::scoped_lock lock(mutex_);
  for (const auto& [identity, entry] : nodes_) {
    for (const auto& [name, stream] : entry.streams) all.insert(name);
  }
  return all;
}

std::set<std::string> Directory::configured_names() const {
  std::set<std::string> all;
  const std::scoped_lock lock(mutex_);
  for (const auto& [identity, entry] : nodes_)
    all.insert(entry.configured.begin(), entry.configured.end());
  return all;
}

std::map<std::string_view, const RemoteStream*> Directory::copies_of(
    const std::string& name) const {
  std::map<std::string_view, const RemoteStream*> copies;
  for (const auto& [identity, entry] : nodes_) {
    if (const auto found = entry.streams.find(name); found != entry.streams.end())
      copies[identity] = &found->second;
  }
  return copies;
}

std::optional<RemoteStream> Directory::owner(const std::string& name) const {
  std::optional<RemoteStream> best;
  const std::scoped_lock lock(mutex_);
  for (const auto& [identity, stream] : copies_of(name)) keep_better(best, *stream);
  return best;
}

std::vector<RemoteStream> Directory::recorders(const std::string& name) const {
  std::vector<RemoteStream> all;
  const std::scoped_lock lock(mutex_);
  for (const auto& [identity, stream] : copies_of(name)) {
    if (!stream->advert.playback.empty()) all.push_back(*stream);
  }
  return all;
}

bool Directory::held(const std::string& name) const {
  const std::scoped_lock lock(mutex_);
  return std::ranges::any_of(copies_of(name),
                             [](const auto& copy) { return copy.second->advert.held; });
}

bool Directory::has_preferred_producer(const std::string& name, const std::string& identity) const {
  const std::scoped_lock lock(mutex_);
  return std::ranges::any_of(copies_of(name), [&](const auto& copy) {
    const Advert& advert = copy.second->advert;
    return advert.held && advert.live && (advert.resident || copy.first < identity);
  });
}

std::uint64_t Directory::next_sequence(const std::string& name) const {
  // A lost node may have had more frames since it last answered.
  constexpr std::uint64_t kUntoldFrames = 1000;
  std::uint64_t next = 0;
  const std::scoped_lock lock(mutex_);
  for (const auto& [identity, stream] : copies_of(name))
    next = std::max(next, stream->advert.next_sequence + (stream->reachable ? 0 : kUntoldFrames));
  return next;
}

bool Directory::answers(const std::string& identity) const {
  const std::scoped_lock lock(mutex_);
  return nodes_.contains(identity) && !nodes_.at(identity).lost;
}

std::vector<Node> Directory::reachable_nodes() const {
  std::vector<Node> all;
  const std::scoped_lock lock(mutex_);
  for (const auto& [identity, entry] : nodes_) {
    if (!entry.lost) all.push_back(entry.node);
  }
  return all;
}

}  // namespace mjpegd
