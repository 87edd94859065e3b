#include "encoder/j2k/rate_control.h"

#include <algorithm>
#include <cmath>
#include <numeric>
#include <tuple>

namespace mjpegd::j2k {
namespace {

/// More is coded than will be kept, to leave a choice of passes. The estimate aims for the first
/// factor, and a frame that misses the second is coded again.
constexpr double kEstimatedSurplus = 1.7;
constexpr double kLeastSurplus = 1.25;
constexpr int kMostTopUps = 6;

/// A log2 that is within 0.01 and, unlike the C library's, the same on every machine.
double rough_log2(double value) {
  int power = 0;
  const double fraction = 2 * std::frexp(value, &power) - 1;
  return power - 1 + fraction + 0.34 * fraction * (1 - fraction);
}

/// The entropy of the magnitudes' sizes, and their other bits and signs as they are.
double estimated_bits(const Magnitudes& counts, int skipped) {
  const double all = std::accumulate(counts.begin(), counts.end(), 0);
  double zeros = all;
  double bits = 0;
  for (int size = skipped + 1; size <= kMaxPlanes; ++size) {
    if (counts[size] > 0) bits += counts[size] * (rough_log2(all / counts[size]) + size - skipped);
    zeros -= counts[size];
  }
  return (bits + (zeros > 0 ? zeros * rough_log2(all / zeros) : 0)) / all;
}

/// A place to cut a block, on the convex hull of its gains.
struct Cut {
  double slope;
  int block;
  int passes;
  int passes_before;
};

Kept kept_of(const CodedBlock& block, int passes) {
  return {block.planes, passes, passes == 0 ? 0 : block.lengths[passes - 1]};
}

void add_hull(std::vector<Cut>& cuts, int index, const CodedBlock& block, double weight) {
  const std::size_t first = cuts.size();
  std::array<double, kMaxPasses + 1> gains{};
  for (int passes = 1; passes <= block.passes; ++passes) {
    gains[passes] = gains[passes - 1] + block.gains[passes - 1] * weight;
    while (true) {
      const int before = cuts.size() > first ? cuts.back().passes : 0;
      const double gain = gains[passes] - gains[before];
      const int bytes = kept_of(block, passes).bytes - kept_of(block, before).bytes;
      if (gain <= 0) break;
      // A block's first bytes bring about two more in a header.
      const double slope = gain / (bytes + (before == 0 ? 2 : 0.25));
      if (before == 0 || slope < cuts.back().slope) {
        cuts.push_back({slope, index, passes, before});
        break;
      }
      cuts.pop_back();
    }
  }
}

}  // namespace

int planes_to_skip(const Layout& layout, std::span<const Magnitudes> blocks, std::int64_t budget) {
  const auto too_few = [&](int skipped) {
    double bits = 0;
    for (const Band& band : layout.bands) {
      const Tiles tiles = band.tiles();
      for (int i = 0; i < tiles.count(); ++i) {
        bits += tiles[i].width * tiles[i].height *
                estimated_bits(blocks[band.first_block + i], skipped);
      }
    }
    return bits / 8 < kEstimatedSurplus * static_cast<double>(budget);
  };
  int skipped = 0;
  while (skipped + 1 < kMaxPlanes && !too_few(skipped + 1)) ++skipped;
  return skipped;
}

bool coded_enough(std::span<const CodedBlock> blocks, std::int64_t budget) {
  double bytes = 0;
  for (const CodedBlock& block : blocks) bytes += kept_of(block, block.passes).bytes;
  return bytes >= kLeastSurplus * static_cast<double>(budget);
}

std::vector<Kept> keep_all(std::span<const CodedBlock> blocks) {
  std::vector<Kept> kept;
  kept.reserve(blocks.size());
  for (const CodedBlock& block : blocks) kept.push_back(kept_of(block, block.passes));
  return kept;
}

std::vector<Kept> keep_best(const Layout& layout, std::span<const CodedBlock> blocks,
                            std::int64_t budget) {
  if (std::vector<Kept> all = keep_all(blocks); PacketHeaders(layout, all).total <= budget)
    return all;
  std::vector<Cut> cuts;
  for (const Band& band : layout.bands) {
    for (int i = band.first_block; i < band.end_block(); ++i)
      add_hull(cuts, i, blocks[i], band.weight);
  }
  std::ranges::sort(cuts, {},
                    [](const Cut& cut) { return std::tuple(-cut.slope, cut.block, cut.passes); });
  const auto keep_first = [&](std::size_t count) {
    std::vector<Kept> kept(blocks.size());
    for (const Cut& cut : std::span(cuts).first(count))
      kept[cut.block] = kept_of(blocks[cut.block], cut.passes);
    return kept;
  };
  std::size_t fitting = 0;
  for (std::size_t too_many = cuts.size() + 1; fitting + 1 < too_many;) {
    const std::size_t middle = (fitting + too_many) / 2;
    (PacketHeaders(layout, keep_first(middle)).total <= budget ? fitting : too_many) = middle;
  }

  // The next cut is too large, but a later one may fit in what is left.
  std::vector<Kept> kept = keep_first(fitting);
  std::int64_t left = budget - PacketHeaders(layout, kept).total;
  int top_ups = 0;
  for (const Cut& cut : std::span(cuts).subspan(fitting)) {
    const Kept before = kept[cut.block];
    const Kept after = kept_of(blocks[cut.block], cut.passes);
    if (before.passes != cut.passes_before || after.bytes - before.bytes >= left) continue;
    kept[cut.block] = after;
    if (const std::int64_t total = PacketHeaders(layout, kept).total; total <= budget) {
      left = budget - total;
    } else {
      kept[cut.block] = before;
    }
    if (++top_ups == kMostTopUps) break;
  }
  return kept;
}

}  // namespace mjpegd::j2k
