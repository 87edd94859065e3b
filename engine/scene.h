#pragma once

#include <array>
#include <bitset>
#include <deque>
#include <memory>
#include <optional>

#include "encoder/base/worker_pool.h"
#include "encoder/steps/plane.h"
#include "engine/frame_allocator.h"
#include "engine/keys/reshaping.h"
#include "engine/noise_by_level.h"

namespace mjpegd {

/// What a frame shows, as far as is needed to tell a real change from noise. It never changes.
struct Scene {
  struct Thumbnail {
    std::shared_ptr<const Frame> picture;  ///< Planar, in 8 bits.
    std::array<int, 3> tolerances{};       ///< How far noise may move a sample of each plane.

    [[nodiscard]] Plane<std::uint8_t> plane(int channel) const {
      return channel_plane<std::uint8_t>(*picture, channel, picture->bytes.data());
    }
  };

  using Noise = std::array<NoiseByLevel::Deviations, 3>;

  Size size;  ///< Of the upright frame.
  /// The first shows what is small, and the second, which is a quarter as wide, what is faint.
  std::array<Thumbnail, 2> thumbnails;
  /// Of each plane of the first thumbnail. It is not set on a screen, or while it is not known.
  std::optional<Noise> noise;
  bool looks_like_screen = false;

  [[nodiscard]] int channels() const {
    return thumbnails[0].picture->format.pixels->channel_count();
  }
  [[nodiscard]] bool is_comparable_with(const Scene& other) const;
  /// Whether there is more than noise between the two, in the whole or in a part.
  [[nodiscard]] bool differs_from(const Scene& earlier, const std::optional<Rectangle>& part) const;
  /// How much of the whole, or of a part, differs by more than noise, from 0 to 1.
  [[nodiscard]] double share_changed(const Scene& earlier,
                                     const std::optional<Rectangle>& part) const;
};

/// Makes the scenes of one producer's frames, and learns their noise. It takes them in order.
class SceneReader {
 public:
  /// The sides of a frame over those of its first thumbnail, unless it comes smaller than that.
  static constexpr int kShrink = 4;

  /// Both must outlive it.
  SceneReader(const FrameLimits& limits, WorkerPool& workers)
      : workers_(workers), frames_(limits) {}

  /// `frame` is raw and upright, and may have been shrunk from `size`. Null if memory is short.
  std::shared_ptr<const Scene> read(const Frame& frame, Size size);

  /// For a frame with the pixels of the one before. Null if that had no scene.
  std::shared_ptr<const Scene> repeat();

 private:
  std::shared_ptr<const Frame> shrink(const Frame& frame, Size size);
  /// Whether three in four of the last frames were exactly as the one before.
  [[nodiscard]] bool mostly_still() const;
  void note_frame(bool changed);
  void set_tolerances(Scene& scene);
  void set_noise(Scene& scene, bool measures);

  WorkerPool& workers_;
  FrameAllocator frames_;
  std::shared_ptr<const Scene> last_;
  std::shared_ptr<const Scene> before_last_;  ///< Null unless it is comparable with `last_`.
  std::array<std::array<std::deque<int>, 3>, 2> recent_noise_;  ///< By thumbnail and plane.
  std::array<NoiseByLevel, 3> noise_;                           ///< By plane.
  std::bitset<16> changes_;  ///< Which of the last frames differed at all from the one before.
  std::size_t noted_ = 0;    ///< How many of those there have been.
};

}  // namespace mjpegd
