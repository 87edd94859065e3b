#pragma once

#include <cstddef>
#include <optional>
#include <string>
#include <string_view>

#include "encoder/base/text.h"
#include "encoder/packet.h"

namespace mjpegd {

// A stream of JPEGs: each is sent as its part_head(), its bytes and kPartEnd.
inline constexpr std::string_view kMultipartType = "multipart/x-mixed-replace; boundary=mjpegd";
inline constexpr std::string_view kPartEnd = "\r\n";
inline constexpr std::string_view kMultipartEnd = "--mjpegd--\r\n";

/// `more` are further header lines.
std::string part_head(const Packet& packet, std::string_view more);

/// Chromium shows a frame only when the next part begins, so this head can be sent in advance.
inline constexpr std::string_view kAdvanceHead = "--mjpegd\r\nContent-Type: image/jpeg\r\n\r\n";

/// With six decimals.
std::string unix_seconds(std::chrono::system_clock::time_point time);

/// The header lines X-Timestamp, X-Sequence and, where they apply, X-Pts, X-No-Signal and X-Meta.
std::string stamp_headers(const FrameStamp& stamp);

/// The same as a JSON object, for WebSocket.
std::string stamp_json(const FrameStamp& stamp);

/// The line that opens a chunk.
std::string chunk_head(std::size_t size);

/// The size in a chunk's opening line.
std::optional<std::size_t> parse_chunk_size(std::string_view line);

}  // namespace mjpegd
