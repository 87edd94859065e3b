#pragma once

#include <cstdint>
#include <deque>
#include <filesystem>
#include <functional>
#include <memory>
#include <string_view>
#include <vector>

#include "server/recordings/recording.h"

namespace mjpegd {

/// The writer's side of a Recording: its files in the order in which they were written. This is the
/// only class that deletes them.
///
/// A clock can be set back, so neither names nor file times tell that order. It is kept in
/// `cams/.door.mkv.order`, a name a line. Segments that are not in it count as the oldest. One with
/// a label counts only if it is in it, since people add a word to the name of a file to keep it.
class Segments {
 public:
  using Path = std::filesystem::path;

  /// With a `max_bytes` of 0, nothing is deleted. `on_deleted` may be null.
  Segments(Recording& recording, std::uintmax_t max_bytes,
           std::function<void(const Path&)> on_deleted = {});

  /// Looks at what is in the folder now, and tidies the order's file. No segment may be open.
  Result<> scan();
  /// Whether a scan has a use: others may have changed what counts against the limit, or the
  /// order's file may need tidying.
  [[nodiscard]] bool needs_scan() const;
  [[nodiscard]] std::vector<Path> files() const;

  /// Finds a name that no file has, for a new segment.
  [[nodiscard]] SegmentName free_name(WallTime first_frame, std::string_view label) const;
  /// Puts a new segment last in the order. `index` is null if it is complete already.
  void note_begun(const SegmentName& name, std::shared_ptr<const GrowingIndex> index = {});
  /// From now on it counts against the limit, and may be deleted.
  void note_finished(const SegmentName& name, std::uintmax_t disk_bytes);

  /// Deletes the oldest finished segments, and logs each, until so many other bytes fit in the
  /// limit too.
  Result<> make_room(std::uintmax_t bytes);

 private:
  struct Segment {
    SegmentName name;
    std::uintmax_t disk_bytes = 0;
  };

  [[nodiscard]] std::vector<SegmentName> read_order() const;
  void save_order();

  Recording& recording_;
  const std::uintmax_t max_bytes_;
  const std::function<void(const Path&)> on_deleted_;
  std::deque<Segment> finished_;  ///< Oldest first.
  std::uintmax_t finished_bytes_ = 0;
  std::size_t begun_since_scan_ = 0;
  /// The end of the order, if the disk was too full to store it.
  std::vector<SegmentName> unsaved_;
};

}  // namespace mjpegd
