#pragma once

// Needs `Vec`. NEON has a Divider of its own.

namespace mjpegd::cpu::MJPEGD_ISA {

/// Divides row `u` of transformed blocks by a quantizer's steps.
class Divider {
 public:
  MJPEGD_INLINE explicit Divider(const jpeg::Quantizer& quantizer) : quantizer_(quantizer) {}

  MJPEGD_INLINE Vec operator()(Vec row, std::size_t u) const {
    return multiply_rounded(multiply_high(row, Vec::broadcast(&quantizer_.mantissa[8 * u])),
                            Vec::broadcast(&quantizer_.power_of_two[8 * u]));
  }

 private:
  const jpeg::Quantizer& quantizer_;
};

}  // namespace mjpegd::cpu::MJPEGD_ISA
