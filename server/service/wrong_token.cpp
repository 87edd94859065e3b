#include "server/service/wrong_token.h"

#include "server/net/wakeup.h"

namespace mjpegd {

Task<bool> delay_wrong_token(Connection& connection, const Service& service) {
  const Wakeup::Clock::time_point now = Wakeup::Clock::now();
  const std::chrono::milliseconds delay = service.wrong_tokens.delay_for(connection.peer(), now);
  if (!connection.slot->step_aside()) co_return false;
  Wakeup pause(connection.executor());
  if (delay.count() > 0) co_await pause.wait(now + delay);
  co_return true;
}

}  // namespace mjpegd
