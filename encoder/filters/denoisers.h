#pragma once

#include <span>
#include <string_view>

#include "encoder/settings.h"
#include "encoder/steps/step.h"

namespace mjpegd::filters {

/// One channel of a frame, and the place for its filtered samples.
struct ChannelPair {
  const Frame& input;
  const std::uint8_t* input_bytes;  ///< The back end's address, as is the output's.
  const Frame& output;
  std::uint8_t* output_bytes;
  int channel = 0;
  Point shift;  ///< In this channel's samples.

  /// The two planes, as steps that compute in the type T read and write them.
  template <class T>
  [[nodiscard]] std::pair<Plane<T>, Plane<T>> planes() const {
    Plane<T> from = channel_plane<T>(input, channel, input_bytes);
    from.shift = shift;
    return {from, channel_plane<T>(output, channel, output_bytes)};
  }
};

/// A row of the table of denoisers.
struct DenoiserInfo {
  Denoiser denoiser;
  std::string_view name;  ///< The value of the key `denoiser`.
  /// Adds the steps that remove noise of this deviation, in 8-bit levels.
  void (*add_steps)(Stages& stages, const ChannelPair& channel, double noise, Arena& workspace);
};

std::span<const DenoiserInfo> denoiser_table();
const DenoiserInfo& denoiser_info(Denoiser denoiser);

/// The stages of a wavelet transform of `from`, and then of its inverse into `to`.
void add_shrinkage(Stages& stages, const Plane<float>& from, const Plane<float>& to, double noise,
                   Arena& workspace);

}  // namespace mjpegd::filters
