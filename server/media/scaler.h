#pragma once

#include "encoder/frame.h"

struct SwsContext;

namespace mjpegd {

/// Scales frames with libswscale, for one thread at a time. Range and matrix stay as they are.
class Scaler {
 public:
  Scaler() = default;
  ~Scaler();
  Scaler(const Scaler&) = delete;
  Scaler& operator=(const Scaler&) = delete;

  /// `to` may have another pixel format of the same family. Its rows must have room for a vector
  /// past their ends.
  Result<> scale(const Frame& from, Frame& to);

 private:
  SwsContext* context_ = nullptr;
  FrameFormat from_;
  FrameFormat to_;
};

}  // namespace mjpegd
