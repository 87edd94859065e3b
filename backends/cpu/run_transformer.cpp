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

}  // namespace

void RunTransformer::predict_from_previous(Blocks& scratch) {
  const int across = job_.source().mcus_across();
  transform({(mcus_.first - 1) % across, (mcus_.first - 1) / across, 1}, scratch);
}

ScanOrder RunTransformer::next(Blocks& blocks) {
  const jpeg::Source& source = job_.source();
  const int across = source.mcus_across();
  Run run = {mcus_.first % across, mcus_.first / across, 0};
  run.mcus = std::min({mcus_.count, across - run.column, Run::kMaxWidth / source.mcu_width(0)});
  mcus_ = {mcus_.first + run.mcus, mcus_.count - run.mcus};
  transform(run, blocks);
  return scan_order(source, run.mcus);
}

void RunTransformer::transform(Run run, Blocks& blocks) {
  const jpeg::Source& source = job_.source();
  kernels_.load(source, run, blocks);
  for (int c = 0; c < source.components; ++c) {
    const int count = c == 0 ? run.mcus * source.luma_blocks() : run.mcus;
    predictors_[c] = kernels_.transform(blocks, Blocks::kFirstSlot[c], count,
                                        job_.pass().quantizers[std::min(c, 1)], predictors_[c]);
  }
}

}  // namespace mjpegd::cpu
