#include "encoder/jpeg/exif.h"

#include <array>

namespace mjpegd {

std::optional<std::uint32_t> find_tiff_number(std::string_view tiff, std::uint16_t tag) {
  constexpr std::size_t kEntryBytes = 12;
  constexpr std::uint32_t kShortType = 3;
  constexpr std::uint32_t kLongType = 4;
  const bool big_endian = tiff.starts_with("MM");
  if (!big_endian && !tiff.starts_with("II")) return {};

  // What lies past the end reads as zero, which is no valid type.
  const auto number = [&](std::size_t at, std::size_t bytes) {
    std::uint32_t value = 0;
    for (std::size_t i = 0; i < bytes && at + bytes <= tiff.size(); ++i)
      value = value << 8 | static_cast<std::uint8_t>(tiff[at + (big_endian ? i : bytes - 1 - i)]);
    return value;
  };
  const std::size_t directory = number(4, 4);
  const std::size_t end = std::min(directory + 2 + kEntryBytes * number(directory, 2), tiff.size());
  for (std::size_t entry = directory + 2; entry + kEntryBytes <= end; entry += kEntryBytes) {
    const std::uint32_t type = number(entry + 2, 2);
    if (number(entry, 2) == tag && (type == kShortType || type == kLongType))
      return number(entry + 8, type == kShortType ? 2 : 4);
  }
  return {};
}

Orientation exif_orientation(std::string_view tiff) {
  constexpr std::uint16_t kOrientationTag = 0x0112;
  constexpr std::array<Orientation, 8> kByValue = {{{0, false},
                                                    {0, true},
                                                    {180, false},
                                                    {180, true},
                                                    {90, true},
                                                    {90, false},
                                                    {270, true},
                                                    {270, false}}};
  const std::uint32_t value = find_tiff_number(tiff, kOrientationTag).value_or(1);
  return value >= 1 && value <= kByValue.size() ? kByValue[value - 1] : Orientation{};
}

}  // namespace mjpegd
