#include "server/stream/ladder.h"

#include <array>
#include <cmath>

#include "server/stream/viewer_keys.h"

namespace mjpegd {
namespace {

// The shares are the mean of six 1080p pictures at quality 80.
// clang-format off
constexpr std::array<Ladder::Rung, Ladder::kRungs> kShrinking = {{
    {100, 100, 1}, {80, 100, 0.55}, {50, 100, 0.38},
    {50, 70, 0.2}, {45, 50, 0.105}, {45, 33, 0.055}, {40, 20, 0.022}}};
constexpr std::array<Ladder::Rung, Ladder::kRungs> kOfOneSize = {{
    {100, 100, 1}, {80, 100, 0.55}, {50, 100, 0.38},
    {30, 100, 0.26}, {18, 100, 0.18}, {11, 100, 0.12}, {6, 100, 0.08}}};
// clang-format on

}  // namespace

Ladder::Ladder(const RecipePatch& keys) : rungs_(gives_size(keys) ? kOfOneSize : kShrinking) {}

Recipe Ladder::recipe(Recipe top, int rung) const {
  Settings& settings = top.settings;
  // Viewers who adapt take only JPEG, and leave a stream's rungs when it changes to another codec.
  if (rung == 0 || settings.codec != Codec::jpeg) return top;
  top.quality_percent = rungs_[rung].quality;
  settings.coding = Coding::compact;
  settings.bitrate = std::llround(std::ceil(static_cast<double>(settings.bitrate) * share(rung)));
  top.reshaping.percent = rungs_[rung].size;
  return top;
}

double Ladder::share(int rung) const { return rungs_[rung].share; }

}  // namespace mjpegd
