#include "server/net/network_thread.h"

#include <unistd.h>

#include <boost/asio/co_spawn.hpp>
#include <boost/asio/detached.hpp>
#include <boost/asio/post.hpp>

#include "server/log/log.h"
#include "server/net/survive.h"

namespace mjpegd {
namespace {

Task<> run_protocol(Connection& connection, const Protocol& protocol,
                    std::optional<Error> over_limit) {
  if (protocol.tls != nullptr) {
    const std::chrono::seconds limit = over_limit ? kOverLimitOpeningTimeout : kOpeningTimeout;
    const Result<bool> secure =
        co_await connection.start_tls(*protocol.tls, Connection::Clock::now() + limit);
    if (!secure) co_return;
    const Error plain{Error::Code::bad_header,
                      "this port speaks TLS: use https://, tls:// or --tls"};
    if (!*secure) co_return co_await protocol.refuse(connection, plain);
  }
  if (!over_limit) co_return co_await protocol.serve(connection);
  const auto& handler = protocol.serve_over_limit ? protocol.serve_over_limit : protocol.refuse;
  co_await handler(connection, *over_limit);
}

void log_exception(const std::exception_ptr& thrown) {
  try {
    if (thrown) std::rethrow_exception(thrown);
  } catch (const std::exception& exception) {
    log::error("a connection ended by an exception: {}", exception.what());
  }
}

}  // namespace

NetworkThread::NetworkThread(std::chrono::seconds idle_timeout) : idle_timeout_(idle_timeout) {
  asio::co_spawn(context_, enforce_deadlines(), asio::detached);
  thread_ = std::thread([this] { run_context(context_); });
}

void NetworkThread::adopt(Accepted accepted) {
  asio::post(context_, [this, accepted = std::move(accepted)] { start(accepted); });
  ++count_;
}

void NetworkThread::stop_reading(const Error& reason) {
  asio::post(context_, [this, reason] {
    for (Connection& connection : connections_) {
      if (!connection.expects_silence()) connection.stop_reading(reason);
    }
  });
}

void NetworkThread::close_all() {
  asio::post(context_, [this] {
    for (Connection& connection : connections_) connection.close();
  });
}

void NetworkThread::join() {
  context_.stop();
  if (thread_.joinable()) thread_.join();
}

void NetworkThread::start(const Accepted& accepted) {
  std::optional<std::list<Connection>::iterator> connection;
  const auto end = [this](auto made, const std::function<void()>& on_closed,
                          const std::exception_ptr& thrown) {
    if (made) connections_.erase(*made);
    --count_;
    on_closed();
    log_exception(thrown);
  };
  try {
    connection = connections_.emplace(connections_.end(), context_.get_executor(),
                                      accepted.descriptor, accepted.peer, idle_timeout_);
    (*connection)->slot = accepted.slot;
    (*connection)->on_this_machine = accepted.on_this_machine;
    asio::co_spawn(context_, run_protocol(**connection, accepted.protocol, accepted.over_limit),
                   std::bind_front(end, connection, accepted.on_closed));
  } catch (const std::exception&) {
    if (!connection) close(accepted.descriptor);
    end(connection, accepted.on_closed, std::current_exception());
  }
}

/// One timer for all, since setting one for each wait would cost more than the wait.
Task<> NetworkThread::enforce_deadlines() {
  Wakeup pause(context_.get_executor());
  while (true) {
    const Connection::Clock::time_point now = Connection::Clock::now();
    for (Connection& connection : connections_) survive([&] { connection.enforce_deadlines(now); });
    co_await pause.wait(now + kTick);
  }
}

}  // namespace mjpegd
