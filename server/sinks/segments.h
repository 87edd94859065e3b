#pragma once

#include <chrono>
#include <cstdint>
#include <deque>
#include <filesystem>
#include <string>
#include <vector>

#include "encoder/result.h"

namespace mjpegd {

Error frame_exceeds_disk(std::uintmax_t max_bytes);

/// The files of one recording, or the stills of one output, in the order in which they were
/// written. For `cams/door.mkv` they are such as `cams/door-20260131-235959-250.mkv`, named by the
/// UTC time of their first frame.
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

  /// Creates the folder if need be, scans it, and saves the order.
  Result<> prepare_folder();

  /// Does that, and names a new segment. It counts from the next scan().
  Result<Path> begin_segment(std::chrono::system_clock::time_point first_frame);

  /// Makes a file of so many bytes the newest segment, without a scan.
  Result<> add_finished(const Path& draft, std::chrono::system_clock::time_point time,
                        std::uintmax_t bytes);

  /// Deletes the oldest segments until the others take at most so many bytes, and are at most so
  /// many.
  Result<> shrink_to(std::uintmax_t bytes, std::size_t count = SIZE_MAX);

  /// A hidden file beside the segments, which is not one of them.
  [[nodiscard]] Path side_file(std::string_view suffix) const;

 private:
  struct Segment {
    std::string name;
    std::uintmax_t bytes = 0;
  };

  [[nodiscard]] bool is_segment(const Path& file) const;
  void save_order() const;
  /// Finds a name that no file has, and puts it last in the order.
  std::string add_name(std::chrono::system_clock::time_point time);

  const Path recording_;
  const Path folder_;
  std::vector<std::string> order_;  ///< It outlasts a disk that is too full to store it.
  std::deque<Segment> finished_;    ///< Oldest first.
  std::uintmax_t finished_bytes_ = 0;
};

}  // namespace mjpegd
