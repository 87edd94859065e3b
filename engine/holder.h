#pragma once

#include <chrono>
#include <memory>
#include <vector>

#include "engine/frame_allocator.h"
#include "engine/scene.h"

namespace mjpegd {

/// `hold`: gives the regions of a picture that have changed only by noise their last pixels again.
/// It takes one producer's frames, in order.
class Holder {
 public:
  /// All regions are renewed in turn within this time, which leaves room under the promised 5 s.
  static constexpr std::chrono::duration<double> kRenewal{4.5};

  /// The limits must outlive it.
  explicit Holder(const FrameLimits& limits) : frames_(limits) {}

  /// `frame` is raw and upright, and `scene` was read from it at its full size.
  Result<std::shared_ptr<const Frame>> hold(const Frame& frame,
                                            const std::shared_ptr<const Scene>& scene);

 private:
  /// A flag for each region, row by row.
  using Regions = std::vector<std::uint8_t>;

  void start_over(const Frame& frame, const std::shared_ptr<const Scene>& scene);
  /// How far each region is from its held pixels, where 1 is more than noise could make it.
  [[nodiscard]] std::vector<float> distances(const Scene& scene, const Scene::Noise& noise) const;
  [[nodiscard]] Regions find_changes(const std::vector<float>& distance) const;
  void add_rows_that_are_due(Regions& renewed, std::chrono::duration<double> period);
  void renew_thumbnail(const Regions& renewed, const Scene& scene);
  void compose(const Regions& renewed, const Frame& frame, Frame& out) const;

  FrameAllocator frames_;
  std::shared_ptr<const Frame> held_;
  std::shared_ptr<const Scene> last_scene_;
  Size region_;  ///< In pixels.
  Size grid_;    ///< In regions.
  /// Each plane of the scenes' first thumbnail, with every region as it was when last renewed.
  std::array<std::vector<std::uint8_t>, 3> thumbnail_;
  Regions changed_;      ///< In the last frame.
  double next_row_ = 0;  ///< How far the renewal has come, in rows of regions.
};

}  // namespace mjpegd
