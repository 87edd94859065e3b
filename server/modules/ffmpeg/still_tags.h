#pragma once

// What the files of still pictures say, and some versions of FFmpeg don't pass on.

#include <string_view>

#include "engine/keys/input_format.h"
#include "server/files/byte_input.h"

namespace mjpegd {

struct StillTags {
  Orientation orientation;
  ColourProfile profile;

  /// Adds what the container has not said.
  void fill_in(InputOptions& tags) const {
    if (tags.orientation == Orientation{}) tags.orientation = orientation;
    if (tags.profile.empty()) tags.profile = profile;
  }
};

/// Reads the tags of a whole PNG, WebP or TIFF. Any other bytes have none. It fails for a kind that
/// FFmpeg would show wrongly or not at all.
Result<StillTags> read_still_tags(std::string_view file);

/// Reads them from the chunks of a PNG, without its signature.
StillTags read_png_tags(std::string_view chunks);

/// Says that `what`, such as "a tiled TIFF", is not read.
Error unreadable_picture(std::string_view what);

/// The tags of the main picture of an AVIF or HEIC, which older versions of FFmpeg ignore. Any
/// other input has none. It only peeks, and fails for a picture that is put together from others.
Result<StillTags> read_heif_tags(ByteInput& input);

}  // namespace mjpegd
