#pragma once

// FFmpeg's tags, in our terms.

#include <optional>

#include "engine/keys/input_format.h"
#include "server/modules/ffmpeg/ffmpeg.h"

namespace mjpegd {

std::optional<Ratio> known_ratio(AVRational ratio);

/// From its display matrix.
Orientation orientation_of(const AVStream& stream);

/// Adds what a picture says of its size, its colours and its fields to what its container says.
InputOptions with_picture_tags(InputOptions tags, const AVFrame& picture);

/// Whether it is SDR whose primaries are far from sRGB's. Those of BT.601 are too near to matter.
bool has_wide_primaries(const AVFrame& picture);

/// Whether its colours are red, green and blue, or become those.
bool is_rgb(AVPixelFormat format);

}  // namespace mjpegd
