#include "server/cluster/cluster.h"

#include <fmt/core.h>
#include <boost/asio/co_spawn.hpp>
#include <boost/asio/detached.hpp>
#include <boost/asio/io_context.hpp>
#include <boost/asio/post.hpp>
#include <boost/asio/this_coro.hpp>
#include <boost/asio/use_awaitable.hpp>
#include <random>

#include "server/cluster/discovery.h"
#include "server/cluster/relay.h"
#include "server/net/limits.h"
#include "server/net/survive.h"

namespace mjpegd {
namespace {

std::string new_identity() {
  std::random_device random;
  return fmt::format("{}-{}", random(), random());
}

}  // namespace

class Cluster::Thread {
 public:
  explicit Thread(Cluster& cluster)
      : cluster_(cluster),
        discovery_(context_.get_executor(),
                   {cluster.setup_.peers, cluster.directory_, cluster.hub_.engine().limits.memory,
                    [&cluster] { return cluster.credentials(); }, [this] { wakeup_.notify(); },
                    [this] { apply_rules(); }, cluster.hub_.events()}) {
    asio::co_spawn(context_, keep_relaying(), asio::detached);
    asio::co_spawn(context_, discovery_.refresh(),
                   [&cluster](const std::exception_ptr&) { cluster.contacted_.set_value(); });
    running_ = std::async(std::launch::async, [this] { run_context(context_); });
  }

  bool stop(std::chrono::steady_clock::time_point deadline) {
    asio::post(context_, [this] {
      stopped_ = true;
      discovery_.stop();
      wakeup_.notify();
    });
    return running_.wait_until(deadline) == std::future_status::ready;
  }

  Task<> refresh() { return asio::co_spawn(context_, discovery_.refresh(), asio::use_awaitable); }
  void discover_now() {
    asio::post(context_, [this] { discovery_.discover_now(); });
  }
  void update_relays() const { notify_(); }
  [[nodiscard]] std::size_t relays() const { return relay_count_; }

 private:
  using Clock = std::chrono::steady_clock;

  Task<> keep_relaying() {
    while (!stopped_) {
      cluster_.directory_.forget_nodes(Clock::now() - Hub::kKeepAbandoned);
      cluster_.directory_.forget_replaced_rules(Clock::now() - Hub::kKeepAbandoned);
      apply_rules();
      adjust_relays();
      co_await wakeup_.wait(Clock::now() + kTick);
    }
    for (auto& [feed, relay] : relays_) relay.stop();
  }

  void apply_rules() {
    std::vector<StreamRules> rules = cluster_.directory_.rules();
    if (rules == rules_) return;
    cluster_.tokens_.learn(rules);
    cluster_.setup_.learn_masks(rules);
    rules_ = std::move(rules);
  }

  void adjust_relays() {
    std::map<std::shared_ptr<RelayedFeed>, Relay::Ends> wanted;
    for (const std::shared_ptr<Stream>& stream : cluster_.hub_.streams()) {
      if (cluster_.directory_.has_preferred_producer(stream->name(), cluster_.identity_))
        stream->dismiss_duplicate_producer();
      if (const auto remote = cluster_.directory_.owner(stream->name()))
        stream->follow_other_node(remote->last_frame, remote->advert.size,
                                  remote->advert.next_sequence);
      const std::optional<RemoteStream> owner = cluster_.owner(stream->name());
      if (!owner || !owner->reachable || !owner->last_frame) continue;
      for (const auto& rendition : stream->viewed_renditions(Clock::now())) {
        if (const auto feed = rendition->relayed_feed())
          wanted[feed] = {owner->node, stream->name(), rendition, feed};
      }
    }
    for (auto& [feed, relay] : relays_) {
      const auto found = wanted.find(feed);
      if (found == wanted.end() || found->second.owner.address != relay.owner()) relay.stop();
    }
    for (const auto& [feed, ends] : wanted) {
      const auto [entry, added] =
          relays_.try_emplace(feed, context_.get_executor(), ends, cluster_.credentials(),
                              cluster_.hub_.engine().limits);
      if (!added) continue;
      ++relay_count_;
      asio::co_spawn(context_, entry->second.run(),
                     [this, ended = entry](const std::exception_ptr&) {
                       relays_.erase(ended);
                       --relay_count_;
                     });
    }
  }

