#pragma once

// Resampling, as scalar/resample.cpp has it. Needs `Vec`, `Gather` and `transpose`.
//
// Filtering along a row would need a gather for each tap. So the rows are transposed, until a
// vector holds one column of Vec::kLanes rows, and then both axes are sums of whole vectors. That
// also sorts interleaved channels out, and turns the picture, for nothing.

#include "backends/cpu/simd/transpose.h"

namespace mjpegd::cpu::MJPEGD_ISA {

/// Transposes each lane's 16x16 bytes, in four rounds of perfect shuffles.
MJPEGD_INLINE void transpose_bytes(std::array<Vec, 16>& rows) {
  MJPEGD_UNROLL
  for (int round = 0; round < 4; ++round) {
    const std::array<Vec, 16> in = rows;
    MJPEGD_UNROLL
    for (std::size_t i = 0; i < 8; ++i) {
      rows[2 * i] = zip_low_bytes(in[i], in[i + 8]);
      rows[2 * i + 1] = zip_high_bytes(in[i], in[i + 8]);
    }
  }
}

/// `OneTap` is for a picture that is only turned.
template <bool Deep, bool OneTap>
class Resampler {
 public:
  /// The samples of a row that are filtered at once. A narrower plane is left to the reference.
  static constexpr int kSpan = 4 * Vec::kLanes;

  MJPEGD_INLINE explicit Resampler(const Resampling& job) : job_(job), gather_(0, Deep) {}

  /// Makes Vec::kLanes rows, from one window of the source's columns after another.
  MJPEGD_INLINE void run(int top) {
    top_ = top;
    std::array<int, 3> groups_done{};
    for (left_ = 0; left_ < job_.samples;) {
      left_ = std::min(left_, job_.samples - kSpan);
      width_ = std::min(kWindow, job_.samples - left_);
      fill_columns();
      int next = job_.samples;
      for (std::size_t c = 0; c < job_.channels.size(); ++c)
        next = std::min(next, make_groups(job_.channels[c], groups_done[c]));
      left_ = next;
    }
  }

 private:
  static constexpr std::ptrdiff_t kBytes = Deep ? 2 : 1;
  static constexpr int kGroup = Taps::kGroup;
  static constexpr int kWindow = 1024;
  static_assert(kWindow >= 4 * Taps::kMostShrink * (kGroup + 2), "a group's taps fit a window");

  [[nodiscard]] MJPEGD_INLINE Vec source(const std::uint8_t* row, int x) const {
    return Deep ? (Vec::load(row + std::ptrdiff_t{2} * x) << job_.spare_bits) >> 2
                : gather_(row + x) >> 2;
  }

  /// A lone tap has the whole weight, which changes no sample.
  MJPEGD_INLINE static Vec weighted(Vec samples, Vec weight) {
    return OneTap ? samples : multiply_rounded(samples, weight);
  }

  MJPEGD_INLINE void filter_down(int y, std::int16_t* out) const {
    const int count = OneTap ? 1 : job_.down.count;
    const std::size_t stride = job_.stride;
    const std::int16_t* weights = job_.down.weights_of(y);
    const std::uint8_t* first = job_.plane + job_.down.first[y] * stride + kBytes * left_;
    // The same window of the next run is fetched meanwhile.
    const int later = job_.down.first[std::min(y + Vec::kLanes, job_.down.samples - 1)];
    const std::uint8_t* ahead = job_.plane + later * stride + kBytes * left_;
    for (int from = 0, width = width_; from < width; from += kSpan) {
      const int x = std::min(from, width - kSpan);
      std::array<Vec, 4> sums = {Vec(0), Vec(0), Vec(0), Vec(0)};
      for (int tap = 0; tap < count; ++tap) {
        const Vec weight(weights[tap]);
        MJPEGD_UNROLL
        for (int i = 0; i < kBytes * kSpan; i += 64)
          __builtin_prefetch(ahead + tap * stride + kBytes * x + i, 0, 2);
        MJPEGD_UNROLL
        for (int i = 0; i < 4; ++i)
          sums[i] = sums[i] + weighted(source(first + tap * stride, x + i * Vec::kLanes), weight);
      }
      MJPEGD_UNROLL
      for (int i = 0; i < 4; ++i) sums[i].store(out + x + i * Vec::kLanes);
    }
  }

