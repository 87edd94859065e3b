#pragma once

#include <memory>
#include <string_view>

#include "server/files/byte_input.h"

namespace mjpegd {

/// A segment of HLS that was encrypted by AES-128. The key and the IV are in hexadecimal.
Result<std::unique_ptr<ByteInput>> decrypt_segment(std::unique_ptr<ByteInput> segment,
                                                   std::string_view key, std::string_view iv);

}  // namespace mjpegd
