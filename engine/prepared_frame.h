#pragma once

#include <algorithm>
#include <cstdint>
#include <memory>
#include <optional>

#include "encoder/packet.h"
#include "engine/plan.h"
#include "engine/scene.h"
#include "engine/shared_result.h"

namespace mjpegd {

/// A frame as the Preprocessor passes it on. All that depends on earlier frames is settled in it,
/// so its bytes are the same whichever encoder takes it, and whenever.
///
/// Its first receiver may still set its stamp and `sharing`. Once an encoder has it, only the
/// shared results change.
struct PreparedFrame {
  /// What the encoders of this frame do only once between them, which follows from their plans.
  struct Sharing {
    int encoders = 0;
    /// Shared work has that of the most important encoder, whichever encoder begins it.
    Priority priority = Priority::viewer;
    /// A JPEG is shrunk no further than this as it is decoded, so that one decoding serves all.
    int shrink = Conversion::kMostShrink;
    std::optional<Recipe> encoding;  ///< That of the producer's reply, if the stream has it too.

    void add(const Plan& plan, Priority its_priority) {
      if (plan.route != Plan::Route::encode) return;
      ++encoders;
      priority = std::min(priority, its_priority);
      shrink = std::min(shrink, plan.conversion.shrink);
    }
  };

  /// The frame after steps that depend on earlier frames.
  struct Stage {
    Filtering filtering;                 ///< What has been done to it.
    std::shared_ptr<const Frame> frame;  ///< Its stamp may be that of an earlier one.
  };

  PreparedFrame(std::shared_ptr<Frame> raw, std::uint64_t number)
      : frame(std::move(raw)),
        input(frame->format),
        upright(upright_format(input)),
        content(number) {}

  std::shared_ptr<Frame> frame;        ///< As it came, unless the Preprocessor needed its pixels.
  const FrameFormat input;             ///< As it came.
  const FrameFormat upright;           ///< What output keys apply to.
  std::uint64_t content;               ///< Frames with the same number have the same pixels.
  std::optional<Error> fault;          ///< Why it can't be encoded.
  std::shared_ptr<const Scene> scene;  ///< Null unless somebody has `idle_fps`, `hold` or `adapt`.
  std::optional<Stage> denoised;       ///< After the temporal denoiser.
  std::optional<Stage> held;           ///< After that and `hold`.
  std::string_view card_text;          ///< What it says, if it is stamped as a card.
  Sharing sharing;

  SharedResult<Conversion, std::shared_ptr<Frame>> converted;
  SharedResult<Filtering, std::shared_ptr<const Frame>> filtered;
  SharedResult<Recipe, Packet> encoded;
};

}  // namespace mjpegd
