#include "server/net/wakeup.h"

#include <atomic>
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
  // One notice at most is ever on its way, however far behind the thread is.
  return [executor = state_->timer.get_executor(), weak = std::weak_ptr(state_),
          posted = std::make_shared<std::atomic<bool>>(false)] {
    if (posted->exchange(true)) return;
    try {
      asio::post(executor, [weak, posted] {
        *posted = false;
        if (const auto state = weak.lock()) state->notify();
      });
    } catch (const std::bad_alloc&) {
      *posted = false;  // The next notice is then sent in this one's place.
    }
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
