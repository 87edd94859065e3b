#pragma once

#include <optional>
#include <string>

#include "encoder/j2k/klt.h"
#include "encoder/j2k/layout.h"
#include "encoder/packet.h"

namespace mjpegd::j2k {

inline constexpr std::array<std::uint8_t, 2> kEndOfCodestream = {0xFF, 0xD9};

/// All that precedes the packets, which take `packet_bytes`. Its length does not depend on those.
std::string make_header(const Layout& layout, const std::optional<Klt>& klt,
                        std::int64_t packet_bytes);

/// The boxes that make a JP2 file of the codestream that follows them.
std::string jp2_prefix(const Packet& packet);

}  // namespace mjpegd::j2k
