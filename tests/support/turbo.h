#pragma once

#include <array>
#include <memory>
#include <optional>
#include <span>

#include "tests/support/frames.h"

namespace mjpegd::test {

/// libjpeg-turbo with its accurate DCT: the judge of our output, and the peer for speed.
class Turbo {
 public:
  struct Decoded {
    int width = 0;
    int height = 0;
    std::array<Bytes, 3> planes;  ///< Tight; the last two are empty for grey.
  };

  Turbo();

  /// Nothing if the decoder so much as warns.
  std::optional<Decoded> decode(std::span<const std::uint8_t> jpeg);
  std::optional<Bytes> decode_rgb(std::span<const std::uint8_t> jpeg);

  /// Takes 8-bit planar frames. The result lasts until the next call.
  std::span<const std::uint8_t> encode(const Frame& frame, int quality);

 private:
  using Handle = std::unique_ptr<void, int (*)(void*)>;

  Handle encoder_;
  Handle decoder_;
  Bytes jpeg_;
};

/// Over all components, against the frame as JFIF has it.
double psnr(const Turbo::Decoded& decoded, const Frame& frame,
            Sampling sampling = Sampling::source);

}  // namespace mjpegd::test
