#pragma once

#include <array>

namespace mjpegd::filters {

/// Finds how much of the change between two pictures a small shift explains. A shift explains none
/// of the noise.
class ShiftFit {
 public:
  /// Adds one sample of each picture, with its four neighbours. Rows are so many samples apart.
  template <class T>
  void add(const T* now, const T* before, int now_pitch, int before_pitch) {
    const double change = *now - *before;
    const std::array<int, 2> slopes = {
        now[1] + before[1] - now[-1] - before[-1],
        now[now_pitch] + before[before_pitch] - now[-now_pitch] - before[-before_pitch]};
    changes_ += change * change;
    for (const int axis : {0, 1}) {
      products_[axis] += change * slopes[axis];
      slopes_[axis] += 1.0 * slopes[axis] * slopes[axis];
    }
  }

  /// The share of the change that is explained, from 0 to about 1.
  [[nodiscard]] double explained() const {
    return (products_[0] * products_[0] / slopes_[0] + products_[1] * products_[1] / slopes_[1]) /
           changes_;
  }

 private:
  std::array<double, 2> products_{};
  std::array<double, 2> slopes_ = {1, 1};
  double changes_ = 1;
};

}  // namespace mjpegd::filters
