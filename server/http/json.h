#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <string_view>

#include "server/stream/stream.h"

/// The documents of the HTTP interface, as indented text.
namespace mjpegd {

std::string stream_json(const StreamStatus& stream);
std::string streams_json(std::span<const StreamStatus> streams, std::string_view backend);
std::string published_json(std::string_view name, std::uint64_t frames);
std::string error_json(std::string_view word, std::string_view message);

}  // namespace mjpegd
