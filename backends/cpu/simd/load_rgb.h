#pragma once

// Loads packed RGB. Each pixel is read once, for its luma and for its share of the chroma. Needs
// `Vec` and the set's channels.h.

#include "backends/cpu/simd/mixer.h"

namespace mjpegd::cpu::MJPEGD_ISA {

template <int Step>
class RgbLoader {
 public:
  MJPEGD_INLINE RgbLoader(const jpeg::Source& source, Run run, int width, Blocks& blocks)
      : split_(std::min(source.channels[0].offset, source.channels[2].offset)),
        mixers_{mixer(source, 0), mixer(source, 1), mixer(source, 2)},
        top_(source.channels[0].at(run.column * source.mcu_width(0),
                                   run.row * source.mcu_height(0))),
        ahead_(share_of_next_row(source, run, 0).data()),
        stride_(source.channels[0].stride),
        wide_(blocks.wide.data()),
        geometry_(source),
        rows_(
            std::min(source.mcu_height(0), source.picture_height - run.row * source.mcu_height(0))),
        width_(width) {
    if (ahead_ == nullptr) ahead_ = top_;
  }

  MJPEGD_INLINE void load() {
    if (geometry_.components == 1) {
      load_gray();
    } else if (geometry_.shift_x == 0) {
      load_444();
    } else if (geometry_.shift_y == 0) {
      load_422();
    } else {
      load_420();
    }
    if (rows_ < geometry_.mcu_height(0)) repeat_last_rows();
  }

 private:
  static constexpr int kPixels = 2 * Vec::kLanes;  ///< They are read together.
  using Channels = std::array<Vec, 3>;

  /// The splitter gives the channels in the order of memory, so BGR has its weights swapped.
  MJPEGD_INLINE static Mixer mixer(const jpeg::Source& source, int component) {
    jpeg::Source::Mix mix = source.mixes[component];
    if (source.channels[0].offset > source.channels[2].offset)
      std::swap(mix.weights[0], mix.weights[2]);
    return Mixer(mix);
  }

  [[nodiscard]] MJPEGD_INLINE std::int16_t* out(int component, int y) const {
    return wide_ + Blocks::sample_offset(geometry_, component, 0, y);
  }
  /// How far along a row of blocks its sample `x` is.
  template <bool TwoHigh>
  MJPEGD_INLINE static std::size_t along(std::size_t x) {
    constexpr std::size_t kInGroup = TwoHigh ? 16 : Blocks::kRowStride;
    return x / kInGroup * Blocks::kGroupStride + x % kInGroup;
  }

  /// The channels as signed bytes.
  [[nodiscard]] MJPEGD_INLINE Channels read(int x, int y) {
    MJPEGD_UNROLL
    for (int i = 0; i < kRgbLoaderFetches * kPixels; i += 64) __builtin_prefetch(ahead_ + i, 0, 2);
    ahead_ += std::ptrdiff_t{kRgbLoaderFetches} * kPixels;
    const std::uint8_t* from = top_ + y * stride_ + std::ptrdiff_t{x} * Step;
    Channels bytes = split_(from);
    MJPEGD_UNROLL
    for (Vec& channel : bytes) channel = channel ^ Vec(0x8080);
    return bytes;
  }

  template <bool TwoHigh = false>
  MJPEGD_INLINE void store_each_pixel(int component, const Channels& bytes, std::int16_t* row,
                                      int x) const {
    const std::array wide = {widen(bytes[0]), widen(bytes[1]), widen(bytes[2])};
    const Mixer& mix = mixers_[component];
    const std::array<Vec, 2> samples =
        in_order(mix(wide[0][0], wide[1][0], wide[2][0]), mix(wide[0][1], wide[1][1], wide[2][1]));
    MJPEGD_UNROLL
    for (std::size_t i = 0; i < 2; ++i) {
      std::int16_t* to = row + along<TwoHigh>(x) + along<TwoHigh>(i * Vec::kLanes);
      TwoHigh ? samples[i].store_in_sixteens(to, Blocks::kGroupStride) : samples[i].store(to);
    }
  }

