#pragma once

// Pixels to samples, as jpeg::Source::sample has them. Needs `Vec` and `Gather`.

namespace mjpegd::cpu::MJPEGD_ISA {

/// Rows are made this many samples at a time, and may be read twice as far past their end.
constexpr int kLoadUnit = Blocks::kRowStride;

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

/// jpeg::Source::Mix, a term at a time.
class Mixer {
 public:
  MJPEGD_INLINE explicit Mixer(const jpeg::Source::Mix& mix)
      : weights_{Vec(mix.weights[0]), Vec(mix.weights[1]), Vec(mix.weights[2])},
        offset_(mix.offset) {}

  [[nodiscard]] MJPEGD_INLINE Vec first(Vec raw) const { return term(raw, 0); }
  [[nodiscard]] MJPEGD_INLINE Vec rest(Vec second, Vec third) const {
    return offset_ + term(second, 1) + term(third, 2);
  }
  MJPEGD_INLINE static Vec clamp(Vec sum) { return min(max(sum, Vec(0)), Vec(jpeg::kMaxSample)); }

 private:
  [[nodiscard]] MJPEGD_INLINE Vec term(Vec raw, int channel) const {
    return multiply_rounded(raw ^ Vec(0x8000), weights_[channel]);
  }

  std::array<Vec, 3> weights_;
  Vec offset_;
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
class Loader {
 public:
  MJPEGD_INLINE Loader(const jpeg::Source& source, Run run, int width, Blocks& blocks)
      : first_(source, 0, run),
        second_(source, 1, run),
        third_(source, 2, run),
        source_(source),
        blocks_(blocks),
        top_(run.row * source.mcu_height(0)),
        width_(width) {}

  MJPEGD_INLINE void load() const {
    if constexpr (FirstStep == OtherStep && FirstStep >= 3) {
      if (source_.components == 3 && source_.shift_y == 1 && top_ + 16 <= source_.picture_height)
        return load_rgb_as_420();
    }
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
    if (!blends) rest.fill(source_.mixes[0].offset);
    const std::uint8_t* blended = nullptr;
    for (int y = 0; y < kRows; ++y) {
      const std::uint8_t* second = second_.row(picture_row(y));
      if (blends && second != std::exchange(blended, second)) {
        const std::uint8_t* third = third_.row(picture_row(y));
        stretch_row(rest, width_, second_.shift_x(),
                    [&](int x) { return mixer.rest(second_(second, x), third_(third, x)); });
      }
      const std::uint8_t* row = first_.row(picture_row(y));
      store_luma_row<TwoHigh>(out(0, y), width_, [&](int x) {
        return Mixer::clamp(mixer.first(first_(row, x)) + Vec::load(&rest[x]));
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
          const Vec second = second_(cb, x);
          const Vec third = third_(cr, x);
          return std::array{Mixer::clamp(blue.rest(second, third)),
                            Mixer::clamp(red.rest(second, third))};
        });
      } else {
        store_chroma_rows(out(1, y), out(2, y), width, [&](int x) {
          return std::array{second_(cb, x) >> 6, third_(cr, x) >> 6};
        });
      }
    }
  }

  /// Each pixel is gathered once, for its luma and for the mean that gives the chroma.
  MJPEGD_INLINE void load_rgb_as_420() const {
    using Pixels = std::array<Vec, 3>;
    const std::array mixers = {Mixer(source_.mixes[0]), Mixer(source_.mixes[1]),
                               Mixer(source_.mixes[2])};
    const auto mix = [&](int component, const Pixels& rgb) {
      return Mixer::clamp(mixers[component].first(rgb[0]) + mixers[component].rest(rgb[1], rgb[2]));
    };
    for (int y = 0; y < 16; y += 2) {
      const std::array rows = {first_.row(top_ + y), first_.row(top_ + y + 1)};
      const std::array luma = {out(0, y), out(0, y + 1)};
      const auto store_luma = [&](int row, int x) {
        const Pixels rgb = {first_(rows[row], x), second_(rows[row], x), third_(rows[row], x)};
        mix(0, rgb).store_in_sixteens(&luma[row][x / 16 * Blocks::kGroupStride + x % 16],
                                      Blocks::kGroupStride);
        return rgb;
      };
      const auto both_rows = [&](int x) {
        const Pixels upper = store_luma(0, x);
        const Pixels lower = store_luma(1, x);
        return Pixels{average(upper[0], lower[0]), average(upper[1], lower[1]),
                      average(upper[2], lower[2])};
      };
      store_chroma_rows(out(1, y / 2), out(2, y / 2), shift_up(width_, 1), [&](int x) {
        const Pixels left = both_rows(2 * x);
        const Pixels right = both_rows(2 * x + Vec::kLanes);
        const Pixels mean = {average_pairs(left[0], right[0]), average_pairs(left[1], right[1]),
                             average_pairs(left[2], right[2])};
        return std::array{mix(1, mean), mix(2, mean)};
      });
    }
  }

