#pragma once

#include <cstdint>
#include <memory>
#include <random>
#include <string>
#include <string_view>
#include <vector>

#include "encoder/backend.h"

namespace mjpegd::test {

using Bytes = std::vector<std::uint8_t>;
using Random = std::mt19937;

/// From `least` to `most`, the same on every standard library.
inline int between(Random& random, int least, int most) {
  return least + static_cast<int>(random() % static_cast<unsigned>(most - least + 1));
}

FrameFormat format_of(std::string_view pixels, int width, int height);

/// A frame of zeros with a page that faults right after its last byte, or right before its first.
std::shared_ptr<Frame> guarded_frame(const FrameFormat& format, bool guard_the_end = true);

/// Sets a sample from its value scaled to 16 bits.
void set_sample(Frame& frame, int channel, int x, int y, int value);

/// Sets each sample to `level(channel, x, y)`, which is scaled to 16 bits.
template <class Level>
void paint(Frame& frame, Level level) {
  const PixelFormat& pixels = *frame.format.pixels;
  for (int c = 0; c < pixels.channel_count(); ++c) {
    const int shift_x = c == 0 ? 0 : pixels.chroma_shift_x;
    const int shift_y = c == 0 ? 0 : pixels.chroma_shift_y;
    for (int y = 0; y << shift_y < frame.format.height; ++y) {
      for (int x = 0; x << shift_x < frame.format.width; ++x)
        set_sample(frame, c, x, y, level(c, x, y));
    }
  }
}

enum class Picture : std::uint8_t {
  scene,  ///< Gradients, edges, texture and a little grain: like a photograph to an encoder.
  noise,
  extremes,  ///< Blocks that drive each coefficient to its limit, both ways.
  sparse,    ///< One faint frequency in each block, for long runs of zeros.
  flat,
  text,  ///< Strokes on pure white, and further right on pure black.
};

/// Padding is filled with noise.
std::shared_ptr<Frame> make_frame(const FrameFormat& format, Picture picture, unsigned seed = 1);

/// A frame and settings drawn from all that the encoder takes.
struct Case {
  std::shared_ptr<Frame> frame;
  Settings settings;
  std::string description;
};

Case random_case(unsigned seed, int max_width = 600, int max_height = 70);

/// The same, with filters, JPEG 2000 or both.
Case random_stepped_case(unsigned seed, int max_width = 200, int max_height = 100);

std::uint32_t hash_of(const Bytes& bytes);

/// Submits a frame and waits for it.
Result<Packet> encode(Backend& backend, std::shared_ptr<const Frame> frame,
                      const Settings& settings = {}, std::shared_ptr<jpeg::Reuse> reuse = nullptr);

/// A result's JPEG or its error's message, so that any two can be compared.
Bytes outcome(const Result<Packet>& result);

/// What the scalar kernels make of a frame on one thread.
Bytes reference_outcome(std::shared_ptr<const Frame> frame, const Settings& settings = {});

}  // namespace mjpegd::test
