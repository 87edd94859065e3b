#pragma once

#include <cstddef>
#include <optional>
#include <string>
#include <string_view>

#include "encoder/base/frame.h"
#include "encoder/base/text.h"

// A recorded frame carries its times and metadata in a comment of its own JPEG or JPEG 2000
// codestream, so they last through every container and every copy. docs/replay.md has the format.

namespace mjpegd {

/// Where a picture's comment lies, and what it says.
struct StampComment {
  std::size_t at = 0;
  std::size_t bytes = 0;  ///< With its marker.
  FrameStamp stamp;       ///< It has only `arrival`, `pts` and `meta`.
  Fields more;            ///< Its other keys.
};

/// The picture with a comment of the stamp's `arrival`, `pts` and `meta`, in place of any that it
/// had. Bytes that are neither a JPEG nor a codestream stay as they are.
std::string with_stamp_comment(std::string_view picture, const FrameStamp& stamp,
                               const Fields& more = {});

/// `picture` may be only the start of one. A file can hold anything, so `meta` is printable ASCII
/// of a bounded length, but need not be JSON.
std::optional<StampComment> find_stamp_comment(std::string_view picture);

}  // namespace mjpegd
