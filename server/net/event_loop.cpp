#include "server/net/event_loop.h"

#include <boost/asio/co_spawn.hpp>
#include <boost/asio/io_context.hpp>
#include <boost/asio/signal_set.hpp>
#include <csignal>
#include <list>
#include <vector>

#include "server/log/log.h"
#include "server/net/listener.h"
#include "server/net/network_thread.h"
#include "server/net/survive.h"

namespace mjpegd {
namespace {

constexpr std::chrono::milliseconds kAcceptPause{100};

}  // namespace

class EventLoop::State {
 public:
  explicit State(const ConnectionLimits& limits) : limits_(limits) {
    for (int i = 0; i < limits.threads; ++i) threads_.emplace_back(limits.idle_timeout);
  }

  /// Throws boost::system::system_error.
  Bound listen(const Address& address, Protocol protocol) {
    const auto port = std::make_shared<Port>(context_, address, std::move(protocol));
    ports_.push_back(port);
    spawn(accept(port));
    return {port->listener.address(), port->listener.local()};
  }

  void stop_listening(const Address& bound) {
    std::erase_if(ports_, [&](const std::shared_ptr<Port>& port) {
      if (port->listener.address() == bound) port->listener.close();
      return !port->listener.is_open();
    });
  }

  void run(const Hooks& hooks) {
    spawn(supervise(hooks));
    await_signal(hooks);
    context_.run();
    for (NetworkThread& thread : threads_) thread.join();
  }

  ConnectionCounters& counters() { return counters_; }

 private:
  using Clock = Connection::Clock;

  /// Its connections keep it alive.
  struct Port {
    Port(asio::io_context& context, const Address& address, Protocol spoken)
        : listener(context.get_executor(), address), protocol(std::move(spoken)) {}

    Listener listener;
    Protocol protocol;
    std::atomic<std::size_t> over_limit = 0;
  };

  void spawn(Task<> task) {
    asio::co_spawn(context_, std::move(task), [](const std::exception_ptr& thrown) {
      if (thrown) std::rethrow_exception(thrown);
    });
  }

  void await_signal(const Hooks& hooks) {
    signals_.async_wait([this, &hooks](boost::system::error_code /*error*/, int signal) {
      if (signal == SIGHUP) {
        survive(hooks.reload);
      } else {
        if (++stop_signals_ == 1) hooks.drain();
        serve_until_ = Clock::now();
        if (signal == SIGTERM && stop_signals_ == 1) serve_until_ += limits_.drain;
        supervisor_.notify();
      }
      await_signal(hooks);
    });
  }

  Task<> accept(std::shared_ptr<Port> shared) {
    Port& port = *shared;
    Wakeup pause(context_.get_executor());
    for (bool failing = false; port.listener.is_open();) {
      Result<Listener::Arrival> arrival = errors::out_of_memory("out of memory");
      try {
        arrival = co_await port.listener.accept();
      } catch (const std::bad_alloc&) {  // NOLINT(bugprone-empty-catch): it is told below.
      }
      if (arrival) {
        bool admitted = false;
        if (port.listener.is_open()) survive([&] { admitted = admit(*arrival, shared); });
        if (!admitted) close(arrival->descriptor);
      } else if (port.listener.is_open()) {
        if (!failing)
          survive([&] { log::warn("can't accept a connection: {}", arrival.error().message); });
        co_await pause.wait(Clock::now() + kAcceptPause);
      }
      failing = !arrival;
    }
  }

  /// Whether a network thread has taken the descriptor over.
  bool admit(const Listener::Arrival& arrival, const std::shared_ptr<Port>& shared) {
    Port& port = *shared;
    const bool within_limit = counters_.open < limits_.max_connections;
    const bool heard = within_limit || port.over_limit < kMaxOverLimit;
    if (!heard || (!within_limit && !port.protocol.serve_over_limit)) ++counters_.refused;
    if (!heard) return false;

    const std::shared_ptr<ConnectionSlot> slot = std::make_shared<ConnectionSlot>(
        counters_, limits_.max_connections, within_limit ? counters_.open : port.over_limit);
    try {
      std::ranges::min_element(threads_, {}, &NetworkThread::connections)
          ->adopt({.descriptor = arrival.descriptor,
                   .peer = arrival.peer,
                   .on_this_machine = arrival.on_this_machine,
                   .protocol = port.protocol,
                   .over_limit = within_limit ? std::nullopt : std::optional(full_),
                   .slot = slot,
                   .on_closed = [this, shared, slot] {
                     slot->release();
                     if (stop_signals_ > 0) notify_supervisor_();
                   }});
    } catch (const std::bad_alloc&) {
      slot->release();
      return false;
    }
    return true;
  }

  [[nodiscard]] bool has_connections() const { return counters_.all > 0; }

  Task<> supervise(const Hooks& hooks) {
    while (Clock::now() < serve_until_) {
      survive(hooks.tick);
      co_await supervisor_.wait(std::min(Clock::now() + kTick, serve_until_));
    }

    for (const std::shared_ptr<Port>& port : ports_) port->listener.close();
    hooks.stop();
    const Error stopping{Error::Code::unavailable, "the server is stopping: try again later"};
    for (NetworkThread& thread : threads_) thread.stop_reading(stopping);

    const Clock::time_point deadline = Clock::now() + kStopTimeout;
    while (has_connections() && stop_signals_ == 1 && Clock::now() < deadline) {
      co_await supervisor_.wait(deadline);
    }
    for (NetworkThread& thread : threads_) thread.close_all();
    while (has_connections()) co_await supervisor_.wait();
    context_.stop();
  }

  const ConnectionLimits limits_;
  const Error full_{
      Error::Code::unavailable,
      fmt::format("the limit of {} connections is reached: try later, or raise --max-connections",
                  limits_.max_connections)};
  asio::io_context context_{1};
  asio::signal_set signals_{context_, SIGINT, SIGTERM, SIGHUP};
  Wakeup supervisor_{context_.get_executor()};
  const std::function<void()> notify_supervisor_ = supervisor_.notifier();
  std::vector<std::shared_ptr<Port>> ports_;
  ConnectionCounters counters_;
  std::atomic<int> stop_signals_ = 0;
  Clock::time_point serve_until_ = Clock::time_point::max();
  std::list<NetworkThread> threads_;
};

EventLoop::EventLoop(const ConnectionLimits& limits) : state_(std::make_unique<State>(limits)) {}

EventLoop::~EventLoop() = default;

Result<EventLoop::Bound> EventLoop::listen(const Address& address, Protocol protocol) {
  try {
    return state_->listen(address, std::move(protocol));
  } catch (const boost::system::system_error& error) {
    return errors::io("can't listen on {}: {}", to_string(address), error.code().message());
  }
}

void EventLoop::stop_listening(const Address& bound) { state_->stop_listening(bound); }

ConnectionCounters& EventLoop::counters() { return state_->counters(); }

void EventLoop::run(const Hooks& hooks) { state_->run(hooks); }

}  // namespace mjpegd
