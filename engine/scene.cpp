#include "engine/scene.h"

#include <algorithm>
#include <cstdlib>
#include <vector>

#include "backends/registry.h"
#include "encoder/filters/shift_fit.h"
#include "encoder/steps/plane.h"
#include "engine/scaling.h"
#include "engine/screen_detection.h"

namespace mjpegd {
namespace {

using Samples = Plane<std::uint8_t>;

/// A thumbnail's tolerance is `least`, which covers the flicker of compressed video, and more by
/// its noise. What seems to be more noise than `most_noise` is movement.
struct Sensitivity {
  int least;
  int most_noise;
};
constexpr std::array<Sensitivity, 2> kSensitivities = {{{8, 16}, {4, 6}}};

constexpr std::size_t kNoiseHistory = 90;  ///< Frames.

/// The samples that differ by more than `tolerance`, in a part of a picture of that size.
int count_changes(const Samples& a, const Samples& b, int tolerance, Size size, Rectangle part) {
  const auto span = [](int first, int length, int pixels, int samples) {
    return std::pair(first * samples / pixels,
                     std::min(divide_up((first + length) * samples, pixels), samples));
  };
  const auto [left, right] = span(part.x, part.size.width, size.width, a.size.width);
  const auto [top, bottom] = span(part.y, part.size.height, size.height, a.size.height);
  const auto most = static_cast<std::uint16_t>(2 * tolerance);
  int count = 0;
  for (int y = top; y < bottom; ++y) {
    const std::uint8_t* first = a.row(y);
    const std::uint8_t* second = b.row(y);
    std::uint16_t in_row = 0;
    for (int x = left; x < right; ++x) {
      // One unsigned comparison tests both directions, in a form that compilers vectorise.
      in_row += static_cast<std::uint16_t>(first[x] - second[x] + tolerance) > most ? 1 : 0;
    }
    count += in_row;
  }
  return count;
}

/// How differently two neighbours change, at most, in nine tenths of the picture. A change of light
/// or a plain surface that moves leaves this at zero. The noisiest parts decide it, as they must.
int noise_between(const Samples& a, const Samples& b, int most) {
  const int row_step = divide_up(a.size.height, 32);
  std::vector<int> counts(most + 1);
  int left = 0;
  for (int y = row_step / 2; y < a.size.height; y += row_step) {
    const std::uint8_t* first = a.row(y);
    const std::uint8_t* second = b.row(y);
    for (int x = 1; x < a.size.width; x += 2, ++left)
      ++counts[std::min(std::abs(first[x] - second[x] - first[x - 1] + second[x - 1]), most)];
  }
  const int tenth = left / 10;
  int noise = 0;
  while ((left -= counts[noise]) > tenth) ++noise;
  return noise;
}

bool has_shifted(const Samples& a, const Samples& b) {
  filters::ShiftFit fit;
  for (int y = 1; y < a.size.height - 1; y += divide_up(a.size.height, 24)) {
    for (int x = 1; x < a.size.width - 1; x += divide_up(a.size.width, 80))
      fit.add(a.row(y) + x, b.row(y) + x, static_cast<int>(a.stride), static_cast<int>(b.stride));
  }
  return fit.explained() > 0.1;
}

}  // namespace

bool Scene::is_comparable_with(const Scene& other) const {
  const FrameFormat& first = thumbnails[0].picture->format;
  const FrameFormat& second = other.thumbnails[0].picture->format;
  return size == other.size && first.pixels == second.pixels && first.width == second.width &&
         first.height == second.height;
}

bool Scene::differs_from(const Scene& earlier, const std::optional<Rectangle>& part) const {
  if (this == &earlier) return false;
  if (!is_comparable_with(earlier)) return true;
  for (std::size_t t = 0; t < thumbnails.size(); ++t) {
    for (int c = 0; c < channels(); ++c) {
      if (count_changes(thumbnails[t].plane(c), earlier.thumbnails[t].plane(c),
                        thumbnails[t].tolerances[c], size, part.value_or(Rectangle{size})) > 0)
        return true;
    }
  }
  return false;
}

double Scene::share_changed(const Scene& earlier, const std::optional<Rectangle>& part) const {
  if (this == &earlier) return 0;
  if (!is_comparable_with(earlier)) return 1;
  const Rectangle window = part.value_or(Rectangle{size});
  const double seen = 1.0 * window.size.width * window.size.height / size.width / size.height;
  double most = 0;
  for (int c = 0; c < channels(); ++c) {
    const Samples samples = thumbnails[0].plane(c);
    const int changed = count_changes(samples, earlier.thumbnails[0].plane(c),
                                      thumbnails[0].tolerances[c], size, window);
    most = std::max(most, changed / (seen * samples.size.width * samples.size.height));
  }
  return std::min(most, 1.0);
}

std::shared_ptr<const Scene> SceneReader::read(const Frame& frame, Size size) {
  const auto fine = shrink(frame, size);
  const auto coarse = fine ? shrink(*fine, {fine->format.width, fine->format.height}) : nullptr;
  if (!coarse) return last_ = nullptr;
  const auto scene = std::make_shared<Scene>(Scene{size, {{{fine}, {coarse}}}});
  scene->looks_like_screen = looks_like_screen(frame.format.pixels->depth == 8 ? frame : *fine);
  if (last_ && !scene->is_comparable_with(*last_)) last_ = nullptr;
  if (last_) set_tolerances(*scene);
  before_last_ = last_;
  return last_ = scene;
}

std::shared_ptr<const Scene> SceneReader::repeat() {
  note_frame(/*changed=*/false);
  return last_;
}

std::shared_ptr<const Frame> SceneReader::shrink(const Frame& frame, Size size) {
  const FrameFormat format = {
      .pixels = scalable_format(frame.format, /*quarter_turn=*/false),
      .width = std::min(divide_up(size.width, kShrink), frame.format.width),
      .height = std::min(divide_up(size.height, kShrink), frame.format.height)};
  const Result<std::shared_ptr<Frame>> small = frames_.allocate(format, Priority::recording);
  if (!small) return nullptr;
  scale_and_turn(frame, **small, 0, {}, resampling_kernel(), workers_);
  return *small;
}

bool SceneReader::mostly_still() const { return 4 * changes_.count() <= noted_; }

void SceneReader::note_frame(bool changed) {
  changes_ <<= 1;
  changes_[0] = changed;
  noted_ = std::min(noted_ + 1, changes_.size());
  if (noted_ < changes_.size() || !mostly_still()) return;
  // What such a source shows when it begins to move must not be learnt as its noise.
  for (auto& planes : recent_noise_) {
    for (std::deque<int>& recent : planes) recent.assign(kNoiseHistory, 0);
  }
}

void SceneReader::set_noise(Scene& scene, bool measures) {
  Scene::Noise all{};
  for (int c = 0; c < scene.channels(); ++c) {
    std::optional<Samples> earlier;
    if (before_last_) earlier = before_last_->thumbnails[0].plane(c);
    if (measures)
      noise_[c].measure(scene.thumbnails[0].plane(c), last_->thumbnails[0].plane(c), earlier);
    all[c] = noise_[c].deviations();
  }
  if (noise_[0].has_noise()) scene.noise = all;
}

void SceneReader::set_tolerances(Scene& scene) {
  int changed = 0;
  for (int c = 0; c < scene.channels(); ++c) {
    changed += count_changes(scene.thumbnails[0].plane(c), last_->thumbnails[0].plane(c), 0,
                             scene.size, {scene.size});
  }
  // A screen has no noise at all, so the least change to a small part of it is real. A larger
  // change may be the refresh of compressed video.
  const Size fine = scene.thumbnails[0].plane(0).size;
  const bool small = changed > 0 && changed <= fine.width * fine.height / 50;
  const bool was_still = noted_ == 0 ? small : mostly_still();
  note_frame(changed > 0);
  if (was_still && small) return;

  const bool shifted = has_shifted(scene.thumbnails[0].plane(0), last_->thumbnails[0].plane(0));
  if (!was_still) set_noise(scene, /*measures=*/!shifted);
  for (std::size_t t = 0; t < scene.thumbnails.size(); ++t) {
    const auto [least, most_noise] = kSensitivities[t];
    for (int c = 0; c < scene.channels(); ++c) {
      scene.thumbnails[t].tolerances[c] = least;
      if (shifted || was_still) continue;
      const int noise =
          noise_between(scene.thumbnails[t].plane(c), last_->thumbnails[t].plane(c), most_noise);
      // Movement adds to what is measured, and noise does not come suddenly.
      std::deque<int>& recent = recent_noise_[t][c];
      recent.push_back(noise);
      if (recent.size() > kNoiseHistory) recent.pop_front();
      std::vector<int> sorted(recent.begin(), recent.end());
      std::ranges::sort(sorted);
      const int usual = std::min(noise, sorted[sorted.size() / 3]);
      scene.thumbnails[t].tolerances[c] += 9 * usual / 4;
    }
  }
}

}  // namespace mjpegd