  Cluster& cluster_;
  asio::io_context context_{1};
  Wakeup wakeup_{context_.get_executor()};
  const std::function<void()> notify_ = wakeup_.notifier();
  std::vector<StreamRules> rules_;  ///< As they were last applied.
  Discovery discovery_;
  std::map<std::shared_ptr<RelayedFeed>, Relay> relays_;
  std::atomic<std::size_t> relay_count_ = 0;
  bool stopped_ = false;
  std::future<void> running_;
};

Cluster::Cluster(Hub& hub, Tokens& tokens, Setup setup)
    : hub_(hub), tokens_(tokens), setup_(std::move(setup)), identity_(new_identity()) {
  if (setup_.peers.empty()) contacted_.set_value();
}

// NOLINTNEXTLINE(bugprone-exception-escape): only if there is no memory to end a connection.
Cluster::~Cluster() { stop(std::chrono::steady_clock::now()); }

Result<> Cluster::load(const Secret& admin_token) {
  if (setup_.peers.empty()) return {};
  const std::string token = TRY(admin_token.read());
  Credentials loaded{identity_, token};
  if (setup_.tls) {
    loaded.tls = TRY(TlsTrust::load(setup_.authorities, "--peers-ca"));
  }
  const std::scoped_lock lock(mutex_);
  credentials_ = std::make_shared<Credentials>(std::move(loaded));
  return {};
}

void Cluster::start() {
  if (!setup_.peers.empty()) thread_ = std::make_unique<Thread>(*this);
}

bool Cluster::stop(std::chrono::steady_clock::time_point deadline) {
  return !thread_ || thread_->stop(deadline);
}

Task<> Cluster::refresh() {
  if (thread_) co_await thread_->refresh();
}

std::optional<RemoteStream> Cluster::owner(const std::string& name) const {
  std::optional<RemoteStream> remote = directory_.owner(name);
  const std::shared_ptr<Stream> own = remote ? hub_.find(name) : nullptr;
  if (own && !own->superseded_by(remote->last_frame)) return {};
  return remote;
}

std::set<std::string> Cluster::names() const {
  std::set<std::string> all = directory_.names();
  for (const std::shared_ptr<Stream>& stream : hub_.streams()) all.insert(stream->name());
  return all;
}

std::set<std::string> Cluster::configured_names() const {
  std::set<std::string> all = directory_.configured_names();
  all.merge(hub_.configured_names());
  return all;
}

void Cluster::heard_from(const std::string& identity) {
  if (thread_ && identity != identity_ && !directory_.answers(identity)) thread_->discover_now();
}

Result<std::shared_ptr<Stream>> Cluster::follow(const RemoteStream& owner) {
  Result<std::shared_ptr<Stream>> stream = hub_.find_or_create(owner.advert.name);
  if (stream)
    (*stream)->follow_other_node(owner.last_frame, owner.advert.size, owner.advert.next_sequence);
  return stream;
}

void Cluster::update_relays() const {
  if (thread_) thread_->update_relays();
}

Task<Result<std::unique_ptr<Publisher>>> Cluster::claim(std::string name, Producer producer) {
  constexpr std::chrono::milliseconds kStep{20};
  const Wakeup::Clock::time_point deadline = Wakeup::Clock::now() + std::chrono::seconds(1);
  Wakeup pause(co_await asio::this_coro::executor);
  while (true) {
    co_await refresh();
    producer.first_sequence = directory_.next_sequence(name);
    const bool elsewhere = directory_.held(name);
    auto publisher = elsewhere ? ProducerSlot::taken(name) : hub_.claim(name, producer);
    if (publisher || !(elsewhere || hub_.find(name)) || Wakeup::Clock::now() > deadline)
      co_return publisher;
    co_await pause.wait(Wakeup::Clock::now() + kStep);
  }
}

Task<Result<NodeAnswer>> Cluster::ask(Node node, HttpRequest request, Priority priority,
                                      std::chrono::seconds patience) const {
  NodeClient client(co_await asio::this_coro::executor, node, credentials(),
                    hub_.engine().limits.memory);
  co_return co_await client.ask(std::move(request), priority, patience);
}

std::size_t Cluster::relays() const { return thread_ ? thread_->relays() : 0; }

std::shared_ptr<const Credentials> Cluster::credentials() const {
  const std::scoped_lock lock(mutex_);
  return credentials_;
}

}  // namespace mjpegd
