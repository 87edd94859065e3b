#pragma once

#include <fmt/core.h>

#include <string>
#include <utility>

#include "encoder/base/result.h"

/// An error of each code, with a message as fmt::format makes it: errors::io("{} is full", disk).
namespace mjpegd::errors {

struct Maker {
  Error::Code code;

  /// A message without values is taken as it is, so it may come from outside.
  Error operator()(std::string message) const { return {code, std::move(message)}; }

  template <class First, class... Rest>
  Error operator()(fmt::format_string<First, Rest...> message, First&& first,
                   Rest&&... rest) const {
    return {code, fmt::format(message, std::forward<First>(first), std::forward<Rest>(rest)...)};
  }
};

inline constexpr Maker bad_option = {Error::Code::bad_option};
inline constexpr Maker bad_header = {Error::Code::bad_header};
inline constexpr Maker bad_size = {Error::Code::bad_size};
inline constexpr Maker bad_frame = {Error::Code::bad_frame};
inline constexpr Maker cut_frame = {Error::Code::cut_frame};
inline constexpr Maker does_not_fit = {Error::Code::does_not_fit};
inline constexpr Maker out_of_memory = {Error::Code::out_of_memory};
inline constexpr Maker unavailable = {Error::Code::unavailable};
inline constexpr Maker unauthorized = {Error::Code::unauthorized};
inline constexpr Maker forbidden = {Error::Code::forbidden};
inline constexpr Maker io = {Error::Code::io};

}  // namespace mjpegd::errors
