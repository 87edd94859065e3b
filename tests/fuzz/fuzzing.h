#pragma once

#include <algorithm>
#include <cstdint>
#include <cstdlib>
#include <string_view>

#include "encoder/base/result.h"

namespace mjpegd::test {

inline std::string_view as_text(const std::uint8_t* data, std::size_t size) {
  return {reinterpret_cast<const char*>(data), size};
}

inline void require(bool holds) {
  if (!holds) std::abort();
}

/// Whatever the input, a message is one line of bounded length.
template <class T>
bool succeeded(const Result<T>& result) {
  if (result) return true;
  const std::string& message = result.error().message;
  require(!message.empty() && message.size() < 2000);
  require(std::ranges::none_of(message, [](unsigned char byte) { return byte < ' '; }));
  return false;
}

}  // namespace mjpegd::test