  MJPEGD_INLINE void fill_columns() {
    for (int lane = 0; lane < Vec::kLanes; lane += 8) {
      for (int y = 0; y < 8; ++y)
        filter_down(std::min(top_ + lane + y, job_.down.samples - 1), rows_[y].data());
      for (int from = 0, width = width_; from < width; from += Vec::kLanes) {
        const int x = std::min(from, width - Vec::kLanes);
        Rows block;
        MJPEGD_UNROLL
        for (int y = 0; y < 8; ++y) block[y] = Vec::load(&rows_[y][x]);
        transpose(block);
        MJPEGD_UNROLL
        for (int i = 0; i < 8; ++i) block[i].store_blocks(&columns_[x + i][lane], 8 * sizeof(Vec));
      }
    }
  }

  /// Makes the groups whose taps lie in the window. Returns the first column that the next needs.
  MJPEGD_INLINE int make_groups(const Resampling::Channel& channel, int& done) const {
    const Taps& taps = channel.across;
    const bool mirrored = taps.first.front() > taps.first.back();
    for (const int groups = divide_up(taps.samples, kGroup); done < groups; ++done) {
      const int x = kGroup * (mirrored ? groups - 1 - done : done);
      const auto [least, most] = std::minmax(taps.first[x], taps.first[x + kGroup - 1]);
      if (channel.offset + (most + taps.count - 1) * channel.step >= left_ + width_)
        return channel.offset + least * channel.step;
      job_.transposed ? store_columns(channel, x) : store_rows(channel, x);
    }
    return job_.samples;
  }

  /// Eight columns of the output, from `x`, in 8-bit levels.
  [[nodiscard]] MJPEGD_INLINE Rows filter_across(const Resampling::Channel& channel, int x) const {
    const Taps& taps = channel.across;
    const int count = OneTap ? 1 : taps.count;
    const std::ptrdiff_t step = channel.step;
    const int* first = &taps.first[x];
    const std::int16_t* weights = taps.weights_of(x);
    const int origin = channel.offset - left_;
    Rows sums;
    sums.fill(Vec(32));
    for (int tap = 0; tap < count; ++tap) {
      MJPEGD_UNROLL
      for (int i = 0; i < 8; ++i) {
        const Vec column = Vec::load(&columns_[origin + (first[i] + tap) * step]);
        sums[i] = sums[i] + weighted(column, Vec(weights[i * count + tap]));
      }
    }
    MJPEGD_UNROLL
    for (Vec& sum : sums) sum = sum >> 6;
    return sums;
  }

  MJPEGD_INLINE void store_columns(const Resampling::Channel& channel, int left) const {
    const std::size_t stride = channel.out_stride;
    std::uint8_t* out = channel.out + top_;
    for (int x = left, end = std::min(left + kGroup, channel.across.samples); x < end; x += 8) {
      const Rows columns = filter_across(channel, x);
      MJPEGD_UNROLL
      for (int i = 0; i < 8; ++i) {
        if (x + i < end) columns[i].store_bytes(out + (x + i) * stride);
      }
    }
  }

  MJPEGD_INLINE void store_rows(const Resampling::Channel& channel, int x) const {
    Rows left = filter_across(channel, x);
    transpose(left);
    Rows right = filter_across(channel, x + 8);
    transpose(right);
    const std::size_t stride = channel.out_stride;
    std::uint8_t* out = channel.out + top_ * stride + x;
    const int rows = job_.down.samples - top_;
    if (rows >= Vec::kLanes) {
      MJPEGD_UNROLL
      for (int y = 0; y < 8; ++y)
        pack_bytes(left[y], right[y])
            .store_blocks(out + y * stride, 8 * static_cast<std::ptrdiff_t>(stride));
      return;
    }
    std::array<std::array<std::uint8_t, kGroup>, Vec::kLanes> last;
    for (int y = 0; y < 8; ++y)
      pack_bytes(left[y], right[y]).store_blocks(&last[y], 8 * sizeof last[y]);
    for (int y = 0; y < rows; ++y) std::memcpy(out + y * stride, &last[y], kGroup);
  }

