#pragma once

#include <memory>
#include <string_view>

#include "encoder/backend.h"
#include "proto/frame_limits.h"

namespace mjpegd {

/// Scales frames, for one thread at a time. Range and matrix stay as they are.
class Scaler {
 public:
  virtual ~Scaler() = default;

  /// `to` may have another pixel format of the same family. Its rows must have room for a vector
  /// past their ends.
  virtual Result<> scale(const Frame& from, Frame& to) = 0;
};

/// What reshaping needs and the engine does not have, so that the C library links to nothing else.
/// An engine without them takes no recipe that scales, turns or draws.
struct ReshapingTools {
  std::unique_ptr<Scaler> (*make_scaler)() = nullptr;
  void (*draw_caption)(Frame& frame, std::string_view text) = nullptr;
  void (*draw_card)(Frame& frame, std::string_view text) = nullptr;
};

/// What all the preprocessors and encoders of a process share. It must outlive them. Its destructor
/// finishes the frames in flight.
struct Engine {
  explicit Engine(std::unique_ptr<Backend> chosen, FrameLimits frame_limits = {},
                  ReshapingTools reshaping_tools = {})
      : limits(std::move(frame_limits)),
        tools(reshaping_tools),
        backend(*chosen),
        owned_backend_(std::move(chosen)) {}

  const FrameLimits limits;
  const ReshapingTools tools;
  Backend& backend;

 private:
  /// It is the last member, since the workers use the others until it is destroyed.
  std::unique_ptr<Backend> owned_backend_;
};

}  // namespace mjpegd
