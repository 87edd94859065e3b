#pragma once

// Asio 1.81's awaitable.hpp forgets to include this.

#include <boost/asio/awaitable.hpp>

namespace mjpegd {

namespace asio = boost::asio;

/// A coroutine on a connection's thread.
///
/// GCC 12 destroys a capturing lambda or an aggregate temporary twice if it stands inside a
/// co_await expression. Give such things a name first.
template <class T = void>
using Task = asio::awaitable<T>;

}  // namespace mjpegd
