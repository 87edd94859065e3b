#pragma once

#include <chrono>
#include <cstdint>
#include <optional>
#include <span>
#include <string_view>

namespace mjpegd {

/// The place where a container says how long a frame lasts. FFmpeg writes that before the next
/// frame is known, and can't change it. Rewriting it in the file lets a measured rate be stated
/// without holding any frame back.
class PeriodField {
 public:
  enum class Kind : std::uint8_t {
    avi,       ///< The stream's header has it.
    matroska,  ///< The track has it, and must have no checksum.
    fragment,  ///< Each fragment of a MOV has its own.
  };

  /// A period so long that Matroska leaves room for any other.
  static constexpr int kWidestSeconds = 100'000;

  explicit PeriodField(Kind kind) : kind_(kind) {}

  [[nodiscard]] Kind kind() const { return kind_; }

  /// Forgets the field, so that the next one is looked for.
  void forget() { place_.reset(); }

  /// Looks for the field in bytes that are about to be written at the file's position.
  void look_in(std::span<const std::uint8_t> bytes, int descriptor);

  /// Writes the period, if the field has been found. `tick` is the unit of the file's times.
  /// After a failure, errno says why.
  [[nodiscard]] bool write(std::chrono::duration<double> period, std::chrono::duration<double> tick,
                           int descriptor) const;

 private:
  struct Place {
    std::int64_t offset = 0;
    int bytes = 0;
  };

  [[nodiscard]] std::optional<Place> find(std::string_view head) const;

  Kind kind_;
  std::optional<Place> place_;
};

}  // namespace mjpegd
