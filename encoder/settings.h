#pragma once

#include <cstdint>
#include <optional>

#include "encoder/base/frame_format.h"
#include "encoder/jpeg/quantization_tables.h"

namespace mjpegd {

enum class Codec : std::uint8_t { jpeg, j2k };
enum class Coding : std::uint8_t { standard, compact };
enum class Sampling : std::uint8_t { source, yuv420, yuv422, yuv444, gray };

/// Replaces `source` with the sampling that suits the pixels. 4:1:1 becomes 4:2:2, which every
/// decoder reads.
constexpr Sampling resolve_sampling(Sampling sampling, const PixelFormat& pixels) {
  if (sampling != Sampling::source) return sampling;
  if (pixels.family == PixelFormat::Family::gray) return Sampling::gray;
  if (pixels.family == PixelFormat::Family::rgb || pixels.chroma_shift_y > 0)
    return Sampling::yuv420;
  return pixels.chroma_shift_x > 0 ? Sampling::yuv422 : Sampling::yuv444;
}

/// Larger intervals could put the bytes of an end-of-image marker in the header.
inline constexpr int kMaxRestart = 0xFEFF;
/// The MCUs between the restart markers of a patchable JPEG. They add about 3% to its bytes.
inline constexpr int kPatchInterval = 4;
inline constexpr std::int64_t kMaxBitrate = 1'000'000'000'000;

enum class Denoiser : std::uint8_t { bilateral, wavelet, temporal };

/// What is done to a stream's pictures before all else.
struct Filters {
  static constexpr double kAuto = -1;
  static constexpr double kMaxNoise = 50;

  double denoise = 0;  ///< The noise's deviation in 8-bit levels, or kAuto; 0 for off.
  Denoiser denoiser = Denoiser::bilateral;
  bool stabilize = false;  ///< Undoes Frame::shake.

  [[nodiscard]] bool any() const { return denoise != 0 || stabilize; }
  [[nodiscard]] bool denoises_over_time() const {
    return denoise != 0 && denoiser == Denoiser::temporal;
  }
  bool operator==(const Filters&) const = default;
};

/// How to encode. A frame's bytes depend on these and on that frame alone.
struct Settings {
  int quality = 80;  ///< 1 to 100, on libjpeg's scale. With `bitrate`, only the first guess.
  Coding coding = Coding::standard;
  Sampling sampling = Sampling::source;
  int restart = 0;             ///< MCUs between restart markers, to kMaxRestart; 0 for none.
  std::int64_t bitrate = 0;    ///< Bits a second at the frame's rate, to kMaxBitrate; 0 for off.
  std::int64_t max_bytes = 0;  ///< A ceiling on each frame; 0 for off.
  Filters filters;
  Codec codec = Codec::jpeg;
  bool lossless = false;
  bool klt = false;  ///< Decorrelates the bands.
  /// A JPEG keeps its pixels, but is coded so that a small change alters few bytes. It gets the
  /// standard Huffman tables, and kPatchInterval unless `restart` is given.
  bool patchable = false;
  /// These replace the tables of `quality`, unless rate control needs another quality.
  std::optional<jpeg::QuantizationTables> tables;

  bool operator==(const Settings&) const = default;
};

/// Refuses settings that contradict each other. The second also checks them against a format.
Result<> check_settings(const Settings& settings);
Result<> check_settings(const Settings& settings, const FrameFormat& format);

/// The most bytes that a frame may take, if there is a limit. Every frame gets the same share of
/// the bitrate, times `leeway`, so even a second with a scene cut keeps to the bitrate.
std::optional<std::int64_t> most_bytes(const Settings& settings, Ratio rate, double leeway = 1);

/// The error for a frame that is over max_bytes even at its smallest, which is `bytes`.
Error too_large(std::size_t bytes, const Settings& settings);

}  // namespace mjpegd
