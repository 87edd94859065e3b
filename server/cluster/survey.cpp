#include "server/cluster/survey.h"

#include <boost/asio/co_spawn.hpp>
#include <boost/asio/detached.hpp>
#include <boost/asio/ip/tcp.hpp>
#include <boost/asio/redirect_error.hpp>
#include <boost/asio/use_awaitable.hpp>

#include "server/log.h"
#include "server/net/limits.h"

namespace mjpegd {

Survey::Survey(const asio::any_io_executor& executor, Setup setup)
    : executor_(executor), setup_(std::move(setup)), resolver_pause_(executor) {
  asio::co_spawn(executor_, keep_resolving(), asio::detached);
}

void Survey::stop() {
  stopped_ = true;
  resolver_pause_.notify();
  std::ranges::for_each(watches_, drop);
}

void Survey::look_around() {
  resolver_pause_.notify();
  for (Watch& watch : watches_) watch.wakeup.notify();
}

Task<> Survey::refresh() {
  const Clock::time_point asked = Clock::now();
  const auto awaited = [asked](const Watch& watch) {
    return watch.answering && !watch.dropped && watch.answered_for < asked;
  };
  for (Watch& watch : watches_) watch.wakeup.notify();
  const auto mine = refreshers_.emplace(refreshers_.end(), executor_);
  for (bool in_time = true; in_time && std::ranges::any_of(watches_, awaited);)
    in_time = co_await mine->wait(asked + kTick);
  refreshers_.erase(mine);
}

Task<> Survey::keep_resolving() {
  asio::ip::tcp::resolver resolver(executor_);
  Wakeup pause(executor_);
  std::vector<std::vector<Node>> found(setup_.peers.size());
  std::vector<bool> failing(setup_.peers.size());
  while (!stopped_) {
    const Clock::time_point began = Clock::now();
    for (std::size_t i = 0; i < found.size() && !stopped_; ++i) {
      const Address& peer = setup_.peers[i];
      const std::string port = concat(peer.port);
      boost::system::error_code error;
      const auto results =
          co_await resolver.async_resolve(peer.host, port, asio::ip::tcp::resolver::numeric_service,
                                          asio::redirect_error(asio::use_awaitable, error));
      if (error && !failing[i])
        log::warn(concat("can't find the peer ", peer.host, ": ", error.message(), "; retrying"));
      failing[i] = error.failed();
      found[i].clear();
      for (const auto& result : results)
        found[i].push_back({{result.endpoint().address().to_string(), peer.port}, peer.host});
      std::vector<Node> nodes;
      for (const std::vector<Node>& some : found)
        nodes.insert(nodes.end(), some.begin(), some.end());
      if (!stopped_) watch_only(std::move(nodes));
    }
    co_await resolver_pause_.wait(began + kResolveEvery);
    if (!stopped_) co_await pause.wait(began + kTick);
  }
}

void Survey::watch_only(std::vector<Node> nodes) {
  // A node that has left its name is kept while it answers: it may be draining, or the name
  // server may be the one that is down.
  for (Watch& watch : watches_) {
    const auto same = [&](const Node& node) { return node.address == watch.node.address; };
    watch.named = !watch.dropped && std::erase_if(nodes, same) > 0;
    if (!watch.named && !watch.answering) drop(watch);
  }
  for (Node& node : nodes) {
    if (std::ranges::any_of(watches_,
                            [&](const Watch& w) { return w.node.address == node.address; }))
      continue;
    if (watches_.size() >= kMaxNodes) {
      log::refusal(concat("--peers names over ", kMaxNodes, " nodes: the others are left out"));
      break;
    }
    const auto watch = watches_.emplace(watches_.end(), executor_, std::move(node));
    asio::co_spawn(executor_, keep_asking(watch), asio::detached);
  }
}

Task<> Survey::keep_asking(std::list<Watch>::iterator watch) {
  const std::string name = to_string(watch->node.address);
  Wakeup pause(executor_);
  for (bool first = true; !watch->dropped; first = false) {
    const Clock::time_point asked = Clock::now();
    const Result<bool> other = co_await ask(*watch);
    if (watch->dropped) break;
    const bool answering = other && *other;
    if (!other && (first || watch->answering)) log::warn(other.error().message);
    if (answering && (first || !watch->answering)) log::info(concat("node ", name, " answers"));
    if (!answering) {
      watch->link.reset();
      setup_.directory.lose(watch->node, Clock::now());
    }
    watch->answering = answering;
    watch->answered_for = asked;
    setup_.changed();
    for (Wakeup& refresher : refreshers_) refresher.notify();

    if (!answering && !watch->named) break;
    while (other && !*other && !watch->dropped) co_await watch->wakeup.wait();
    co_await pause.wait(asked + kLeastPause);
    co_await watch->wakeup.wait(asked + kTick);
  }
  watches_.erase(watch);
}

Task<Result<bool>> Survey::ask(Watch& watch) {
  const std::shared_ptr<const Credentials> credentials = setup_.credentials();
  if (!watch.link) watch.link.emplace(executor_, watch.node, credentials);
  const NodeRequest request{.target = {"/peer/streams", {}}};
  Result<NodeAnswer> answer = co_await watch.link->ask(request);
  if (!answer) co_return answer.error();
  const std::optional<std::string> identity = take_field(answer->headers, lower(kNodeHeader));
  if (answer->status != 200 || !identity) {
    co_return Error{Error::Code::io, concat("node ", to_string(watch.node.address),
                                            " is left out: ", refusal_in(*answer).message)};
  }
  if (*identity == credentials->identity) co_return false;

  std::vector<Advert> adverts;
  for (std::string_view lines = answer->body; !lines.empty();) {
    if (std::optional<Advert> advert = parse_advert(take_until(lines, '\n')))
      adverts.push_back(std::move(*advert));
  }
  setup_.directory.update(watch.node, *identity, std::move(adverts), Clock::now());
  co_return true;
}

void Survey::drop(Watch& watch) {
  watch.dropped = true;
  watch.wakeup.notify();
  if (watch.link) watch.link->close();
}

}  // namespace mjpegd
