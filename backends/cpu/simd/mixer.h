#pragma once

// Needs `Vec`.

namespace mjpegd::cpu::MJPEGD_ISA {

/// Takes samples of 16 bits to the signed ones that a Mixer weighs.
MJPEGD_INLINE Vec centred(Vec samples) { return samples ^ Vec(0x8000); }

/// jpeg::Source::Mix. The sum is raised until white is the greatest 16-bit number, and lowered
/// again, so that the two saturations do the clamping.
class Mixer {
 public:
  MJPEGD_INLINE explicit Mixer(const jpeg::Source::Mix& mix)
      : weights_{Vec(mix.weights[0]), Vec(mix.weights[1]), Vec(mix.weights[2])},
        offset_(raised_offset(mix)) {}

  MJPEGD_INLINE Vec operator()(Vec first, Vec second, Vec third) const {
    return clamped(term(first, 0) + term(second, 1) + term(third, 2), offset_);
  }
  /// For a mix in which the first channel has no weight.
  MJPEGD_INLINE Vec operator()(Vec second, Vec third) const {
    return clamped(term(second, 1) + term(third, 2), offset_);
  }

  /// All but the first channel's term, for `with_rest`. No mix reaches white without that term.
  [[nodiscard]] MJPEGD_INLINE Vec rest(Vec second, Vec third) const {
    return offset_ + term(second, 1) + term(third, 2);
  }
  [[nodiscard]] MJPEGD_INLINE Vec with_rest(Vec first, Vec rest) const {
    return clamped(term(first, 0), rest);
  }
  /// What `rest` gives if those channels have no weight.
  static std::int16_t raised_offset(const jpeg::Source::Mix& mix) {
    return static_cast<std::int16_t>(mix.offset + kRise);
  }

 private:
  static constexpr int kRise = 0x7FFF - jpeg::kMaxSample;

  MJPEGD_INLINE static Vec clamped(Vec terms, Vec raised) {
    return subtract_saturated(add_saturated(terms, raised), Vec(kRise));
  }
  [[nodiscard]] MJPEGD_INLINE Vec term(Vec samples, int channel) const {
    return multiply_rounded(samples, weights_[channel]);
  }

  std::array<Vec, 3> weights_;
  Vec offset_;
};

}  // namespace mjpegd::cpu::MJPEGD_ISA
