#pragma once

// The limits on a playlist's text, which FFmpeg would parse at any size.

#include <memory>
#include <string>
#include <string_view>

#include "server/files/byte_input.h"
#include "server/sources/probe.h"

namespace mjpegd {

/// All of a playlist or another list, unless it is too long.
Result<std::string> read_list(ByteInput& input);

/// Gives that text again.
std::unique_ptr<ByteInput> replay_list(std::string text);

/// Checks all the HLS playlists of one opening of a source. A refusal has the code `bad_size`.
class PlaylistLimits {
 public:
  /// What FFmpeg may be given of the source's own playlist. Of its variants, only the best stay.
  Result<std::string> admit_first(std::string text, std::string_view url);

  /// The same for the playlist of a variant, and for any that is loaded again.
  Result<std::string> admit_segments(std::string text, std::string_view url);

  /// From now on FFmpeg loads only the one playlist that it plays, whose first segment it has read.
  void begin_playing() { playing_ = true; }

 private:
  void drop_repeated_init_section(std::string& text);

  bool playing_ = false;
  std::string init_section_;  ///< The line for it in the last playlist, if that had just one.
  std::size_t init_section_bytes_ = 0;  ///< FFmpeg keeps those of every playlist that it has read.
};

}  // namespace mjpegd
