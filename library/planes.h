#pragma once

#include <functional>
#include <memory>
#include <span>

#include "encoder/base/frame.h"
#include "engine/keys/input_format.h"
#include "library/mjpegd.h"

namespace mjpegd::library {

/// Makes frames of a caller's planes.
class PlaneImporter {
 public:
  /// With `kept`, the encoder keeps a frame after its call has returned, so planes are copied.
  explicit PlaneImporter(const InputFormat& input, bool kept = false,
                         std::shared_ptr<MemoryBudget> memory = {});

  /// The next planes are of this input.
  void expect(const InputFormat& input);
  [[nodiscard]] const FrameFormat& format() const { return format_; }

  /// Planes that lie in one block are used in place. Others are copied, since back ends read a
  /// frame as one block: vectors run past the ends of rows, and a GPU takes it in one transfer.
  /// Unless this fails, `release` runs once the planes are no longer read.
  Result<std::shared_ptr<Frame>> frame_of(std::span<const mjpegd_plane> planes,
                                          std::function<void()> release);

 private:
  [[nodiscard]] Result<> check(std::span<const mjpegd_plane> planes) const;
  [[nodiscard]] std::shared_ptr<Frame> lend(std::span<const mjpegd_plane> planes,
                                            std::function<void()> release) const;
  Result<std::shared_ptr<Frame>> copy(std::span<const mjpegd_plane> planes);

  bool kept_;
  FrameFormat format_;
  FrameLayout layout_;  ///< That of a copy.
  FrameLayout tight_;
  BufferPool copies_;
};

}  // namespace mjpegd::library
