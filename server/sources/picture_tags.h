#pragma once

// FFmpeg's tags, in our terms.

#include <optional>

#include "proto/input_format.h"
#include "server/media/ffmpeg.h"

namespace mjpegd {

std::optional<Ratio> known_ratio(AVRational ratio);

/// From its display matrix.
Orientation orientation_of(const AVStream& stream);

/// Adds what a picture says of its size, its colours and its fields to what its container says.
InputOptions with_picture_tags(InputOptions tags, const AVFrame& picture);

/// Whether its colours are red, green and blue, or become those.
bool is_rgb(AVPixelFormat format);

}  // namespace mjpegd
