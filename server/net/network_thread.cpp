#include "server/net/network_thread.h"

#include <unistd.h>

#include <fmt/core.h>
#include <boost/asio/co_spawn.hpp>
#include <boost/asio/detached.hpp>
#include <boost/asio/post.hpp>

#include "server/log/log.h"

namespace mjpegd {
namespace {

Task<> run_protocol(Connection& connection, const Protocol& protocol,
                    std::optional<Error> refusal) {
  if (protocol.tls != nullptr) {
    const Result<bool> secure =
        co_await connection.start_tls(*protocol.tls, Connection::Clock::now() + kOpeningTimeout);
    if (!secure) co_return;
    if (!*secure)
      refusal =
          Error{Error::Code::bad_header, "this port speaks TLS: use https://, tls:// or --tls"};
  }
  if (refusal) co_return co_await protocol.refuse(connection, *refusal);
  co_await protocol.serve(connection);
}

void log_exception(const std::exception_ptr& thrown) {
  try {
    if (thrown) std::rethrow_exception(thrown);
  } catch (const std::exception& exception) {
    log::error(fmt::format("a connection ended by an exception: {}", exception.what()));
  }
}

}  // namespace

NetworkThread::NetworkThread(std::chrono::seconds idle_timeout, std::function<void(bool)> on_closed)
    : idle_timeout_(idle_timeout), on_closed_(std::move(on_closed)) {
  asio::co_spawn(context_, enforce_deadlines(), asio::detached);
  thread_ = std::thread([this] { context_.run(); });
}

void NetworkThread::adopt(int descriptor, std::string peer, const Protocol& protocol,
                          std::optional<Error> refusal) {
  ++count_;
  asio::post(context_,
             [this, descriptor, peer = std::move(peer), &protocol, refusal = std::move(refusal)] {
               start(descriptor, peer, protocol, refusal);
             });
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

void NetworkThread::start(int descriptor, std::string peer, const Protocol& protocol,
                          std::optional<Error> refusal) {
  const auto closed = [this, welcome = !refusal](const std::exception_ptr& thrown) {
    log_exception(thrown);
    --count_;
    on_closed_(welcome);
  };
  try {
    connections_.emplace_front(context_.get_executor(), descriptor, std::move(peer), idle_timeout_);
  } catch (const std::exception&) {
    close(descriptor);
    return closed(std::current_exception());
  }
  asio::co_spawn(
      context_, run_protocol(connections_.front(), protocol, std::move(refusal)),
      [this, closed, connection = connections_.begin()](const std::exception_ptr& thrown) {
        connections_.erase(connection);
        closed(thrown);
      });
}

/// One timer for all, since setting one for each wait would cost more than the wait.
Task<> NetworkThread::enforce_deadlines() {
  Wakeup pause(context_.get_executor());
  while (true) {
    const Connection::Clock::time_point now = Connection::Clock::now();
    for (Connection& connection : connections_) connection.enforce_deadlines(now);
    co_await pause.wait(now + kTick);
  }
}

}  // namespace mjpegd
