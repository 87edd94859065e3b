#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>

namespace mjpegd {

/// A part of a file, mapped for reading. Null if it can't be, or if too many are.
///
/// To read what has been cut off a mapped file would end the process. Here it gives zeros instead,
/// and mapping_has_failed() says so.
std::shared_ptr<std::uint8_t> map_file(int descriptor, std::uint64_t offset, std::size_t bytes);

/// Whether a page of any mapping could not be read.
bool mapping_has_failed();

}  // namespace mjpegd
