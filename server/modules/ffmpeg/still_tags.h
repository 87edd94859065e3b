#pragma once

// What the files of still pictures say, and some versions of FFmpeg don't pass on.

#include <cstdint>
#include <string_view>

#include "engine/keys/input_format.h"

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

/// Of a whole PNG, WebP or TIFF; any other bytes have none. It fails for a kind that FFmpeg would
/// show wrongly or not at all.
Result<StillTags> read_still_tags(std::string_view file);

/// The same of the chunks of a PNG, without its signature.
StillTags read_png_tags(std::string_view chunks);

/// Says that `what`, such as "a tiled TIFF", is not read.
Error unreadable_picture(std::string_view what);

/// Takes a big-endian number of up to 4 bytes off the front. What is missing counts for nothing.
std::uint32_t take_big_endian(std::string_view& bytes, std::size_t count);

}  // namespace mjpegd
