#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>

namespace mjpegd {

/// Maps a part of a file for reading. Gives null if that fails, or if 512 parts are mapped.
///
/// Reading a mapped file past a truncation usually kills the process. Here it gives zeros instead,
/// and mapping_has_failed() says so.
std::shared_ptr<std::uint8_t> map_file(int descriptor, std::uint64_t offset, std::size_t bytes);

/// Whether a page of any mapping could not be read.
bool mapping_has_failed();

}  // namespace mjpegd
