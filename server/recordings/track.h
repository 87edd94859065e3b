#pragma once

#include <memory>
#include <string>
#include <vector>

#include "engine/keys/recipe_patch.h"
#include "server/recordings/recording.h"
#include "server/recordings/segment_file.h"

namespace mjpegd {

/// An output that writes files, as playback sees it.
struct Track {
  std::shared_ptr<Recording> recording;
  RecipePatch keys;  ///< The output's own.
  int output = 0;    ///< Its place among the stream's outputs in the status.
  Occasions::When when = Occasions::When::always;
};

/// What can be played of one stream on this node.
struct Playback {
  std::vector<Track> tracks;
  bool for_viewers = false;  ///< Otherwise it is only for the admin.
};

/// Which frame is meant, by a time.
enum class Seek : std::uint8_t {
  at,      ///< The last at or before it, unless the time lies in a gap.
  latest,  ///< The same, however long before.
  after,   ///< The first after it.
};

/// One page of a listing.
struct SpanPage {
  std::vector<Span> spans;
  std::optional<WallTime> next;  ///< No span that was left out begins before this.
};

/// Finds the frames and the spans of a track. It keeps its file open, so that a frame near the last
/// one costs little. For one thread at a time, which it may block.
class TrackReader {
 public:
  /// `limits` must outlive it.
  TrackReader(Track track, const FrameLimits& limits) : track_(std::move(track)), limits_(limits) {}

  [[nodiscard]] const Track& track() const { return track_; }

  /// `streams` is the stream's present recipe, whose keys tell what pause is no gap.
  Result<std::optional<RecordedFrame>> find(Seek seek, WallTime time, const Recipe& streams);

  /// The spans that have a part between the two times. Of those that begin there it gives at most
  /// `limit`, and fewer if the deadline passes.
  Result<SpanPage> list(WallTime from, WallTime to, std::size_t limit, const Recipe& streams,
                        std::chrono::steady_clock::time_point deadline);

 private:
  using Duration = WallTime::duration;

  /// Gives whether `file_` is that file now.
  Result<bool> open(const SegmentName& name);
  Result<std::optional<RecordedFrame>> first_after(WallTime time);
  Result<std::optional<RecordedFrame>> last_by(WallTime time, bool over_gaps, Duration period);
  /// How long the last frame of a file stands before a gap begins.
  [[nodiscard]] Duration hold_after(const SegmentName& name, Duration period) const;
  [[nodiscard]] Duration slowest_period(const Recipe& streams) const;
  Result<std::optional<Span>> span_of(const SegmentName& name);
  /// The span of the stills from `name` up to a gap or to `to`. It moves `name` to its last still.
  Result<std::optional<Span>> span_of_stills(SegmentName& name, WallTime to, Duration period);

  Track track_;
  const FrameLimits& limits_;
  std::unique_ptr<SegmentFile> file_;
  /// The last answer of first_after(), and the time that was asked for. Where tracks are merged,
  /// most are asked again and again for a frame whose turn has not come.
  std::optional<RecordedFrame> coming_;
  WallTime coming_after_;
};

}  // namespace mjpegd
