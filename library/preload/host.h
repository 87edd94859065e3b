#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <string_view>
#include <type_traits>

#include "library/preload/libjpeg_abi.h"

namespace mjpegd::preload {

/// The real libjpeg, as one of its objects shows it: its version, memory, errors and destination.
///
/// Any call into it may leave by `longjmp`, so no caller may hold anything that needs a destructor.
class Host {
 public:
  enum class Version : std::uint8_t { unknown, v62, v8 };

  explicit Host(abi::Common& object) : object_(&object) {}

  /// It is `unknown` for all but libjpeg-turbo itself.
  [[nodiscard]] Version version() const;

  /// Memory that is not cleared, and that libjpeg frees however the picture ends.
  template <class T>
  [[nodiscard]] T* allocate(std::size_t count = 1) const {
    static_assert(std::is_trivially_destructible_v<T> && alignof(T) <= kAlignment);
    return static_cast<T*>(allocate_bytes(count * sizeof(T)));
  }

  /// Takes off `bytes` what the destination accepts. False if that suspends.
  [[nodiscard]] bool write(std::span<const std::uint8_t>& bytes) const;

  /// Raises the error of libjpeg's whose message starts with `text`.
  [[noreturn]] void fail(std::string_view text) const;

 private:
  static constexpr std::size_t kAlignment = 64;

  [[nodiscard]] void* allocate_bytes(std::size_t bytes) const;
  [[nodiscard]] std::span<const char* const> messages() const;

  abi::Common* object_;
};

}  // namespace mjpegd::preload
