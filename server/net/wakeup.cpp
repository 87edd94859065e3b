#include "server/net/wakeup.h"

#include <boost/asio/post.hpp>
#include <boost/asio/redirect_error.hpp>
#include <boost/asio/steady_timer.hpp>
#include <boost/asio/use_awaitable.hpp>

namespace mjpegd {

struct Wakeup::State {
  explicit State(const asio::any_io_executor& executor) : timer(executor) {}

  void notify() {
    notified = true;
    timer.cancel();
  }

  asio::steady_timer timer;
  bool notified = false;
};

Wakeup::Wakeup(const asio::any_io_executor& executor) : state_(std::make_shared<State>(executor)) {}

void Wakeup::notify() { state_->notify(); }

std::function<void()> Wakeup::notifier() const {
  return [executor = state_->timer.get_executor(), weak = std::weak_ptr(state_)] {
    asio::post(executor, [weak] {
      if (const auto state = weak.lock()) state->notify();
    });
  };
}

Task<bool> Wakeup::wait(Clock::time_point deadline) {
  if (!state_->notified) {
    boost::system::error_code cancelled;
    state_->timer.expires_at(deadline);
    co_await state_->timer.async_wait(asio::redirect_error(asio::use_awaitable, cancelled));
  }
  co_return std::exchange(state_->notified, false);
}

}  // namespace mjpegd
