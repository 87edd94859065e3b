#include "engine/screen_detection.h"

#include <algorithm>
#include <cstdint>
#include <cstdlib>

#include "encoder/steps/plane.h"

namespace mjpegd {
namespace {

constexpr int kRowsLookedAt = 40;
constexpr int kMostShading = 3;
constexpr int kLeastEdge = 24;
constexpr int kLeastFlatRun = 3;
/// Bars at the sides of a picture, or a mask, give a row this many edges.
constexpr int kEdgesOfBars = 2;

/// How samples compare with their left neighbours.
struct Neighbours {
  int all = 0;
  int equal = 0;
  int shaded = 0;
  int drawn_edges = 0;  ///< Sharp steps that end a run of equal samples.

  void add_row(const std::uint8_t* row, int width, int step) {
    int run = 0;
    int edges = 0;
    for (int x = 1; x < width; ++x, row += step) {
      const int difference = std::abs(row[step] - row[0]);
      equal += difference == 0 ? 1 : 0;
      shaded += difference > 0 && difference <= kMostShading ? 1 : 0;
      edges += difference >= kLeastEdge && run >= kLeastFlatRun ? 1 : 0;
      run = difference == 0 ? run + 1 : 0;
    }
    all += width - 1;
    drawn_edges += std::max(edges - kEdgesOfBars, 0);
  }
};

}  // namespace

bool looks_like_screen(const Frame& frame) {
  const int luma_or_green = frame.format.pixels->family == PixelFormat::Family::rgb ? 1 : 0;
  const auto plane = channel_plane<std::uint8_t>(frame, luma_or_green, frame.bytes.data());
  // An odd step does not keep to the gaps between lines of text of the usual heights.
  const int row_step = plane.size.height / kRowsLookedAt | 1;
  Neighbours seen;
  for (int y = row_step / 2; y < plane.size.height; y += row_step)
    seen.add_row(plane.row(y), plane.size.width, plane.step);

  const bool mostly_flat = 2 * seen.equal > seen.all && 8 * seen.shaded < seen.equal;
  // This finds a window of text beside a video or a wallpaper.
  const bool has_text = 4 * seen.equal > seen.all && seen.drawn_edges > seen.all / 1000;
  return mostly_flat || has_text;
}

}  // namespace mjpegd
