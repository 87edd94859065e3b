#pragma once

// ICC profiles, through Little CMS.

#include <array>
#include <cstdint>
#include <memory>
#include <optional>
#include <string_view>

#include "encoder/base/colour_profile.h"

namespace mjpegd {

/// The x and y of white, red, green and blue.
using Chromaticities = std::array<double, 8>;

inline constexpr Chromaticities kSrgbChromaticities = {0.3127, 0.329, 0.64, 0.33,
                                                       0.3,    0.6,   0.15, 0.06};

/// A profile for 1 or 3 components, whose light is the sample to the power of `gamma`. It is empty
/// if no colours have such chromaticities.
ColourProfile make_profile(int components, double gamma, const Chromaticities& points);

bool is_cmyk(const ColourProfile& profile);

/// Brings rows of 8-bit samples from a profile's colours to those of sRGB.
class SrgbTransform {
 public:
  /// Grey stays grey, and RGB and CMYK become RGB. The inks are inverted, as a JPEG has them.
  /// Nothing if the profile is damaged, or is not for 1, 3 or 4 `components`.
  static std::optional<SrgbTransform> from(std::string_view profile, int components);

  /// Grey and RGB may be converted in place.
  void apply(const std::uint8_t* from, std::uint8_t* to, int pixels) const;

  /// Whether it moves some grey or RGB colour by more than rounding would.
  [[nodiscard]] bool changes_colours() const;

 private:
  SrgbTransform(void* transform, int components);

  std::unique_ptr<void, void (*)(void*)> transform_;
  int components_;
};

}  // namespace mjpegd
