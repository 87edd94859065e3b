#include "encoder/jpeg/coded_regions.h"

#include <algorithm>
#include <cstring>

namespace mjpegd::jpeg {
namespace {

/// The bytes kept for each block. Small text at quality 95 takes about this much, and a photograph
/// a tenth of it.
constexpr std::size_t kRoomForABlock = 40;

/// Comparing waits for memory, and the processor's own prefetching starts anew with each plane.
constexpr std::size_t kFetchAhead = 8192;

void prefetch_lines(const std::uint8_t* line, const std::uint8_t* copy, std::size_t bytes) {
  for (std::size_t at = 0; at < bytes; at += 64) {
    __builtin_prefetch(line + at);
    __builtin_prefetch(copy + at);
  }
}

int regions_across(const Geometry& geometry) {
  return divide_up(geometry.picture_width, CodedRegions::kWidth);
}

std::size_t region_count(const Geometry& geometry) {
  return static_cast<std::size_t>(regions_across(geometry)) * geometry.mcus_down();
}

std::size_t region_room(const Geometry& geometry) {
  return kRoomForABlock * geometry.mcu_blocks() * CodedRegions::kWidth / geometry.mcu_width(0);
}

}  // namespace

std::size_t CodedRegions::bytes_for(const Job& job) {
  const FrameLayout& layout = job.frame().layout;
  std::size_t bytes = region_count(job.source()) * region_room(job.source());
  for (int p = 0; p < layout.plane_count; ++p)
    bytes += layout.planes[p].row_bytes * layout.planes[p].rows;
  return bytes;
}

CodedRegions::CodedRegions(const Job& job, std::unique_ptr<Buffer> buffer)
    : format_(job.frame().format),
      geometry_(static_cast<const Geometry&>(job.source())),
      coding_(job.settings().coding),
      header_(job.pass().header),
      buffer_(std::move(buffer)),
      regions_(region_count(geometry_)),
      rows_(geometry_.mcus_down()) {}

bool CodedRegions::suits(const Job& job) const {
  return job.frame().format == format_ && job.settings().coding == coding_ &&
         job.pass().header == header_;
}

CodedRegions::Row::Row(CodedRegions& regions, const Frame& frame, int row)
    : lock_(regions.rows_[row]), room_(region_room(regions.geometry_)) {
  const Geometry& geometry = regions.geometry_;
  const std::size_t across = regions_across(geometry);
  regions_ = std::span(regions.regions_).subspan(row * across, across);
  bits_ = regions.buffer_->data() + row * across * room_;

  const PixelFormat& pixels = *frame.format.pixels;
  std::uint8_t* copy = regions.buffer_->data() + regions.regions_.size() * room_;
  for (int p = 0; p < frame.layout.plane_count; ++p) {
    const FrameLayout::Plane& plane = frame.layout.planes[p];
    const auto* channel = std::ranges::find(pixels.channels, p, &PixelFormat::Channel::plane);
    const bool chroma = channel != pixels.channels.begin();
    const int lines = geometry.mcu_height(0) >> (chroma ? pixels.chroma_shift_y : 0);
    const int region_bytes = channel->step * kWidth >> (chroma ? pixels.chroma_shift_x : 0);
    const auto ahead = static_cast<int>(divide_up(kFetchAhead, plane.row_bytes));
    for (int y = row * lines; y < std::min((row + 1) * lines, plane.rows); ++y) {
      const int later = std::min(y + ahead, plane.rows - 1);
      prefetch_lines(&frame.bytes[plane.offset + later * plane.stride],
                     copy + later * plane.row_bytes, plane.row_bytes);
      compare_line(&frame.bytes[plane.offset + y * plane.stride], copy + y * plane.row_bytes,
                   plane.row_bytes, region_bytes);
    }
    copy += plane.row_bytes * plane.rows;
  }
}

void CodedRegions::Row::compare_line(const std::uint8_t* line, std::uint8_t* copy,
                                     std::size_t bytes, std::size_t region_bytes) {
  if (std::memcmp(line, copy, bytes) == 0) return;
  for (std::size_t column = 0, at = 0; at < bytes; ++column, at += region_bytes) {
    const std::size_t count = std::min(region_bytes, bytes - at);
    if (std::memcmp(line + at, copy + at, count) == 0) continue;
    std::memcpy(copy + at, line + at, count);
    regions_[column].bytes = 0;
  }
}

std::span<const std::uint8_t> CodedRegions::Row::find(int column, Predictors& predictors) const {
  const Region& region = regions_[column];
  if (region.bytes == 0 || region.before != predictors) return {};
  predictors = region.after;
  return {bits_ + column * room_, region.bytes};
}

void CodedRegions::Row::keep(int column, const Predictors& before, const Predictors& after,
                             std::span<const std::uint8_t> bits) {
  regions_[column] = {before, after, bits.size() <= room_ ? bits.size() : 0};
  std::memcpy(bits_ + column * room_, bits.data(), regions_[column].bytes);
}

}  // namespace mjpegd::jpeg
