#pragma once

#include <chrono>
#include <cstdint>
#include <deque>
#include <filesystem>
#include <string>
#include <vector>

#include "encoder/result.h"

namespace mjpegd {

/// The files of one recording, in the order in which they were written. For `cams/door.mkv` they
/// are such as `cams/door-20260131-235959-250.mkv`, named by the UTC time of their first frame.
///
/// A clock can be set back, so neither names nor file times tell that order. It is kept in
/// `cams/.door.mkv.order`, a name a line. Segments that are not in it count as the oldest.
class Segments {
 public:
  using Path = std::filesystem::path;

  explicit Segments(Path recording);

  /// Looks at what is in the folder now.
  Result<> scan();
  [[nodiscard]] std::vector<Path> files() const;

  /// Creates the folder if need be, and names a new segment. It counts from the next scan().
  Result<Path> begin_segment(std::chrono::system_clock::time_point first_frame);

  /// Deletes the oldest segments until the others take at most so many bytes.
  Result<> shrink_to(std::uintmax_t bytes);

  /// A hidden file beside the segments, which is not one of them.
  [[nodiscard]] Path side_file(std::string_view suffix) const;

 private:
  struct Segment {
    Path file;
    std::uintmax_t bytes = 0;
  };

  [[nodiscard]] bool is_segment(const Path& file) const;
  void save_order() const;

  const Path recording_;
  const Path folder_;
  std::vector<std::string> order_;  ///< It outlasts a disk that is too full to store it.
  std::deque<Segment> finished_;    ///< Oldest first.
  std::uintmax_t finished_bytes_ = 0;
};

}  // namespace mjpegd
