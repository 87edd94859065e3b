#include "backends/cpu/run_transformer.h"

#include <algorithm>

namespace mjpegd::cpu {
namespace {

using Order = std::array<std::uint8_t, Blocks::kSlots>;

constexpr Order order_for(int luma_blocks, int components) {
  Order order{};
  auto* next = order.begin();
  for (int mcu = 0; mcu < Run::kMaxWidth / (luma_blocks == 1 ? 8 : 16); ++mcu) {
    for (int i = 0; i < luma_blocks; ++i)
      *next++ = static_cast<std::uint8_t>(mcu * luma_blocks + i);
    for (int c = 1; c < components; ++c)
      *next++ = static_cast<std::uint8_t>(Blocks::kFirstSlot[c] + mcu);
  }
  return order;
}

ScanOrder scan_order(const jpeg::Geometry& geometry, int mcus) {
  // By the blocks in an MCU.
  static constexpr std::array<Order, 7> kOrders = {
      {{}, order_for(1, 1), {}, order_for(1, 3), order_for(2, 3), {}, order_for(4, 3)}};
  return ScanOrder(kOrders[geometry.mcu_blocks()])
      .first(static_cast<std::size_t>(mcus) * geometry.mcu_blocks());
}

/// What each component's transform fetches.
std::array<Prefetch, 3> prefetches_for(const jpeg::Source& source, Run run) {
  std::array<Prefetch, 3> all;
  if (source.is_packed_rgb()) {
    const auto share = share_of_next_row(source, run, 0);
    if (share.empty()) return all;
    const int mcu_pixels = source.mcu_width(0) * source.mcu_height(0);
    const int rest = (source.channels[0].step - kRgbLoaderFetches) * mcu_pixels;
    const int each = rest / source.mcu_blocks();
    const std::uint8_t* from = &share[share.size() - std::size_t(rest) * run.mcus];
    for (int c = 0; c < source.components; ++c) {
      all[c] = {from, each};
      from += std::ptrdiff_t{each} * run.mcus * (c == 0 ? source.luma_blocks() : 1);
    }
    return all;
  }
  for (int c = 0; c < source.components; ++c) {
    if (c > 0 && source.channels[c].plane == source.channels[c - 1].plane) continue;
    const auto share = share_of_next_row(source, run, c);
    all[c] = {share.data(),
              static_cast<int>(share.size()) / (run.mcus * (c == 0 ? source.luma_blocks() : 1))};
  }
  return all;
}

}  // namespace

ScanOrder RunTransformer::next(Blocks& blocks) {
  const int across = source_.mcus_across();
  Run run = {mcus_.first % across, mcus_.first / across, 0};
  run.mcus = std::min({mcus_.count, across - run.column, Run::kMaxWidth / source_.mcu_width(0)});
  mcus_ = {mcus_.first + run.mcus, mcus_.count - run.mcus};
  transform(run, blocks);
  return scan_order(source_, run.mcus);
}

void RunTransformer::transform(Run run, Blocks& blocks) {
  const std::array<Prefetch, 3> prefetches = prefetches_for(source_, run);
  kernels_.load(source_, run, blocks);
  for (int c = 0; c < source_.components; ++c) {
    const int count = c == 0 ? run.mcus * source_.luma_blocks() : run.mcus;
    predictors_[c] = kernels_.transform(blocks, Blocks::kFirstSlot[c], count,
                                        quantizers_[std::min(c, 1)], predictors_[c], prefetches[c]);
  }
}

}  // namespace mjpegd::cpu
