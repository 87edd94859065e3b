#pragma once

#include <cstdint>
#include <memory>
#include <optional>

#include "encoder/packet.h"
#include "engine/converter.h"
#include "engine/keys/recipe.h"
#include "engine/scene.h"
#include "engine/shared_result.h"

namespace mjpegd {

/// A frame as the Preprocessor passes it on. All that depends on earlier frames is settled in it,
/// so its bytes are the same whichever encoder takes it, and whenever.
///
/// Its first receiver may still set its stamp and `sharing`. Once an encoder has it, only the
/// shared results change.
struct PreparedFrame {
  /// What the encoders of this frame do only once between them.
  struct Sharing {
    /// If not set, the back end filters as it encodes, which on a GPU is one trip.
    bool filter = false;
    std::optional<Recipe> encoding;  ///< A recipe that two encoders may have: a reply's.
    /// Of the most important encoder. Shared work has it, whichever encoder begins the work.
    Priority priority = Priority::viewer;
    /// A JPEG is shrunk no further than this as it is decoded, so that one decoding serves all.
    int shrink = Conversion::kMostShrink;
  };

  /// The frame after a filter that needs those before it, for the recipes that have these two.
  struct Denoised {
    Conversion conversion;
    Filters filters;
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
  std::shared_ptr<const Scene> scene;  ///< Null unless somebody has `idle_fps`.
  std::optional<Denoised> denoised;
  std::string_view card_text;  ///< What it says, if it is stamped as a card.
  Sharing sharing;

  SharedResult<Conversion, std::shared_ptr<Frame>> converted;
  SharedResult<std::pair<Conversion, Filters>, std::shared_ptr<const Frame>> filtered;
  SharedResult<Recipe, Packet> encoded;
};

}  // namespace mjpegd
