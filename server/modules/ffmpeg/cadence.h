#pragma once

#include <algorithm>
#include <chrono>
#include <cmath>
#include <cstdint>

namespace mjpegd {

/// Measures a file's frame rate from the times of its frames. For AVI, which has evenly spaced
/// slots in place of times, it also gives each frame its slot.
class Cadence {
 public:
  using Seconds = std::chrono::duration<double>;

  /// `guess` stands until the frames show otherwise. With `fills_pauses`, a pause takes empty
  /// slots, so that the frames after it play when they are due.
  Cadence(Seconds guess, bool fills_pauses) : guess_(guess), fills_pauses_(fills_pauses) {}

  /// Takes the next frame's time, counted from the first frame, and gives its slot.
  std::int64_t place(Seconds time) {
    if (slot_ >= 0 && fills_pauses_) slot_ += empty_slots(time - time_);
    time_ = time;
    return ++slot_;
  }

  /// The length of a slot, at which the file lasts as long as its frames took.
  [[nodiscard]] Seconds period() const {
    const auto slots = static_cast<double>(slot_);
    if (slot_ <= 0 || std::chrono::abs(time_ - slots * guess_) < kRounding) return guess_;
    return std::max(time_ / slots, kRounding);
  }

  /// Whether frames have sped up so much that one spacing no longer suits them all.
  [[nodiscard]] bool outrun() const { return -lag_ > std::max(kMostLag, 4 * period()); }

 private:
  static constexpr Seconds kRounding{0.001};
  static constexpr Seconds kShortestPause{1};
  /// Jitter, and the clump of frames that a camera may begin with, stay well below this.
  static constexpr Seconds kMostLag{2};
  static constexpr Seconds kShortestEmptySlot{0.008};
  static constexpr std::int64_t kSlotsToKnowAPause = 3;
  static constexpr std::int64_t kSlotsToKnowTheRate = 8;

  std::int64_t empty_slots(Seconds gap) {
    const Seconds slot = std::max(period(), kShortestEmptySlot);
    if (slot_ >= kSlotsToKnowAPause && gap > std::max(kShortestPause, 4 * slot))
      return std::llround(gap / slot) - 1;
    if (slot_ < kSlotsToKnowTheRate || time_ < kMostLag) return 0;
    lag_ += gap - period();
    if (lag_ < std::max(kMostLag, 4 * slot)) return 0;
    const double empty = std::floor(lag_ / slot);
    lag_ -= empty * slot;
    return std::llround(empty);
  }

  Seconds guess_;
  bool fills_pauses_;
  std::int64_t slot_ = -1;
  Seconds time_{};  ///< Of the newest frame.
  Seconds lag_{};   ///< How much longer the frames have taken than their slots.
};

}  // namespace mjpegd
