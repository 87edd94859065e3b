#include "server/sinks/rtp_header.h"

#include <fmt/core.h>

#include <array>
#include <cstdint>

#include "encoder/base/text.h"

namespace mjpegd {
namespace {

using namespace std::string_view_literals;

constexpr char kFrameHeader = '\xC0';
constexpr char kHuffmanTables = '\xC4';
constexpr char kScanHeader = '\xDA';
constexpr char kQuantizers = '\xDB';
constexpr std::size_t kSteps = 64;

/// By their numbers. One is empty if it is missing, or has a step over 255.
using Quantizers = std::array<std::string, 4>;

void read_quantizers(std::string_view body, Quantizers& tables) {
  while (!body.empty()) {
    const std::size_t step_bytes = (body[0] & 0xF0) != 0 ? 2 : 1;
    if (body.size() <= step_bytes * kSteps) return;
    std::string steps;
    for (std::size_t last = step_bytes; last <= step_bytes * kSteps; last += step_bytes) {
      if (step_bytes == 1 || body[last - 1] == 0) steps += body[last];
    }
    tables[body[0] & 3] = steps.size() == kSteps ? steps : "";
    body.remove_prefix(1 + step_bytes * kSteps);
  }
}

/// A step of 255 would be taken for a marker before some others. One of 254 looks the same.
std::string without_markers(std::string steps) {
  for (const char marker : {kFrameHeader, kHuffmanTables, kScanHeader, kQuantizers}) {
    for (std::size_t at = 1; at < steps.size(); ++at) {
      if (steps[at - 1] == '\xFF' && steps[at] == marker) steps[at - 1] = '\xFE';
    }
  }
  return steps;
}

}  // namespace

std::optional<std::string> with_rtp_header(std::string_view jpeg) {
  constexpr std::size_t kFrameHeaderBytes = 19;
  // Where the frame header names the table of each component.
  constexpr std::array<std::size_t, 3> kTableAt = {12, 15, 18};
  Quantizers tables;
  std::string frame;
  std::string huffman;
  std::size_t at = 2;
  while (at + 4 <= jpeg.size() && (jpeg[at] != '\xFF' || jpeg[at + 1] != kScanHeader)) {
    const char marker = jpeg[at + 1];
    if (jpeg[at] != '\xFF' || marker == '\xFF') {
      ++at;
      continue;
    }
    const std::span<const std::uint8_t> length = bytes_of(jpeg.substr(at + 2, 2));
    const std::string_view segment = jpeg.substr(at, 2 + (length[0] << 8 | length[1]));
    if (marker == kQuantizers && segment.size() > 4) read_quantizers(segment.substr(4), tables);
    if (marker == kFrameHeader) frame = segment;
    if (marker == kHuffmanTables) huffman += segment;
    at += segment.size();
  }
  if (at + 4 > jpeg.size() || frame.size() != kFrameHeaderBytes) return {};

  const auto table_of = [&](int component) { return tables[frame[kTableAt[component]] & 3]; };
  const std::string luma = table_of(0);
  const std::string chroma = table_of(1);
  if (luma.empty() || chroma.empty() || chroma != table_of(2)) return {};
  frame[kTableAt[0]] = 0;
  frame[kTableAt[1]] = frame[kTableAt[2]] = 1;
  // Two tables, each after its number, make a segment of 132 bytes.
  constexpr std::string_view kStart = "\xFF\xD8\xFF\xDB\x00\x84\x00"sv;
  return fmt::format("{}{}\x01{}{}{}{}", kStart, without_markers(luma), without_markers(chroma),
                     frame, huffman, jpeg.substr(at));
}

}  // namespace mjpegd
