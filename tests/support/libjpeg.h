#pragma once

// libjpeg as the writer of JPEGs of every baseline kind, and as the judge of their decoding.

#include <optional>
#include <string>
#include <vector>

#include "encoder/jpeg/decoder.h"
#include "tests/support/frames.h"

namespace mjpegd::test {

struct JpegKind {
  Size size;
  Size luma_blocks = {2, 2};  ///< In an MCU. It is empty for grey.
  Size chroma_blocks = {1, 1};
  int quality = 85;
  int restart = 0;
  bool fitted_tables = false;
  Picture picture = Picture::scene;
  bool progressive = false;

  static JpegKind random(Random& random, Size most);
  [[nodiscard]] std::string description() const;
};

std::string libjpeg_encode(const JpegKind& kind, unsigned seed = 1);

/// The coefficients of the blocks that lie in the picture, by component and then row after row.
using Coefficients = std::vector<std::vector<std::int16_t>>;

/// These give nothing if libjpeg fails or warns. `lenient` allows it to warn of stray bytes.
std::optional<Coefficients> libjpeg_coefficients(std::string_view jpeg, bool lenient = false);
std::optional<Bytes> libjpeg_pixels(std::string_view jpeg, bool grey, int shrink = 1);

/// What our reader makes of the same.
Result<Coefficients> read_coefficients(const jpeg::DecodeKernels& kernels,
                                       const jpeg::BaselineJpeg& jpeg);

}  // namespace mjpegd::test
