#pragma once

#include <chrono>
#include <compare>
#include <cstdint>
#include <filesystem>
#include <memory>
#include <optional>
#include <string>
#include <string_view>

namespace mjpegd {

using WallTime = std::chrono::system_clock::time_point;

/// What tells the files of one output apart. For `cams/door.mkv` they are such as
/// `cams/door-20260131-235959-250.mkv` or `cams/door-20260131-235959-250-LABEL.mkv`, with the UTC
/// time of their first frame. Millions of whole paths would not fit in memory.
class SegmentName {
 public:
  static constexpr std::size_t kLongestLabel = 64;

  /// Whether it is one or more of A-Z, a-z, 0-9, _ and -, and short enough.
  static bool is_label(std::string_view text);

  SegmentName() = default;
  /// The time is cut to milliseconds.
  explicit SegmentName(WallTime first_frame, std::string_view label = "");

  /// It gives nothing if a file of that name is not one of the output's.
  static std::optional<SegmentName> parse(std::string_view file, std::string_view stem,
                                          std::string_view extension);

  [[nodiscard]] std::filesystem::path path_for(const std::filesystem::path& recording) const;
  [[nodiscard]] WallTime time() const;
  [[nodiscard]] std::string_view label() const { return label_ ? *label_ : std::string_view(); }

  std::strong_ordering operator<=>(const SegmentName& other) const {
    return digits_ != other.digits_ ? digits_ <=> other.digits_ : label() <=> other.label();
  }
  bool operator==(const SegmentName& other) const { return std::is_eq(*this <=> other); }

 private:
  std::uint64_t digits_ = 0;  ///< Such as 20260131235959250.
  std::shared_ptr<const std::string> label_;
};

}  // namespace mjpegd
