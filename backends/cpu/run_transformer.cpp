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

/// A run's share of the next MCU row, taken in the order of memory and not of the picture.
Prefetch prefetch_for(const jpeg::Source& source, Run run, int component) {
  const jpeg::Source::Channel& channel = source.channels[component];
  const bool own_plane = component == 0 || channel.plane != source.channels[component - 1].plane;
  if (!own_plane || run.row + 2 >= source.mcus_down()) return {};
  const int rows = source.mcu_height(0) >> (component == 0 ? 0 : source.channel_shift_y);
  const int mcu_bytes =
      rows * channel.step * source.mcu_width(0) >> (component == 0 ? 0 : source.channel_shift_x);
  return {channel.at(0, (run.row + 1) * rows) + static_cast<std::ptrdiff_t>(run.column) * mcu_bytes,
          component == 0 ? mcu_bytes / source.luma_blocks() : mcu_bytes};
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
  kernels_.load(source_, run, blocks);
  for (int c = 0; c < source_.components; ++c) {
    const int count = c == 0 ? run.mcus * source_.luma_blocks() : run.mcus;
    predictors_[c] =
        kernels_.transform(blocks, Blocks::kFirstSlot[c], count, quantizers_[std::min(c, 1)],
                           predictors_[c], prefetch_for(source_, run, c));
  }
}

}  // namespace mjpegd::cpu
