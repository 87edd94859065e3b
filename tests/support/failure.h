#pragma once

#include <gtest/gtest.h>

#include <string_view>

#include "encoder/base/result.h"

namespace mjpegd {

/// Holds if `result` is an error with this code, whose message has `words` in it.
template <class T>
testing::AssertionResult fails_with(const Result<T>& result, Error::Code code,
                                    std::string_view words) {
  if (result) return testing::AssertionFailure() << "it succeeded";
  const Error& error = result.error();
  if (error.code == code && error.message.find(words) != std::string::npos) {
    return testing::AssertionSuccess();
  }
  return testing::AssertionFailure() << static_cast<int>(error.code) << ": " << error.message;
}

}  // namespace mjpegd
