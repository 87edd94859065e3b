#pragma once

#include <memory>

#include "server/files/byte_input.h"

namespace mjpegd {

/// Unpacks gzip, zlib or bare deflate as it is read, in a fixed amount of memory. Servers mix those
/// names up, so the first bytes decide. JPEGs that were never packed are given as they are.
Result<std::unique_ptr<ByteInput>> inflate_input(std::unique_ptr<ByteInput> packed);

}  // namespace mjpegd
