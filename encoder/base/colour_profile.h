#pragma once

#include <cstddef>
#include <memory>
#include <string>
#include <string_view>

namespace mjpegd {

/// An ICC profile, which says what colours a picture's samples stand for. A picture without one is
/// sRGB. Copies share the bytes.
class ColourProfile {
 public:
  /// Every JPEG of a stream carries the profile, so a larger one is not kept.
  static constexpr std::size_t kMaxBytes = 1 << 20;

  ColourProfile() = default;
  explicit ColourProfile(std::string bytes)
      : bytes_(std::make_shared<const std::string>(std::move(bytes))) {}

  [[nodiscard]] std::string_view bytes() const { return bytes_ ? *bytes_ : std::string_view(); }
  [[nodiscard]] bool empty() const { return bytes().empty(); }

  /// Whether it is a grey profile for 1 component, or an RGB profile for 3. Viewers ignore any
  /// other profile.
  [[nodiscard]] bool suits(int components) const {
    constexpr std::size_t kHeaderBytes = 128;
    constexpr std::size_t kColourSpaceAt = 16;
    return bytes().size() > kHeaderBytes && bytes().size() <= kMaxBytes &&
           bytes().substr(kColourSpaceAt, 4) == (components == 1 ? "GRAY" : "RGB ");
  }

  bool operator==(const ColourProfile& other) const {
    return bytes_ == other.bytes_ || bytes() == other.bytes();
  }

 private:
  std::shared_ptr<const std::string> bytes_;
};

}  // namespace mjpegd
