#include "encoder/filters/motion.h"

#include <algorithm>
#include <bit>
#include <cmath>
#include <numeric>

#include "encoder/steps/window.h"

namespace mjpegd::filters {
namespace {

/// The search covers this fraction of a side, either way.
constexpr int kReachDivisor = 8;
/// The sizes of detail to match, in pixels. Fine detail gives the best estimate, and coarse detail
/// one that survives noise.
constexpr std::array kScales = {1, 3, 8};
/// These are correlations, where 1 is a perfect match.
constexpr double kGoodMatch = 0.6;
constexpr double kLeastMatch = 0.4;
/// Each strip has so many parts that vote, and a shift needs this share of them all.
constexpr int kParts = 6;
constexpr double kLeastVotes = 0.35;

using Features = std::array<std::vector<float>, MotionFinder::kStrips>;

/// A profile's detail at a scale, with unit energy: its slope, less the slopes on either side,
/// which correlates to a narrow peak. Strong edges are tamed, or a lamp could outweigh the scene.
std::vector<float> details(const std::vector<std::uint32_t>& profile, int scale) {
  const int length = static_cast<int>(profile.size());
  std::vector<std::int64_t> sums(length + 1);
  std::inclusive_scan(profile.begin(), profile.end(), sums.begin() + 1, std::plus(),
                      std::int64_t{0});
  const auto slope = [&](int i) {
    return sums[i + scale + 1] - sums[i + 1] - sums[i] + sums[i - scale];
  };
  const int side = 2 * scale + 1;
  std::vector<float> detail(length);
  double mean = 0;
  // Black bars stay in place, and their edges would match at every cut.
  const auto bar = [](auto first, auto end) {
    return static_cast<int>(std::adjacent_find(first, end, std::not_equal_to()) - first) + 1;
  };
  const int end = length - bar(profile.rbegin(), profile.rend());
  for (int i = bar(profile.begin(), profile.end()) + side + scale; i + side + scale < end; ++i) {
    detail[i] = static_cast<float>(2 * slope(i) - slope(i - side) - slope(i + side));
    mean += std::abs(detail[i]);
  }
  if (mean == 0) return detail;
  for (float& value : detail) value /= std::abs(value) + static_cast<float>(mean / length);
  const double energy = std::inner_product(detail.begin(), detail.end(), detail.begin(), 0.0);
  for (float& value : detail) value *= static_cast<float>(1 / std::sqrt(energy));
  return detail;
}

/// The strips' mean correlation for each shift. Negative shifts are at the end.
std::vector<float> correlate(const Features& now, const Features& last, const Fft& fft,
                             Fft::Kernel kernel) {
  const int points = fft.points;
  std::vector<Complex> room(std::size_t{5} * points);
  Complex* const products = &room[3 * points];
  const auto transform = [&](const Features& features, int strip, Complex* out) {
    // Two strips share a transform, as its real and imaginary parts.
    for (std::size_t i = 0; i < features[strip].size(); ++i)
      room[i] = {features[strip][i], features[strip + 1][i]};
    kernel(fft, room.data(), out, &room[4 * points]);
  };
  for (int strip = 0; strip < MotionFinder::kStrips; strip += 2) {
    transform(now, strip, &room[points]);
    transform(last, strip, &room[2 * points]);
    for (int i = 0; i < points; ++i) {
      const Complex a = room[points + i];
      const Complex b = room[2 * points + i];
      // The conjugate, so that the forward transform serves as the inverse.
      products[i] += Complex(a.real() * b.real() + a.imag() * b.imag(),
                             a.real() * b.imag() - a.imag() * b.real());
    }
  }
  kernel(fft, products, room.data(), &room[points]);
  const auto has_detail = [](const std::vector<float>& strip) {
    return std::ranges::count(strip, 0) < std::ssize(strip);
  };
  const auto strips = std::max({std::ranges::count_if(now, has_detail),
                                std::ranges::count_if(last, has_detail), std::ptrdiff_t{1}});
  std::vector<float> matches(points);
  for (int i = 0; i < points; ++i)
    matches[i] = room[i].real() / static_cast<float>(points * strips);
  return matches;
}

/// Whether the camera has moved, and not just something in front of it: enough parts of the picture
/// must clearly fit the shift better than they fit staying in place, and more than the other way
/// round.
bool wins_vote(const Features& now, const Features& last, int shift) {
  constexpr float kClearly = 0.75F;
  const int first = std::max(shift, 0);
  const int length = static_cast<int>(now[0].size()) - std::abs(shift);
  int ayes = 0;
  int noes = 0;
  for (int part = 0; part < kParts * MotionFinder::kStrips; ++part) {
    const float* a = now[part / kParts].data();
    const float* b = last[part / kParts].data();
    float moved = 0;
    float stayed = 0;
    for (int i = first + length * (part % kParts) / kParts;
         i < first + length * (part % kParts + 1) / kParts; ++i) {
      moved += (a[i] - b[i - shift]) * (a[i] - b[i - shift]);
      stayed += (a[i] - b[i]) * (a[i] - b[i]);
    }
    ayes += moved < kClearly * stayed ? 1 : 0;
    noes += stayed < kClearly * moved ? 1 : 0;
  }
  return ayes > noes && ayes >= kLeastVotes * kParts * MotionFinder::kStrips;
}

struct Match {
  double shift = 0;
  double quality = 0;
};

Match match_at(int scale, const MotionFinder::Profiles& profiles,
               const MotionFinder::Profiles& last_profiles, const Fft& fft, Fft::Kernel kernel) {
  Features now;
  Features last;
  for (int strip = 0; strip < MotionFinder::kStrips; ++strip) {
    now[strip] = details(profiles[strip], scale);
    last[strip] = details(last_profiles[strip], scale);
  }
  const std::vector<float> matches = correlate(now, last, fft, kernel);
  const auto match = [&](int shift) -> double { return matches[shift & (fft.points - 1)]; };
  // Finds the highest peak but the one at zero, which a caption causes even if the camera moves.
  int best = 0;
  const int reach = static_cast<int>(now[0].size()) / kReachDivisor;
  for (int shift = -reach; shift <= reach; ++shift) {
    const bool peak =
        shift != 0 && match(shift) > match(shift - 1) && match(shift) >= match(shift + 1);
    if (peak && (best == 0 || match(shift) > match(best))) best = shift;
  }
  if (best == 0 || !wins_vote(now, last, best)) return {0, std::max(match(0), match(best))};
  const double bend = match(best - 1) - 2 * match(best) + match(best + 1);
  return {best + (match(best - 1) - match(best + 1)) / (2 * bend), match(best)};
}

template <class Sample>
std::uint32_t add_run(std::uint32_t* column_sums, int first, int end, Sample sample) {
  std::uint32_t sum = 0;
  for (int x = first; x < end; ++x) {
    const std::uint32_t value = sample(x);
    column_sums[x] += value;
    sum += value;
  }
  return sum;
}

}  // namespace

MotionFinder::Axis::Axis(int pixels)
    : fft(std::clamp(static_cast<int>(std::bit_ceil(static_cast<unsigned>(pixels))),
                     +Fft::kLeastPoints, +Fft::kMostPoints)) {
  for (auto& profile : now) profile.resize(pixels);
  last = now;
}

MotionFinder::MotionFinder(Size size, Fft::Kernel fft)
    : fft_(fft), axes_{Axis(size.width), Axis(size.height)} {}

void MotionFinder::sum_strip(const Frame& frame, int strip) {
  const bool rgb = frame.format.pixels->family == PixelFormat::Family::rgb;
  const Plane<int> plane = channel_plane<int>(frame, rgb ? 1 : 0, frame.bytes.data());
  const auto [width, height] = plane.size;
  std::uint32_t* column_sums = axes_[0].now[strip].data();
  std::fill_n(column_sums, width, 0);
  for (int y = height * strip / kStrips; y < height * (strip + 1) / kStrips; ++y) {
    const std::uint8_t* row = plane.bytes(y);
    for (int part = 0; part < kStrips; ++part) {
      const int first = width * part / kStrips;
      const int end = width * (part + 1) / kStrips;
      axes_[1].now[part][y] =
          plane.step == 1 ? add_run(column_sums, first, end, [row](int x) { return row[x]; })
          : plane.depth == 8
              ? add_run(column_sums, first, end,
                        [row, step = plane.step](int x) { return row[x * step]; })
              : add_run(column_sums, first, end, [=](int x) { return sample_of(plane, row, x); });
    }
  }
}

MotionFinder::Motion MotionFinder::next(const Frame& frame, WorkerPool& workers) {
  for (Axis& axis : axes_) axis.now.swap(axis.last);
  workers.parallel_for(kStrips, [&](int strip) { sum_strip(frame, strip); });
  Motion motion;
  workers.parallel_for(2, [&](int index) {
    const Axis& axis = axes_[index];
    Match best;
    for (const int scale : kScales) {
      if (best.quality >= kGoodMatch) break;
      const Match match = match_at(scale, axis.now, axis.last, axis.fft, fft_);
      // With few details of that size, unlike pictures can match well by chance.
      const double details =
          kStrips * (static_cast<double>(axis.now[0].size()) / (2 * scale + 1) - 3);
      if (match.quality > best.quality && match.quality * match.quality * details > 16)
        best = match;
    }
    if (best.quality >= kLeastMatch) motion[index] = best.shift;
  });
  return motion;
}

}  // namespace mjpegd::filters
