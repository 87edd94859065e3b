#pragma once

#include <list>
#include <memory>
#include <mutex>

#include "engine/engine.h"
#include "engine/frame_allocator.h"
#include "engine/plan.h"

namespace mjpegd {

/// Makes the pixels that back ends read from frames as producers give them. Each step returns the
/// same frame if it has nothing to do. Thread-safe, but for deinterlace().
class Converter {
 public:
  using Converted = Result<std::shared_ptr<Frame>>;

  /// All three must outlive it. Without `workers`, the caller's thread does all the work.
  Converter(const PictureTools& tools, const FrameLimits& limits, WorkerPool* workers)
      : tools_(tools), limits_(limits), workers_(workers), frames_(limits) {}

  [[nodiscard]] static bool changes(const Frame& frame, const Conversion& conversion);

  /// Decodes or unpacks, masks, turns upright, maps tones and applies levels.
  Converted convert(std::shared_ptr<Frame> frame, const Conversion& conversion, Priority priority);

  /// Decodes or unpacks, masks, and deinterlaces. It remembers the frame before, so the frames of
  /// one producer must come in order.
  Converted deinterlace(std::shared_ptr<Frame> frame, const Mask& mask, Priority priority);
  void forget_last_frame() { deinterlacer_.reset(); }

 private:
  Converted unpack(std::shared_ptr<Frame> frame, const Conversion& conversion, Priority priority);
  Converted unpack_and_mask(std::shared_ptr<Frame> frame, const Conversion& conversion,
                            Priority priority);
  Converted make_planar(std::shared_ptr<Frame> frame, Priority priority);
  Converted turn_upright(std::shared_ptr<Frame> frame, Priority priority);
  Converted map_tones(std::shared_ptr<Frame> frame, Priority priority);
  Converted stretch_levels(const Frame& frame, Levels levels, Priority priority);

  /// A frame of that format, which `fill(frame)` has made from `source`. Meanwhile `work_bytes`
  /// count against the memory, for what a tool allocates by itself.
  template <class Fill>
  Converted derive(const Frame& source, const FrameFormat& format, Priority priority,
                   std::size_t work_bytes, Fill fill);

  const PictureTools& tools_;
  const FrameLimits& limits_;
  WorkerPool* workers_;
  FrameAllocator frames_;
  std::unique_ptr<PictureFilter> deinterlacer_;

  std::mutex mutex_;
  std::list<std::unique_ptr<PictureFilter>> idle_tone_mappers_;
};

}  // namespace mjpegd
