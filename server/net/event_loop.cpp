#include "server/net/event_loop.h"

#include <boost/asio/co_spawn.hpp>
#include <boost/asio/io_context.hpp>
#include <boost/asio/ip/tcp.hpp>
#include <boost/asio/redirect_error.hpp>
#include <boost/asio/signal_set.hpp>
#include <boost/asio/use_awaitable.hpp>
#include <csignal>
#include <list>

#include "server/log.h"
#include "server/net/wakeup.h"

namespace mjpegd {
namespace {

using asio::ip::tcp;

constexpr std::chrono::milliseconds kTick{500};
constexpr std::chrono::milliseconds kAcceptPause{100};
/// Connections over the limit that may be hearing why. Any more are just closed.
constexpr std::size_t kMaxRefusals = 64;

Address address_of(const tcp::endpoint& endpoint) {
  return {endpoint.address().to_string(), endpoint.port()};
}

void log_exception(const std::exception_ptr& thrown) {
  try {
    if (thrown) std::rethrow_exception(thrown);
  } catch (const std::exception& exception) {
    log::error(concat("a connection ended by an exception: ", exception.what()));
  }
}

}  // namespace

class EventLoop::State {
 public:
  explicit State(const ConnectionLimits& limits) : limits_(limits) {}

  /// Throws boost::system::system_error.
  Address listen(const Address& address, Protocol protocol) {
    const auto found = tcp::resolver(context_).resolve(address.host, concat(address.port));
    ports_.push_back({tcp::acceptor(context_, found.begin()->endpoint()), std::move(protocol)});
    return address_of(ports_.back().acceptor.local_endpoint());
  }

  void run(const Hooks& hooks) {
    for (Port& port : ports_) spawn(accept(port));
    spawn(supervise(hooks));
    await_signal();
    context_.run();
  }

 private:
  using Clock = Connection::Clock;

  struct Port {
    tcp::acceptor acceptor;
    Protocol protocol;
  };

  void spawn(Task<> task) { asio::co_spawn(context_, std::move(task), log_exception); }

  void await_signal() {
    signals_.async_wait([this](boost::system::error_code /*error*/, int /*signal*/) {
      ++signals_seen_;
      supervisor_.notify();
      await_signal();
    });
  }

  Task<> accept(Port& port) {
    Wakeup pause(context_.get_executor());
    for (bool failing = false; port.acceptor.is_open();) {
      boost::system::error_code error;
      tcp::socket socket(context_);
      tcp::endpoint peer;
      co_await port.acceptor.async_accept(socket, peer,
                                          asio::redirect_error(asio::use_awaitable, error));
      if (!port.acceptor.is_open()) break;
      if (error) {
        if (!failing) log::warn(concat("can't accept a connection: ", error.message()));
        co_await pause.wait(Clock::now() + kAcceptPause);
      } else if (connections_.size() < limits_.max_connections + kMaxRefusals) {
        admit(socket.release(), peer, port.protocol);
      }
      failing = error.failed();
    }
  }

  void admit(int descriptor, const tcp::endpoint& peer, const Protocol& protocol) {
    const auto connection =
        connections_.emplace(connections_.end(), context_.get_executor(), descriptor,
                             to_string(address_of(peer)), limits_.idle_timeout);
    const bool welcome = served_ < limits_.max_connections;
    if (welcome) ++served_;
    asio::co_spawn(context_,
                   welcome ? protocol.serve(*connection) : protocol.refuse(*connection, full_),
                   [this, connection, welcome](const std::exception_ptr& thrown) {
                     log_exception(thrown);
                     connections_.erase(connection);
                     if (welcome) --served_;
                     if (signals_seen_ > 0) supervisor_.notify();
                   });
  }

  Task<> supervise(const Hooks& hooks) {
    while (signals_seen_ == 0) {
      const Clock::time_point now = Clock::now();
      for (Connection& connection : connections_) connection.enforce_deadlines(now);
      hooks.tick();
      co_await supervisor_.wait(now + kTick);
    }

    for (Port& port : ports_) port.acceptor.close();
    hooks.stop();
    const Error stopping{Error::Code::unavailable, "the server is stopping: try again later"};
    for (Connection& connection : connections_) connection.stop_reading(stopping);

    const Clock::time_point deadline = Clock::now() + kStopTimeout;
    while (!connections_.empty() && signals_seen_ == 1 && Clock::now() < deadline) {
      co_await supervisor_.wait(deadline);
    }
    for (Connection& connection : connections_) connection.close();
    while (!connections_.empty()) co_await supervisor_.wait();
    context_.stop();
  }

  const ConnectionLimits limits_;
  const Error full_{Error::Code::unavailable,
                    concat("the limit of ", limits_.max_connections,
                           " connections is reached: try later, or raise --max-connections")};
  asio::io_context context_{1};
  asio::signal_set signals_{context_, SIGINT, SIGTERM};
  Wakeup supervisor_{context_.get_executor()};
  std::list<Port> ports_;
  std::list<Connection> connections_;
  std::size_t served_ = 0;
  int signals_seen_ = 0;
};

EventLoop::EventLoop(const ConnectionLimits& limits) : state_(std::make_unique<State>(limits)) {}

EventLoop::~EventLoop() = default;

Result<Address> EventLoop::listen(const Address& address, Protocol protocol) {
  try {
    return state_->listen(address, std::move(protocol));
  } catch (const boost::system::system_error& error) {
    return Error{Error::Code::io,
                 concat("can't listen on ", to_string(address), ": ", error.code().message())};
  }
}

void EventLoop::run(const Hooks& hooks) { state_->run(hooks); }

}  // namespace mjpegd