  /// The general way, which also gives chroma a share of the first channel, as RGB needs.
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
        const Vec first = Vec::load(&rows[0][x]);
        const Vec second = Vec::load(&rows[1][x]);
        const Vec third = Vec::load(&rows[2][x]);
        return std::array{Mixer::clamp(blue.first(first) + blue.rest(second, third)),
                          Mixer::clamp(red.first(first) + red.rest(second, third))};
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

template <int FirstStep, int OtherStep>
MJPEGD_FLATTEN void load_with_steps(const jpeg::Source& shared, Run run, int width,
                                    Blocks& blocks) {
  const jpeg::Source source = shared;  // A vector store could alias the original, forcing reloads.
  Loader<FirstStep, OtherStep>(source, run, width, blocks).load();
}

/// Reading past a row's end is harmless, except in the last rows of the frame.
inline bool reads_past_the_frame(const jpeg::Source& source, Run run, int width) {
  const int bottom = std::min((run.row + 1) * source.mcu_height(0), source.picture_height) - 1;
  for (int c = 0; c < 3; ++c) {
    const int shift_x = c == 0 ? 0 : source.channel_shift_x;
    const int shift_y = c == 0 ? 0 : source.channel_shift_y;
    const jpeg::Source::Channel& channel = source.channels[c];
    const std::uint8_t* start =
        channel.at((run.column * source.mcu_width(0)) >> shift_x, bottom >> shift_y);
    const int bytes = round_up(shift_up(width, shift_x), 2 * kLoadUnit) * channel.step;
    if (source.end - start < bytes) return true;
  }
  return false;
}

/// Repeats each row's last sample to the end of its MCU. That sample is made again, since halving
/// an odd width took in a pixel from outside.
inline void pad_right_edge(const jpeg::Source& source, Run run, Blocks& blocks) {
  for (int c = 0; c < source.components; ++c) {
    const int last = source.width(c) - 1;
    const int left = run.column * source.mcu_width(c);
    for (int y = 0; y < source.mcu_height(c); ++y) {
      const auto edge =
          static_cast<std::int16_t>(source.sample(c, last, run.row * source.mcu_height(c) + y));
      std::fill_n(&blocks.wide[Blocks::sample_offset(source, c, last - left, y)],
                  run.mcus * source.mcu_width(c) - (last - left), edge);
    }
  }
}

inline void load(const jpeg::Source& source, Run run, Blocks& blocks) {
  const int whole = run.mcus * source.mcu_width(0);
  const int width = std::min(whole, source.picture_width - run.column * source.mcu_width(0));
  if (reads_past_the_frame(source, run, width)) {
    scalar_kernels().load(source, run, blocks);
    return;
  }
  switch (10 * source.channels[0].step + source.channels[1].step) {
    case 11:
      load_with_steps<1, 1>(source, run, width, blocks);
      break;  // Planar
    case 12:
      load_with_steps<1, 2>(source, run, width, blocks);
      break;  // NV12
    case 22:
      load_with_steps<2, 2>(source, run, width, blocks);
      break;  // Deep planar
    case 24:
      load_with_steps<2, 4>(source, run, width, blocks);
      break;  // YUYV, P010
    case 33:
      load_with_steps<3, 3>(source, run, width, blocks);
      break;  // RGB
    default:
      load_with_steps<4, 4>(source, run, width, blocks);
      break;  // RGBA
  }
  if (width < whole) pad_right_edge(source, run, blocks);
}

}  // namespace mjpegd::cpu::MJPEGD_ISA
