#pragma once

#include <chrono>
#include <cstdint>
#include <deque>
#include <filesystem>
#include <optional>
#include <string_view>
#include <vector>

#include "encoder/base/result.h"

namespace mjpegd {

/// The files of one recording, or the stills of one output, in the order in which they were
/// written. For `cams/door.mkv` they are such as `cams/door-20260131-235959-250.mkv`, named by the
/// UTC time of their first frame. This is the only class that deletes them.
///
/// A clock can be set back, so neither names nor file times tell that order. It is kept in
/// `cams/.door.mkv.order`, a name a line. Segments that are not in it count as the oldest.
class Segments {
 public:
  using Path = std::filesystem::path;
  /// The digits in a name, such as 20260131235959250. Millions of whole names would not fit in
  /// memory.
  using Stamp = std::uint64_t;

  static Path path_of(const Path& recording, Stamp stamp);

  /// With a `max_bytes` of 0, nothing is deleted.
  Segments(Path recording, std::uintmax_t max_bytes);

  /// Looks at what is in the folder now, and tidies the order's file. No segment may be open.
  Result<> scan();
  /// Whether a scan has a use: others may have changed what counts against the limit, or the
  /// order's file may need tidying.
  [[nodiscard]] bool needs_scan() const;
  [[nodiscard]] std::vector<Path> files() const;

  /// Finds a name that no file has, for a new segment.
  [[nodiscard]] Path free_name(std::chrono::system_clock::time_point first_frame) const;
  /// Puts a new segment last in the order.
  void note_begun(const Path& file);
  /// From now on it counts against the limit, and may be deleted.
  void note_finished(const Path& file, std::uintmax_t disk_bytes);

  /// Deletes the oldest finished segments, and logs each, until so many other bytes fit in the
  /// limit too.
  Result<> make_room(std::uintmax_t bytes);

 private:
  struct Segment {
    Stamp stamp = 0;
    std::uintmax_t disk_bytes = 0;
  };

  [[nodiscard]] std::optional<Stamp> stamp_of(std::string_view name) const;
  [[nodiscard]] std::vector<Stamp> read_order() const;
  void save_order();

  const Path recording_;
  const std::string stem_;
  const std::string extension_;
  const std::uintmax_t max_bytes_;
  std::deque<Segment> finished_;  ///< Oldest first.
  std::uintmax_t finished_bytes_ = 0;
  std::size_t begun_since_scan_ = 0;
  std::vector<Stamp> unsaved_;  ///< The end of the order, if the disk was too full to store it.
};

}  // namespace mjpegd