  const Resampling& job_;
  const Gather<1> gather_;
  int top_ = 0;
  int left_ = 0;  ///< This and the width are the window's, in samples of the source.
  int width_ = 0;
  /// They are a little longer than the window, so that they don't all share the same cache sets.
  alignas(64) std::array<std::array<std::int16_t, kWindow + 32>, 8> rows_;
  alignas(64) std::array<std::array<std::int16_t, Vec::kLanes>, kWindow> columns_;
};

template <bool Deep, bool OneTap>
MJPEGD_FLATTEN void resample_strip(const Resampling& job, int top) {
  Resampler<Deep, OneTap> resampler(job);
  const int bottom = std::min(top + Resampling::kStripRows, job.down.samples);
  for (int y = top; y < bottom; y += Vec::kLanes) resampler.run(y);
}

/// A quarter turn of a plane that has one channel, and is not scaled. Its bytes stay bytes.
inline void turn_strip(const Resampling& job, int top) {
  constexpr int kBytes = sizeof(Vec);
  const Resampling::Channel& channel = job.channels[0];
  const bool mirrored = channel.across.first[0] != 0;
  const std::ptrdiff_t step = (mirrored ? -1 : 1) * static_cast<std::ptrdiff_t>(channel.out_stride);
  std::uint8_t* out = channel.out + (mirrored ? job.samples - 1 : 0) * channel.out_stride;
  const int last = job.down.samples - 1;
  const int bottom = std::min(top + Resampling::kStripRows, job.down.samples);
  const auto row = [&](int y) {
    return job.plane + job.down.first[std::min(y, last)] * job.stride;
  };

  constexpr int kRows = Resampling::kStripRows;
  std::array<const std::uint8_t*, kRows> rows{};
  for (int i = 0; i < kRows; ++i) rows[i] = row(top + i);
  // The next strip is fetched in the order of memory.
  const std::uint8_t* ahead = std::min(row(top + kRows), row(top + 2 * kRows - 1));
  for (int from = 0; from < job.samples; from += kBytes) {
    const int x = std::min(from, job.samples - kBytes);
    // The processor does not foresee stores that go down a column, so their lines are fetched too.
    for (int next = x + kBytes; next < std::min(x + 2 * kBytes, job.samples); ++next) {
      __builtin_prefetch(out + next * step + top, 1);
      __builtin_prefetch(out + next * step + bottom - 1, 1);
    }
    for (int y = top; y < bottom; y += 16) {
      MJPEGD_UNROLL
      for (int i = 0; i < 16 * kBytes; i += 64, ahead += 64) __builtin_prefetch(ahead, 0, 2);
      std::array<Vec, 16> block;
      MJPEGD_UNROLL
      for (int i = 0; i < 16; ++i) block[i] = Vec::load(rows[y - top + i] + x);
      transpose_bytes(block);
      MJPEGD_UNROLL
      for (int i = 0; i < 16; ++i) block[i].store_blocks(out + (x + i) * step + y, 16 * step);
    }
  }
}

inline void resample(const Resampling& job, int top) {
  if (job.samples < Resampler<false, false>::kSpan) return scalar_resample(job, top);
  if (job.deep) return resample_strip<true, false>(job, top);
  bool one_tap = job.down.count == 1;
  for (const Resampling::Channel& channel : job.channels) one_tap &= channel.across.count == 1;
  const Taps& across = job.channels[0].across;
  if (one_tap && job.transposed && job.channels[0].step == 1 && across.samples == job.samples)
    return turn_strip(job, top);
  one_tap ? resample_strip<false, true>(job, top) : resample_strip<false, false>(job, top);
}

}  // namespace mjpegd::cpu::MJPEGD_ISA
