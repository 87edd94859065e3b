#pragma once

#include <cstddef>
#include <optional>
#include <string>
#include <string_view>

#include "encoder/base/frame_format.h"

namespace mjpegd {

/// How many unused frames a producer keeps for reuse.
inline constexpr std::size_t kIdleFrames = 32;

/// What a user or a header says of raw frames. What is not set was not said.
struct InputOptions {
  std::optional<Size> size;
  const PixelFormat* pixels = nullptr;
  bool named_full_range = false;  ///< The format was named as FFmpeg's yuvj420p is.
  int stride = 0;
  int plane_height = 0;
  std::optional<Ratio> rate;
  std::optional<Ratio> pixel_aspect;
  std::optional<Range> range;
  std::optional<Matrix> matrix;
  int bands = 0;
  bool jpeg = false;  ///< The format was named as mjpeg.

  // Only users say these.
  std::optional<bool> follow_orientation;
  std::optional<bool> tone_map;
  bool markers = false;   ///< Each raw frame or JPEG follows a FRAME line, as in Y4M.
  bool swap_rgb = false;  ///< A camera's driver gives rgb24 and bgr24 under each other's name.
  bool lossless = false;  ///< They want every sample as it is.

  // Only inputs say these.
  Orientation orientation;
  Interlacing interlacing = Interlacing::none;
  TransferCurve transfer = TransferCurve::sdr;
  ColourProfile profile;
  bool rate_guessed = false;

  /// Frames come as they are made, so a rate that nobody states is only a guess.
  bool live = false;

  bool operator==(const InputOptions&) const = default;
};

/// What nobody said, though the colours depend on it.
struct Guesses {
  bool range = false;
  bool matrix = false;

  bool operator==(const Guesses&) const = default;
};

struct InputFormat {
  FrameFormat format;
  FrameLayout layout;
  Guesses guessed;
};

/// Decides all that is open. The input's own `tags` are trusted for size and pixel format, and the
/// `user` for the rest.
Result<InputFormat> resolve_input(const InputOptions& user, const InputOptions& tags = {});

/// What the frames become when they are decoded or unpacked.
FrameFormat unpacked_format(const FrameFormat& format);
/// The same with a plane for each channel.
FrameFormat planar_format(const FrameFormat& format);
/// What they become when they are turned upright too. All output keys apply to this.
FrameFormat upright_format(const FrameFormat& format);

/// The options that resolve to `format`.
InputOptions spell_out(const FrameFormat& format);

/// Nothing unless `text` is WIDTHxHEIGHT, with sides that the encoder takes.
std::optional<Size> parse_size(std::string_view text);
std::string show_size(Size size);

/// Nothing unless `text` is two positive integers around `separator`.
std::optional<Ratio> parse_ratio(std::string_view text, char separator);

}  // namespace mjpegd
