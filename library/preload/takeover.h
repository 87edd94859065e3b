#pragma once

#include "library/preload/libjpeg_abi.h"

namespace mjpegd::preload {

/// Looks at a picture that the real libjpeg has started, and that has no rows yet. If the kernels
/// can make just what it asks for, they replace the modules that make its scan. libjpeg still
/// checks each call, writes every header and marker, and frees all memory. If not, nothing is
/// touched.
void take_over(abi::Common& object);

}  // namespace mjpegd::preload