  /// Half the mean of each two pixels, as a Mixer takes it.
  MJPEGD_INLINE static Channels half_means(const Channels& bytes) {
    return {sum_pairs(bytes[0]), sum_pairs(bytes[1]), sum_pairs(bytes[2])};
  }

  MJPEGD_INLINE void store_chroma(const Channels& upper, const Channels& lower, std::int16_t* cb,
                                  int x) const {
    const Channels mean = {upper[0] + lower[0], upper[1] + lower[1], upper[2] + lower[2]};
    constexpr int kToCr = Blocks::offset(Blocks::kFirstSlot[2] - Blocks::kFirstSlot[1], 0);
    std::int16_t* to = cb + along<false>(static_cast<std::size_t>(x) / 2);
    mixers_[1](mean[0], mean[1], mean[2]).store(to);
    mixers_[2](mean[0], mean[1], mean[2]).store(to + kToCr);
  }

  MJPEGD_INLINE void load_gray() {
    for (int y = 0; y < rows_; ++y) {
      std::int16_t* luma = out(0, y);
      for (int x = 0; x < width_; x += kPixels) store_each_pixel(0, read(x, y), luma, x);
    }
  }

  MJPEGD_INLINE void load_444() {
    for (int y = 0; y < rows_; ++y) {
      const std::array rows = {out(0, y), out(1, y), out(2, y)};
      for (int x = 0; x < width_; x += kPixels) {
        const Channels bytes = read(x, y);
        MJPEGD_UNROLL
        for (int c = 0; c < 3; ++c) store_each_pixel(c, bytes, rows[c], x);
      }
    }
  }

  MJPEGD_INLINE void load_422() {
    for (int y = 0; y < rows_; ++y) {
      const std::array rows = {out(0, y), out(1, y)};
      for (int x = 0; x < width_; x += kPixels) {
        const Channels bytes = read(x, y);
        store_chroma(half_means(bytes), half_means(bytes), rows[1], x);
        store_each_pixel(0, bytes, rows[0], x);
      }
    }
  }

  MJPEGD_INLINE void load_420() {
    for (int y = 0; y < rows_; y += 2) {
      const int next = std::min(y + 1, rows_ - 1);
      const std::array rows = {out(0, y), out(0, y + 1), out(1, y / 2)};
      for (int x = 0; x < width_; x += kPixels) {
        const Channels upper = read(x, y);
        const Channels upper_half = half_means(upper);
        store_each_pixel<true>(0, upper, rows[0], x);
        const Channels lower = read(x, next);
        store_chroma(upper_half, half_means(lower), rows[2], x);
        store_each_pixel<true>(0, lower, rows[1], x);
      }
    }
  }

  /// Fills the rows of the MCUs that are below the picture.
  MJPEGD_INLINE void repeat_last_rows() const {
    for (int c = 0; c < geometry_.components; ++c) {
      const int last = shift_up(rows_, c == 0 ? 0 : geometry_.shift_y) - 1;
      const int width = shift_up(width_, c == 0 ? 0 : geometry_.shift_x);
      for (int x = 0; x < width; x += 16) {
        const std::int16_t* from = wide_ + Blocks::sample_offset(geometry_, c, x, last);
        for (int y = last + 1; y < geometry_.mcu_height(c); ++y)
          std::memcpy(wide_ + Blocks::sample_offset(geometry_, c, x, y), from, 16 * sizeof *from);
      }
    }
  }

  ChannelSplitter<Step> split_;
  std::array<Mixer, 3> mixers_;
  const std::uint8_t* top_;
  const std::uint8_t* ahead_;  ///< What to fetch into cache next.
  std::size_t stride_;
  std::int16_t* wide_;
  const jpeg::Geometry& geometry_;
  int rows_;   ///< Of the run, inside the picture.
  int width_;  ///< The same for its columns.
};

}  // namespace mjpegd::cpu::MJPEGD_ISA
