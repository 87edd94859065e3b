#pragma once

#include <memory>
#include <string_view>

#include "encoder/backend.h"
#include "encoder/base/frame_limits.h"

namespace mjpegd {

struct Recipe;

/// Makes one planar frame from another of the same size, for one thread at a time.
class PictureFilter {
 public:
  virtual ~PictureFilter() = default;
  virtual Result<> apply(const Frame& from, Frame& to) = 0;
};

struct JpegDecoding {
  int shrink = 1;       ///< The sides are divided by this, and rounded up.
  bool masked = false;  ///< The JPEG then fails if surplus data may have moved its picture.
  WorkerPool* workers = nullptr;
};

/// The work on pictures that other libraries do. It is handed to the engine, so that the C library
/// links to nothing else. An engine without it takes only raw SDR frames, and no recipe that
/// draws or deinterlaces.
struct PictureTools {
  Size (*draw_clock)(Frame& frame, std::string_view text) = nullptr;
  void (*draw_card)(Frame& frame, std::string_view text) = nullptr;
  Result<Size> (*draw_caption)(Frame& frame, std::string_view text, int top) = nullptr;
  Result<> (*decode_jpeg)(const Frame& from, const JpegDecoding& how, Frame& to) = nullptr;
  std::unique_ptr<PictureFilter> (*make_deinterlacer)() = nullptr;
  std::unique_ptr<PictureFilter> (*make_tone_mapper)() = nullptr;
  /// Fails if the recipe needs a tool that is not installed.
  Result<> (*check_recipe)(const Recipe& recipe) = [](const Recipe&) { return Result<>(); };
};

/// What all the preprocessors and encoders of a process share. It must outlive them. Its destructor
/// finishes the frames in flight.
struct Engine {
  explicit Engine(std::unique_ptr<Backend> chosen, FrameLimits frame_limits = {},
                  PictureTools picture_tools = {})
      : limits(std::move(frame_limits)),
        tools(picture_tools),
        backend(*chosen),
        owned_backend_(std::move(chosen)) {}

  const FrameLimits limits;
  const PictureTools tools;
  Backend& backend;

 private:
  /// It is the last member, since the workers use the others until it is destroyed.
  std::unique_ptr<Backend> owned_backend_;
};

}  // namespace mjpegd
