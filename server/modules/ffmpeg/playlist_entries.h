#pragma once

#include <list>
#include <optional>

#include "server/modules/ffmpeg/ffmpeg_reader.h"
#include "server/modules/ffmpeg/playlist.h"

namespace mjpegd {

/// Opens what an HLS playlist names, in FFmpeg's place. So each variant, key and segment is
/// verified as the playlist itself is, and is held to the limits.
class PlaylistEntries {
 public:
  /// The references must outlive this. What must not be passed over aborts the watchdog.
  PlaylistEntries(Fetcher& fetcher, Watchdog& watchdog) : fetcher_(fetcher), watchdog_(watchdog) {}

  PlaylistLimits& limits() { return limits_; }

  /// Null after a failure. `options` are those that FFmpeg has for its own protocols.
  AVIOContext* open(std::string_view url, const AVDictionary* options);
  void close(const AVIOContext* entry);

  /// Why an entry was last missed. FFmpeg goes on to the next one without a word.
  [[nodiscard]] const std::optional<Error>& failure() const { return failure_; }
  void forget_failure() { failure_.reset(); }

 private:
  Result<FfmpegReader::Setup> fetch(std::string_view url, const AVDictionary* options);

  Fetcher& fetcher_;
  Watchdog& watchdog_;
  PlaylistLimits limits_;
  std::list<FfmpegReader> open_;
  std::optional<Error> failure_;
};

}  // namespace mjpegd
