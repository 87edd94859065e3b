#pragma once

#include <optional>
#include <vector>

#include "engine/pipeline.h"
#include "server/recordings/framing.h"
#include "server/recordings/track.h"

namespace mjpegd {

/// Whether `one` answers the search better than `other`. Of two that are as good, neither does.
bool is_nearer(Seek seek, const Packet& one, const Packet& other);

/// The recorded frames of one stream on this node, as one viewer may see them. It joins the tracks
/// into one timeline. For one thread at a time, which it may block.
class Replay : NoCopy {
 public:
  struct Setup {
    std::string stream;
    std::vector<Track> tracks;  ///< A frame that several have is taken from the first.
    PastViewer viewer;
    std::optional<Codec> codec;  ///< If it is not set, frames keep theirs.
  };

  Replay(const Engine& engine, Setup setup);

  /// `streams` is the stream's present recipe, whose mask and crop hold for the past too.
  Result<std::optional<Packet>> find(Seek seek, WallTime time, const Recipe& streams);

 private:
  Result<Packet> show(const RecordedFrame& frame, const Track& track, const Recipe& streams);
  Result<Packet> encode(const Packet& recorded, const Recipe& recipe);

  const Engine& engine_;
  const Setup setup_;
  std::vector<TrackReader> readers_;
  std::optional<Pipeline> pipeline_;
};

}  // namespace mjpegd
