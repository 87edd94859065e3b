#pragma once

#include <cstdint>
#include <optional>
#include <string_view>

#include "encoder/base/frame_format.h"

namespace mjpegd {

/// A whole number in the first directory of a TIFF structure, as EXIF and MPF segments hold one.
/// Nothing if the tag is missing or the structure is broken.
std::optional<std::uint32_t> find_tiff_number(std::string_view tiff, std::uint16_t tag);

/// Upright, unless the structure has a valid tag that says otherwise.
Orientation exif_orientation(std::string_view tiff);

}  // namespace mjpegd
