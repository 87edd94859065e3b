#pragma once

// Loads any format but packed RGB, a channel at a time. Needs `Vec` and `Gather`.

#include "backends/cpu/simd/mixer.h"

namespace mjpegd::cpu::MJPEGD_ISA {

/// Rows are made this many samples at a time. To halve them, twice as many are read.
constexpr int kLoadUnit = Blocks::kRowStride;
static_assert(2 * kLoadUnit == RunCopy::kReadUnit);

using RowBuffer = std::array<std::int16_t, Run::kMaxWidth>;

/// The part of a channel that a run covers.
template <int Step, bool LowBits>
class ChannelReader {
 public:
  MJPEGD_INLINE ChannelReader(const jpeg::Source& source, int index, Run run)
      : gather_(source.channels[index].offset, source.deep),
        shift_x_(index == 0 ? 0 : source.channel_shift_x),
        shift_y_(index == 0 ? 0 : source.channel_shift_y),
        spare_bits_(source.spare_bits),
        top_(source.channels[index].at((run.column * source.mcu_width(0)) >> shift_x_, 0)),
        stride_(source.channels[index].stride) {}

  [[nodiscard]] int shift_x() const { return shift_x_; }

  /// The channel's row that covers row `y` of the picture.
  [[nodiscard]] MJPEGD_INLINE const std::uint8_t* row(int y) const {
    return top_ + (y >> shift_y_) * stride_;
  }

  /// Samples scaled to 16 bits.
  MJPEGD_INLINE Vec operator()(const std::uint8_t* row, int x) const {
    const Vec samples = gather_(row + static_cast<std::ptrdiff_t>(x) * Step);
    return LowBits ? samples << spare_bits_ : samples;
  }

 private:
  Gather<Step> gather_;
  int shift_x_;
  int shift_y_;
  int spare_bits_;
  const std::uint8_t* top_;
  std::size_t stride_;
};

/// Stores `samples(x)` along a row of luma. Luma that is two blocks high changes group after every
/// 16 samples.
template <bool TwoHigh, class Samples>
MJPEGD_INLINE void store_luma_row(std::int16_t* row, int width, Samples samples) {
  constexpr int kGap = Blocks::kGroupStride;
  for (int x = 0; x < width; x += kLoadUnit, row += TwoHigh ? 2 * kGap : kGap) {
    MJPEGD_UNROLL
    for (int i = 0; i < kLoadUnit; i += Vec::kLanes) {
      if (TwoHigh) {
        samples(x + i).store_in_sixteens(&row[i / 16 * kGap + i % 16], kGap);
      } else {
        samples(x + i).store(row + i);
      }
    }
  }
}

/// Stores `samples(x)` along a row of each chroma component, which are made from the same pixels.
template <class Samples>
MJPEGD_INLINE void store_chroma_rows(std::int16_t* cb, std::int16_t* cr, int width,
                                     Samples samples) {
  for (int x = 0, group = 0; x < width; x += kLoadUnit, group += Blocks::kGroupStride) {
    MJPEGD_UNROLL
    for (int i = 0; i < kLoadUnit; i += Vec::kLanes) {
      const std::array<Vec, 2> both = samples(x + i);
      both[0].store(cb + group + i);
      both[1].store(cr + group + i);
    }
  }
}

/// Fills `width` places with `samples(x)`, each repeated 1 << `shift` times.
template <class Samples>
MJPEGD_INLINE void stretch_row(RowBuffer& row, int width, int shift, Samples samples) {
  constexpr int kLanes = Vec::kLanes;
  const int end = round_up(width, kLoadUnit);
  if (shift == 0) {
    for (int x = 0; x < end; x += kLanes) samples(x).store(&row[x]);
  } else if (shift == 1) {
    for (int x = 0; 2 * x < end; x += kLanes) samples(x).store_doubled(&row[2 * x]);
  } else {
    for (int x = 0; x < end; x += 4 * kLanes) {
      samples(x / 4).store_doubled(&row[x + 2 * kLanes]);
      Vec::load(&row[x + 2 * kLanes]).store_doubled(&row[x]);
      Vec::load(&row[x + 3 * kLanes]).store_doubled(&row[x + 2 * kLanes]);
    }
  }
}

template <int FirstStep, int OtherStep>
class ChannelLoader {
 public:
  MJPEGD_INLINE ChannelLoader(const jpeg::Source& source, Run run, int width, Blocks& blocks)
      : first_(source, 0, run),
        second_(source, 1, run),
        third_(source, 2, run),
        source_(source),
        blocks_(blocks),
        top_(run.row * source.mcu_height(0)),
        width_(width) {}

  MJPEGD_INLINE void load() const {
    if (source_.shift_y == 1) {
      load_luma<true>();
    } else {
      load_luma<false>();
    }
    if (source_.components == 1) return;
    const bool same_grid =
        source_.shift_x == source_.channel_shift_x && source_.shift_y == source_.channel_shift_y;
    if (same_grid && source_.mixes[1].weights[0] == 0) {
      load_chroma();
    } else {
      load_resampled_chroma();
    }
  }

 private:
  static constexpr bool kLowBits = FirstStep == 2 && OtherStep == 2;

