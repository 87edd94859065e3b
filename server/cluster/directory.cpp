#include "server/cluster/directory.h"

#include <algorithm>

namespace mjpegd {
namespace {

/// Of two that are live the first stays, so that relays don't go back and forth.
void keep_better(std::optional<RemoteStream>& best, const RemoteStream& other) {
  const std::size_t viewers = other.advert.viewers + (best ? best->advert.viewers : 0);
  if (!best || (!best->advert.live && (other.advert.live || other.last_frame > best->last_frame)))
    best = other;
  best->advert.viewers = viewers;
}

}  // namespace

void Directory::update(const Node& node, const std::string& identity, std::vector<Advert> adverts,
                       Clock::time_point now) {
  const std::scoped_lock lock(mutex_);
  Entry& entry = nodes_[identity];
  if (!entry.lost && entry.node.address.port != 0 && entry.node.address != node.address) return;
  entry = {.node = node};
  for (Advert& advert : adverts) {
    RemoteStream& stream = entry.streams[advert.name];
    stream = {node, true, std::move(advert)};
    if (stream.advert.age) stream.last_frame = now - *stream.advert.age;
  }
}

void Directory::lose(const Node& node, Clock::time_point now) {
  const std::scoped_lock lock(mutex_);
  for (auto& [identity, entry] : nodes_) {
    if (entry.lost || entry.node.address != node.address) continue;
    entry.lost = now;
    std::erase_if(entry.streams, [](const auto& named) { return !named.second.last_frame; });
    for (auto& [name, stream] : entry.streams) {
      stream.reachable = stream.advert.live = stream.advert.held = false;
      stream.advert.viewers = 0;
    }
  }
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

std::optional<RemoteStream> Directory::owner(const std::string& name) const {
  std::optional<RemoteStream> best;
  const std::scoped_lock lock(mutex_);
  for (const auto& [identity, entry] : nodes_) {
    if (entry.streams.contains(name)) keep_better(best, entry.streams.at(name));
  }
  return best;
}

bool Directory::held(const std::string& name) const {
  const std::scoped_lock lock(mutex_);
  return std::ranges::any_of(nodes_, [&](const auto& known) {
    const auto found = known.second.streams.find(name);
    return found != known.second.streams.end() && found->second.advert.held;
  });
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
