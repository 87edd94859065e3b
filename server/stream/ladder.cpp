#include "server/stream/ladder.h"

#include <array>
#include <cmath>

#include "server/stream/viewer_keys.h"

namespace mjpegd {
namespace {

/// Below this, red or blue text of 12 pixels on a dark ground confuses 3, 8 and B. Full chroma does
/// not help, since such text has little luma, and it is the luma that carries its shape.
constexpr int kLegibleQuality = 50;

// The shares are the mean of six 1080p pictures at quality 80, and the last is that of a desktop.
// clang-format off
constexpr std::array<Ladder::Rung, Ladder::kRungs> kShrinking = {{
    {100, 100, 1}, {80, 100, 0.55}, {50, 100, 0.38},
    {50, 70, 0.2}, {45, 50, 0.105}, {45, 33, 0.055}, {40, 20, 0.022},
    {0, 100, 0.62}}};
constexpr std::array<Ladder::Rung, Ladder::kRungs> kOfOneSize = {{
    {100, 100, 1}, {80, 100, 0.55}, {50, 100, 0.38},
    {30, 100, 0.26}, {18, 100, 0.18}, {11, 100, 0.12}, {6, 100, 0.08},
    {0, 100, 0.62}}};
// clang-format on

}  // namespace

Ladder::Ladder(const RecipePatch& keys) : rungs_(gives_size(keys) ? kOfOneSize : kShrinking) {}

Recipe Ladder::recipe(Recipe top, int rung) const {
  Settings& settings = top.settings;
  // Viewers who adapt take only JPEG, and leave a stream's rungs when it changes to another codec.
  if (rung == 0 || settings.codec != Codec::jpeg) return top;
  top.quality_percent = rungs_[rung].quality;
  settings.coding = Coding::compact;
  if (rung == kLegible) {
    top.least_quality = kLegibleQuality;
    return top;  // A lower bitrate could take the quality anywhere.
  }
  settings.bitrate = std::llround(std::ceil(static_cast<double>(settings.bitrate) * share(rung)));
  top.reshaping.percent = rungs_[rung].size;
  return top;
}

double Ladder::share(int rung) const { return rungs_[rung].share; }

}  // namespace mjpegd
