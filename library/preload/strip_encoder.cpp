#include "library/preload/strip_encoder.h"

#include <algorithm>
#include <climits>
#include <cstring>
#include <new>
#include <utility>

#include "backends/cpu/run_transformer.h"
#include "library/preload/flat_colour.h"

namespace mjpegd::preload {
namespace {

/// A spare row follows the strip, or the loaders would copy the strip's last run once more.
constexpr int kBufferRows = 16 + 1;
constexpr std::uintptr_t kSmallestPage = 4096;

int plane_count(const PixelFormat& pixels) {
  return pixels.channels[pixels.channel_count() - 1].plane + 1;
}

std::size_t bytes_in_row(const Request& request, int plane) {
  const int samples = shift_up(request.width, plane == 0 ? 0 : request.pixels.chroma_shift_x);
  return static_cast<std::size_t>(samples) * request.pixels.channels[plane].step;
}

/// Allocates a buffer for one strip, and describes it.
jpeg::Source strip_buffer(Host host, const Request& request) {
  FrameLayout layout = {.plane_count = plane_count(request.pixels), .bytes = 0};
  for (int p = 0; p < layout.plane_count; ++p) {
    // With an odd number of cache lines in each, rows do not compete for the same sets.
    const std::size_t stride = round_up<std::size_t>(bytes_in_row(request, p), 64) | 64;
    layout.planes[p] = {layout.bytes, stride, bytes_in_row(request, p), kBufferRows};
    layout.bytes += kBufferRows * stride;
  }
  auto* bytes = host.allocate<std::uint8_t>(layout.bytes);
  const Frame frame = {
      .format = {.pixels = &request.pixels, .width = request.width, .height = kBufferRows},
      .layout = layout,
      .bytes = {bytes, layout.bytes}};
  return {frame, request.sampling};
}

int component_of(int slot) {
  return slot < cpu::Blocks::kFirstSlot[1] ? 0 : slot < cpu::Blocks::kFirstSlot[2] ? 1 : 2;
}

int dc_difference(const cpu::Blocks& blocks, int slot) {
  return blocks.wide[cpu::Blocks::offset(slot, 0)];
}

void set_dc_difference(cpu::Blocks& blocks, int slot, int value) {
  blocks.wide[cpu::Blocks::offset(slot, 0)] = static_cast<std::int16_t>(value);
  blocks.narrow[static_cast<std::size_t>(slot) * jpeg::kBlockSize] =
      static_cast<std::int8_t>(std::clamp(value, -128, 127));
}

}  // namespace

StripEncoder::StripEncoder(Host host, const cpu::Kernels& kernels, const Request& request)
    : request_(request),
      host_(host),
      kernels_(kernels),
      copy_(strip_buffer(host, request)),
      writer_(host, kernels,
              request.codes ? static_cast<std::size_t>(copy_.mcus_across()) * copy_.mcu_blocks()
                            : ScanWriter::kRunBlocks),
      until_restart_(request.restart > 0 ? request.restart : INT_MAX),
      rows_left_(request.height) {
  if (request.codes) {
    codebook_ = &codebook_for(*request.codes, kernels, host);
  } else {
    log_ = new (host.allocate<SymbolLog>()) SymbolLog(host);
  }
}

int StripEncoder::strip_rows() const { return std::min(copy_.mcu_height(0), rows_left_); }

void StripEncoder::copy_row(int plane, int y, abi::Row row) {
  // The buffer is this encoder's own, though a Source sees it as const.
  std::memcpy(const_cast<std::uint8_t*>(copy_.channels[plane].at(0, y)), row,
              bytes_in_row(request_, plane));
}

unsigned StripEncoder::add_rows(std::span<const abi::Row> rows) {
  unsigned taken = 0;
  for (; taken < rows.size(); ++taken) {
    if (!suspended_) {
      if (const std::optional<jpeg::Source> strip = in_place(rows.subspan(taken))) {
        taken += strip_rows() - 1;
        encode(*strip);
      } else {
        copy_row(0, rows_copied_++, rows[taken]);
        if (rows_copied_ < strip_rows()) continue;
        encode_copy();
      }
    }
    suspended_ = !writer_.flush();
    if (suspended_) break;
  }
  return taken;
}

/// Planes are always copied. Their next strip is unknown, so the kernels could not fetch it ahead.
bool StripEncoder::add_planes(const abi::Row* const* planes) {
  if (!suspended_) {
    for (int p = 0; p < copy_.components; ++p) {
      for (int y = 0; y < shift_up(strip_rows(), p == 0 ? 0 : copy_.shift_y); ++y)
        copy_row(p, y, planes[p][y]);
    }
    encode_copy();
  }
  suspended_ = !writer_.flush();
  return !suspended_;
}

/// The loaders read between rows. So the rows must be evenly spaced, with no room for an unmapped
/// page between them.
std::optional<jpeg::Source> StripEncoder::in_place(std::span<const abi::Row> rows) const {
  if (rows_copied_ > 0 || std::ssize(rows) < std::max(strip_rows(), 2)) return std::nullopt;
  const auto step = [&](int y) {
    return reinterpret_cast<std::uintptr_t>(rows[y]) -
           reinterpret_cast<std::uintptr_t>(rows[y - 1]);
  };
  // The next strip is counted too, so that the kernels fetch it ahead.
  const int most = std::min(static_cast<int>(rows.size()), 2 * strip_rows());
  int even = 1;
  while (even < most && step(even) == step(1)) ++even;
  if (even < strip_rows() || step(1) - bytes_in_row(request_, 0) >= kSmallestPage)
    return std::nullopt;
  jpeg::Source strip = copy_;
  strip.picture_height = even;
  for (jpeg::Source::Channel& channel : strip.channels) {
    channel.plane = rows[0];
    channel.stride = step(1);
  }
  return strip;
}

void StripEncoder::encode_copy() {
  copy_.picture_height = std::min(copy_.mcu_height(0) + 1, rows_left_);
  rows_copied_ = 0;
  encode(copy_);
}

void StripEncoder::encode(const jpeg::Source& strip) {
  cpu::RunTransformer runs(kernels_, strip, request_.quantizers, {0, strip.mcus_across()},
                           predictors_);
  for (int first = 0; !runs.done();) {
    const jpeg::Predictors before = predictors_;
    const cpu::ScanOrder order = runs.next(blocks_);
    const int mcus = static_cast<int>(order.size()) / strip.mcu_blocks();
    if (request_.pixels.family == PixelFormat::Family::rgb)
      match_flat_colours(strip, first, order, before);
    blank_outside(strip, {first, mcus});
    code_run(order, before);
    first += mcus;
  }
  rows_left_ -= strip_rows();
  if (rows_left_ == 0) writer_.pad();
}

/// The transform is slow on a few blocks, so a run goes on across restart markers, and is cut here.
/// `dc` starts as the DCs before the run.
void StripEncoder::code_run(cpu::ScanOrder order, jpeg::Predictors dc) {
  const int mcu_blocks = copy_.mcu_blocks();
  while (!order.empty()) {
    if (until_restart_ == 0) {
      log_ != nullptr ? log_->restart() : writer_.restart();
      until_restart_ = request_.restart;
      // After a marker, each component's first DC is coded whole.
      for (int c = 0; c < copy_.components; ++c) {
        const int slot = order[c == 0 ? 0 : copy_.luma_blocks() + c - 1];
        set_dc_difference(blocks_, slot, dc_difference(blocks_, slot) + std::exchange(dc[c], 0));
      }
    }
    const int mcus = std::min(until_restart_, static_cast<int>(order.size()) / mcu_blocks);
    const cpu::ScanOrder piece = order.first(static_cast<std::size_t>(mcus) * mcu_blocks);
    if (log_ != nullptr) {
      log_->add(blocks_, piece);
    } else {
      writer_.add([&](jpeg::BitWriter& bits) { kernels_.code(blocks_, piece, *codebook_, bits); });
    }
    until_restart_ -= mcus;
    order = order.subspan(piece.size());
    if (order.empty()) return;
    for (const int slot : piece) dc[component_of(slot)] += dc_difference(blocks_, slot);
  }
}

/// Gives libjpeg's DCs to the MCUs of one colour, in the run that starts at MCU `first`.
void StripEncoder::match_flat_colours(const jpeg::Source& strip, int first, cpu::ScanOrder order,
                                      const jpeg::Predictors& before) {
  const int mcus = static_cast<int>(order.size()) / strip.mcu_blocks();
  std::uint64_t flat = 0;
  for (int i = 0; i < mcus; ++i) flat |= std::uint64_t{is_flat(strip, first + i)} << i;
  if (flat == 0) return;

  jpeg::Predictors transformed = before;
  predictors_ = before;
  for (int i = 0; i < mcus; ++i) {
    std::optional<jpeg::Predictors> matched;
    if ((flat >> i & 1) != 0) {
      const std::uint8_t* pixel = strip.channels[0].at((first + i) * strip.mcu_width(0), 0);
      const auto& at = request_.pixels.channels;
      matched = flat_dcs(pixel[at[0].offset], pixel[at[1].offset], pixel[at[2].offset],
                         request_.quantizers);
    }
    for (const int slot : order.first(strip.mcu_blocks())) {
      const int c = component_of(slot);
      transformed[c] += dc_difference(blocks_, slot);
      const int dc = matched ? (*matched)[c] : transformed[c];
      set_dc_difference(blocks_, slot, dc - std::exchange(predictors_[c], dc));
    }
    order = order.subspan(strip.mcu_blocks());
  }
}

/// libjpeg spends almost nothing on a luma block that lies outside the picture: it has no detail,
/// and the DC of the block before. In a small picture, that is worth several percent.
void StripEncoder::blank_outside(const jpeg::Source& strip, jpeg::McuRange mcus) {
  const auto outside = [&](int slot) {
    const int column = mcus.first + slot / strip.luma_blocks();
    const int block = slot % strip.luma_blocks();
    return column * strip.mcu_width(0) + block % 2 * 8 >= strip.picture_width ||
           block / 2 * 8 >= strip.picture_height;
  };
  const int slots = mcus.count * strip.luma_blocks();
  if (!outside(slots - 1)) return;
  int owed = 0;
  for (int slot = 0; slot < slots; ++slot) {
    owed += dc_difference(blocks_, slot);
    if (outside(slot)) {
      std::fill_n(&blocks_.narrow[static_cast<std::size_t>(slot) * jpeg::kBlockSize],
                  jpeg::kBlockSize, 0);
      blocks_.nonzero[slot] = 1;
      set_dc_difference(blocks_, slot, 0);
    } else {
      set_dc_difference(blocks_, slot, std::exchange(owed, 0));
    }
  }
  predictors_[0] -= owed;
}

void StripEncoder::finish(abi::Master& master, abi::Common& object) {
  if (log_ == nullptr) return;
  const std::optional<jpeg::Codes> codes = fit_tables(log_->histogram(), request_.tables);
  if (!codes) host_.fail("Insufficient memory");
  master.pass_startup(&object);
  if (!log_->replay(*codes, writer_)) host_.fail("Suspension not allowed");
}

}  // namespace mjpegd::preload
