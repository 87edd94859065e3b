#include "server/cluster/discovery.h"

#include <boost/asio/co_spawn.hpp>
#include <boost/asio/detached.hpp>
#include <boost/asio/ip/tcp.hpp>
#include <boost/asio/redirect_error.hpp>
#include <boost/asio/use_awaitable.hpp>

#include "server/log/log.h"
#include "server/net/limits.h"

namespace mjpegd {

Discovery::Discovery(const asio::any_io_executor& executor, Setup setup)
    : executor_(executor), setup_(std::move(setup)), resolver_pause_(executor) {
  asio::co_spawn(executor_, keep_resolving(), asio::detached);
}

void Discovery::stop() {
  stopped_ = true;
  resolver_pause_.notify();
  std::ranges::for_each(peers_, drop);
}

void Discovery::discover_now() {
  resolver_pause_.notify();
  for (Peer& peer : peers_) peer.wakeup.notify();
}

Task<> Discovery::refresh() {
  const Clock::time_point asked = Clock::now();
  const auto awaited = [asked](const Peer& peer) {
    return peer.answering && !peer.dropped && peer.answered_for < asked;
  };
  for (Peer& peer : peers_) peer.wakeup.notify();
  const auto mine = refreshers_.emplace(refreshers_.end(), executor_);
  for (bool in_time = true; in_time && (!resolved_ || std::ranges::any_of(peers_, awaited));)
    in_time = co_await mine->wait(asked + kTick);
  refreshers_.erase(mine);
}

Task<> Discovery::keep_resolving() {
  asio::ip::tcp::resolver resolver(executor_);
  Wakeup pause(executor_);
  std::vector<std::vector<Node>> found(setup_.peers.size());
  std::vector<bool> failing(setup_.peers.size());
  while (!stopped_) {
    const Clock::time_point began = Clock::now();
    for (std::size_t i = 0; i < found.size() && !stopped_; ++i) {
      const Address& peer = setup_.peers[i];
      const std::string port = std::to_string(peer.port);
      boost::system::error_code error;
      const auto results =
          co_await resolver.async_resolve(peer.host, port, asio::ip::tcp::resolver::numeric_service,
                                          asio::redirect_error(asio::use_awaitable, error));
      if (error && !failing[i])
        log::warn("can't find the peer {}: {}; retrying", peer.host, error.message());
      failing[i] = error.failed();
      found[i].clear();
      for (const auto& result : results)
        found[i].push_back({{result.endpoint().address().to_string(), peer.port}, peer.host});
      std::vector<Node> nodes;
      for (const std::vector<Node>& some : found)
        nodes.insert(nodes.end(), some.begin(), some.end());
      if (!stopped_) set_peers(std::move(nodes));
    }
    resolved_ = true;
    for (Wakeup& refresher : refreshers_) refresher.notify();
    co_await resolver_pause_.wait(began + kResolveEvery);
    if (!stopped_) co_await pause.wait(began + kTick);
  }
}

void Discovery::set_peers(std::vector<Node> nodes) {
  // A node that has left its name is kept while it answers: it may be draining, or the name
  // server may be the one that is down.
  for (Peer& peer : peers_) {
    const auto same = [&](const Node& node) { return node.address == peer.node.address; };
    peer.named = !peer.dropped && std::erase_if(nodes, same) > 0;
    if (!peer.named && !peer.answering) drop(peer);
  }
  for (Node& node : nodes) {
    if (std::ranges::any_of(peers_, [&](const Peer& w) { return w.node.address == node.address; }))
      continue;
    if (peers_.size() >= kMaxNodes) {
      log::refusal("--peers names over {} nodes: the others are left out", kMaxNodes);
      break;
    }
    const auto peer = peers_.emplace(peers_.end(), executor_, std::move(node));
    asio::co_spawn(executor_, keep_asking(peer), asio::detached);
  }
}

Task<> Discovery::keep_asking(std::list<Peer>::iterator peer) {
  const std::string name = to_string(peer->node.address);
  Wakeup pause(executor_);
  for (bool first = true; !peer->dropped; first = false) {
    const Clock::time_point asked = Clock::now();
    const Result<bool> other = co_await ask(*peer);
    if (peer->dropped) break;
    const bool answering = other && *other;
    if (!other && (first || peer->answering)) log::warn(other.error().message);
    if (answering && (first || !peer->answering)) log::info("node {} answers", name);
    if (!answering) {
      peer->client.reset();
      for (const std::string& stream : setup_.directory.lose(peer->node, Clock::now()))
        setup_.events.add(
            {Event::kSignalLost, stream, fmt::format("its node {} does not answer", name)});
    }
    peer->answering = answering;
    peer->answered_for = asked;
    setup_.changed();
    for (Wakeup& refresher : refreshers_) refresher.notify();

    if (!answering && !peer->named) break;
    while (other && !*other && !peer->dropped) co_await peer->wakeup.wait();
    co_await pause.wait(asked + kLeastPause);
    co_await peer->wakeup.wait(asked + kTick);
  }
  peers_.erase(peer);
}

Task<Result<bool>> Discovery::ask(Peer& peer) {
  const std::shared_ptr<const Credentials> credentials = setup_.credentials();
  if (!peer.client) peer.client.emplace(executor_, peer.node, credentials, setup_.memory);
  const HttpRequest request{.target = std::string(kNodeStreamsPath)};
  Result<NodeAnswer> answer = co_await peer.client->ask(request, Priority::recording);
  if (!answer) co_return answer.error();
  const std::optional<std::string> identity = take_field(answer->head.headers, lower(kNodeHeader));
  std::optional<NodeReport> report =
      answer->head.status == 200 ? parse_report(answer->text()) : std::nullopt;
  if (!report || !identity) {
    co_return errors::io("node {} is left out: {}", to_string(peer.node.address),
                         answer->head.status == 404 ? other_protocol_refusal().message
                                                    : refusal_in(*answer).message);
  }
  if (*identity == credentials->identity) co_return false;

  setup_.directory.update_rules(peer.node, std::move(report->rules), Clock::now());
  setup_.rules_came();
  setup_.directory.update(peer.node, *identity, std::move(report->streams),
                          std::move(report->configured), Clock::now());
  co_return true;
}

void Discovery::drop(Peer& peer) {
  peer.dropped = true;
  peer.wakeup.notify();
  if (peer.client) peer.client->close();
}

}  // namespace mjpegd
