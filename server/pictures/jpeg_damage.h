#pragma once

#include <cstdint>
#include <span>

#include "encoder/base/result.h"

namespace mjpegd {

/// Judges a JPEG after TurboJPEG's `decoder` has reported a fault in it. It fails if any block is
/// missing or can't be read, and succeeds if there is only padding or another quirk.
Result<> check_jpeg_damage(void* decoder, std::span<const std::uint8_t> jpeg);

}  // namespace mjpegd