  /// Row `y` of the run as a row of the picture. Past the bottom, the last one repeats.
  [[nodiscard]] MJPEGD_INLINE int picture_row(int y) const {
    return std::min(top_ + y, source_.picture_height - 1);
  }
  [[nodiscard]] MJPEGD_INLINE std::int16_t* out(int component, int y) const {
    return &blocks_.wide[Blocks::sample_offset(source_, component, 0, y)];
  }

  template <bool TwoHigh>
  MJPEGD_INLINE void load_luma() const {
    constexpr int kRows = TwoHigh ? 16 : 8;
    if (!source_.converting) {
      for (int y = 0; y < kRows; ++y) {
        const std::uint8_t* row = first_.row(picture_row(y));
        store_luma_row<TwoHigh>(out(0, y), width_, [&](int x) { return first_(row, x) >> 6; });
      }
      return;
    }
    const Mixer mixer(source_.mixes[0]);
    const bool blends = source_.mixes[0].weights[1] != 0 || source_.mixes[0].weights[2] != 0;
    alignas(64) RowBuffer rest;  // What the other channels add: rows that share them share this.
    if (!blends) rest.fill(Mixer::raised_offset(source_.mixes[0]));
    const std::uint8_t* blended = nullptr;
    for (int y = 0; y < kRows; ++y) {
      const std::uint8_t* second = second_.row(picture_row(y));
      if (blends && second != std::exchange(blended, second)) {
        const std::uint8_t* third = third_.row(picture_row(y));
        stretch_row(rest, width_, second_.shift_x(), [&](int x) {
          return mixer.rest(centred(second_(second, x)), centred(third_(third, x)));
        });
      }
      const std::uint8_t* row = first_.row(picture_row(y));
      store_luma_row<TwoHigh>(out(0, y), width_, [&](int x) {
        return mixer.with_rest(centred(first_(row, x)), Vec::load(&rest[x]));
      });
    }
  }

  MJPEGD_INLINE void load_chroma() const {
    const int width = shift_up(width_, source_.shift_x);
    const bool converting = source_.converting;
    const Mixer blue(source_.mixes[1]);
    const Mixer red(source_.mixes[2]);
    for (int y = 0; y < 8; ++y) {
      const std::uint8_t* cb = second_.row(picture_row(y << source_.shift_y));
      const std::uint8_t* cr = third_.row(picture_row(y << source_.shift_y));
      if (converting) {
        store_chroma_rows(out(1, y), out(2, y), width, [&](int x) {
          const Vec second = centred(second_(cb, x));
          const Vec third = centred(third_(cr, x));
          return std::array{blue(second, third), red(second, third)};
        });
      } else {
        store_chroma_rows(out(1, y), out(2, y), width, [&](int x) {
          return std::array{second_(cb, x) >> 6, third_(cr, x) >> 6};
        });
      }
    }
  }

  /// The general way, which also gives chroma a share of the first channel, as planar RGB needs.
  MJPEGD_INLINE void load_resampled_chroma() const {
    const int width = shift_up(width_, source_.shift_x);
    const bool weighs_first = source_.mixes[1].weights[0] != 0;
    const Mixer blue(source_.mixes[1]);
    const Mixer red(source_.mixes[2]);
    alignas(64) std::array<RowBuffer, 3> rows;
    if (!weighs_first) rows[0].fill(0);
    for (int y = 0; y < 8; ++y) {
      const int upper = picture_row(y << source_.shift_y) & -(1 << source_.shift_y);
      const int lower = std::min(upper + source_.shift_y, source_.picture_height - 1);
      if (weighs_first) resample(first_, upper, lower, width, rows[0]);
      resample(second_, upper, lower, width, rows[1]);
      resample(third_, upper, lower, width, rows[2]);
      store_chroma_rows(out(1, y), out(2, y), width, [&](int x) {
        const Vec first = centred(Vec::load(&rows[0][x]));
        const Vec second = centred(Vec::load(&rows[1][x]));
        const Vec third = centred(Vec::load(&rows[2][x]));
        return std::array{blue(first, second, third), red(first, second, third)};
      });
    }
  }

  template <class Reader>
  MJPEGD_INLINE void resample(const Reader& reader, int upper_y, int lower_y, int width,
                              RowBuffer& row) const {
    const std::uint8_t* upper = reader.row(upper_y);
    const std::uint8_t* lower = reader.row(lower_y);
    const auto both = [&](int x) { return average(reader(upper, x), reader(lower, x)); };
    if (reader.shift_x() >= source_.shift_x) {
      stretch_row(row, width, reader.shift_x() - source_.shift_x, both);
    } else {
      stretch_row(row, width, 0,
                  [&](int x) { return average_pairs(both(2 * x), both(2 * x + Vec::kLanes)); });
    }
  }

  ChannelReader<FirstStep, kLowBits> first_;
  ChannelReader<OtherStep, kLowBits> second_;
  ChannelReader<OtherStep, kLowBits> third_;
  const jpeg::Source& source_;
  Blocks& blocks_;
  int top_;
  int width_;  ///< Pixels of the run that are inside the picture.
};

}  // namespace mjpegd::cpu::MJPEGD_ISA
