#pragma once

#include <cstdint>
#include <string>
#include <utility>
#include <variant>

namespace mjpegd {

/// An expected failure. The message is for the user: it names the cause and the cure.
struct Error {
  enum class Code : std::uint8_t {
    bad_option,     ///< An unknown key, or a value that it can't take.
    bad_header,     ///< A hello or Y4M header that can't be read.
    bad_size,       ///< Dimensions or padding out of bounds.
    bad_frame,      ///< A frame marker is not where the header puts it.
    cut_frame,      ///< The input ended inside a frame.
    does_not_fit,   ///< No quality meets `max_bytes`.
    out_of_memory,  ///< The system or a limit refused memory.
    unavailable,    ///< A back end or service can't be used.
    unauthorized,   ///< A token is missing or wrong.
    forbidden,      ///< The token, or the page that asks, may not do this.
    io,             ///< A file, device or socket failed.
  };

  Code code;
  std::string message;
  bool one_frame = false;  ///< It concerns a single frame, and those after it can still be read.
};

/// A value, or the reason that there is none.
template <class T = std::monostate>
class [[nodiscard]] Result {
 public:
  Result() = default;
  Result(T value) : state_(std::move(value)) {}      // NOLINT(google-explicit-constructor)
  Result(Error error) : state_(std::move(error)) {}  // NOLINT(google-explicit-constructor)

  explicit operator bool() const { return state_.index() == 0; }
  T& operator*() { return std::get<0>(state_); }
  const T& operator*() const { return std::get<0>(state_); }
  T* operator->() { return &**this; }
  const T* operator->() const { return &**this; }
  [[nodiscard]] const Error& error() const { return std::get<1>(state_); }

 private:
  std::variant<T, Error> state_;
};

/// A base for classes that must stay where they are, or that own something only once.
struct NoCopy {
  NoCopy() = default;
  NoCopy(const NoCopy&) = delete;
  NoCopy& operator=(const NoCopy&) = delete;
};

}  // namespace mjpegd

/// Gives the value of a Result, or else returns its error from the calling function.
#define TRY(...)                                    \
  ({                                                \
    auto tried_result = (__VA_ARGS__);              \
    if (!tried_result) return tried_result.error(); \
    std::move(*tried_result);                       \
  })

/// The same in a coroutine. It gives no value, since GCC 12 can't suspend inside such an
/// expression.
#define CO_TRY(...)                                    \
  do {                                                 \
    const auto tried_result = (__VA_ARGS__);           \
    if (!tried_result) co_return tried_result.error(); \
  } while (false)
