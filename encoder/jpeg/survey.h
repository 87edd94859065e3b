#pragma once

#include <algorithm>
#include <numeric>

#include "encoder/jpeg/source.h"

namespace mjpegd::jpeg {

/// Successive MCUs, counted in scan order.
struct McuRange {
  int first = 0;
  int count = 0;

  [[nodiscard]] MJPEGD_SHARED int end() const { return first + count; }
};

/// The part of a frame whose symbols are counted to fit tables and predict sizes: short patches
/// along diagonals. Each patch lies in one MCU row, and its DC predictors start from zero.
class Survey {
 public:
  static constexpr int kPatchMcus = 16;

  Survey() = default;
  explicit Survey(const Geometry& geometry)
      : mcus_across_(geometry.mcus_across()), patches_across_(divide_up(mcus_across_, kPatchMcus)) {
    const int candidates = patches_across_ * geometry.mcus_down();
    period_ = std::clamp(candidates / 48, 1, 16);
    while (std::gcd(period_, patches_across_) != 1) ++period_;
    patches_ = divide_up(candidates, period_);
  }

  [[nodiscard]] MJPEGD_SHARED int patches() const { return patches_; }

  [[nodiscard]] MJPEGD_SHARED McuRange patch(int index) const {
    const int row = index * period_ / patches_across_;
    const int column = index * period_ % patches_across_ * kPatchMcus;
    return {row * mcus_across_ + column, std::min(+kPatchMcus, mcus_across_ - column)};
  }

  [[nodiscard]] int mcus() const {
    int total = 0;
    for (int index = 0; index < patches_; ++index) total += patch(index).count;
    return total;
  }

 private:
  int mcus_across_ = 0;
  int patches_across_ = 0;
  int period_ = 1;
  int patches_ = 0;
};

}  // namespace mjpegd::jpeg
