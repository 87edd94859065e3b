#pragma once

#include <cstdint>
#include <optional>
#include <vector>

#include "engine/keys/input_format.h"
#include "server/sources/v4l2/device.h"
#include "server/sources/v4l2/modes.h"

namespace mjpegd::v4l2 {

/// What a device has agreed to give.
struct GrantedFormat {
  InputOptions tags;  ///< `pixels` is null for JPEG.
  std::string name;   ///< As the key `format` has it.
  /// The bytes of a row, in each of the buffers that make up a frame.
  std::vector<std::size_t> strides;
};

/// What a capture card is receiving.
struct Signal {
  Size size;
  std::optional<Ratio> rate;
};

/// Sets a capture card to the signal at its input, and asks to be told of changes. It fails if
/// a digital input has no signal. Nothing for a device that has no such input.
Result<std::optional<Signal>> follow_signal(Device& device);

Result<GrantedFormat> set_mode(Device& device, std::uint32_t buffer_type, const Mode& mode);

}  // namespace mjpegd::v4l2
