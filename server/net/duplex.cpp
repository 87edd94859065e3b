#include "server/net/duplex.h"

#include <boost/asio/co_spawn.hpp>

#include "server/log/errors.h"

namespace mjpegd {

Task<Result<>> Duplex::run(Task<Result<>> reader, Task<Result<>> writer, Wakeup* reader_waits) {
  const Error no_memory{Error::Code::out_of_memory, "out of memory"};
  read_outcome_.reset();
  writer_ended_ = false;
  asio::co_spawn(connection_.executor(), std::move(reader),
                 [this, &no_memory](const std::exception_ptr& thrown, Result<> outcome) {
                   read_outcome_ = thrown ? no_memory : std::move(outcome);
                   writer_.notify();
                 });

  // The reader refers to its owner, so nothing may leave here before it has ended.
  Result<> written;
  try {
    written = co_await std::move(writer);
  } catch (const std::exception&) {
    written = no_memory;
  }
  writer_ended_ = true;
  if (!read_outcome_) connection_.stop_reading(errors::io("the answer has ended"));
  if (reader_waits != nullptr) reader_waits->notify();
  while (!read_outcome_) co_await writer_.wait();
  co_return written;
}

}  // namespace mjpegd
