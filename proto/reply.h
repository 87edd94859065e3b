#pragma once

#include <cstdint>
#include <string>
#include <string_view>

#include "encoder/base/result.h"
#include "encoder/base/text.h"
#include "encoder/packet.h"

namespace mjpegd {

/// The word for a code, in an ERROR line and in HTTP's errors.
std::string_view error_word(Error::Code code);

// The daemon's lines for `reply=frames` and `reply=status`, each with its line feed.
// ProducerClient reads them.
std::string ok_line(const Fields& fields);
std::string frame_line(std::uint64_t sequence, const Packet& packet);
std::string end_line(std::uint64_t frames, std::uint64_t bytes);
std::string demand_line(bool wanted);
std::string error_line(const Error& error);

}  // namespace mjpegd
