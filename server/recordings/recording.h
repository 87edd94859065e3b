#pragma once

#include <deque>
#include <map>
#include <mutex>
#include <vector>

#include "encoder/packet.h"
#include "server/recordings/segment_name.h"

namespace mjpegd {

/// A stretch of recorded frames.
struct Span {
  WallTime from;  ///< The arrival of its first frame.
  WallTime to;    ///< The arrival of its last.
  std::uint64_t frames = 0;
  std::uint64_t bytes = 0;  ///< Of its files.
};

/// Where the frames lie in a segment that is being written, which has no index yet. Thread-safe.
class GrowingIndex : NoCopy {
 public:
  struct Place {
    std::uint64_t offset = 0;
    std::size_t bytes = 0;
  };

  GrowingIndex(FrameFormat frames_format, Codec frames_codec)
      : format(std::move(frames_format)), codec(frames_codec) {}

  void add(Place place);
  [[nodiscard]] std::size_t size() const;
  [[nodiscard]] Place at(std::size_t frame) const;

  const FrameFormat format;
  const Codec codec;

 private:
  mutable std::mutex mutex_;
  std::deque<Place> places_;
};

/// The files of one output, by time. Its recorder and its cleaner say what they do, and playback
/// finds files here without a look at the disk. Thread-safe. The lock that the recorder takes is
/// never held while the disk is used.
class Recording : NoCopy {
 public:
  using Path = std::filesystem::path;

  /// `path` is the output's, such as `cams/door.mkv`.
  explicit Recording(Path path);

  [[nodiscard]] const Path& path() const { return path_; }
  [[nodiscard]] Path path_of(const SegmentName& name) const { return name.path_for(path_); }
  [[nodiscard]] std::optional<SegmentName> name_of(std::string_view file) const;
  [[nodiscard]] bool holds_stills() const { return holds_stills_; }

  /// The names that are in the folder now, in order.
  [[nodiscard]] Result<std::vector<SegmentName>> read_folder() const;

  // The recorder's and the cleaner's calls.

  /// `index` is null for a file that is complete already.
  void note_begun(const SegmentName& name, std::shared_ptr<const GrowingIndex> index);
  void note_closed();
  void note_deleted(const SegmentName& name);

  // Playback's calls.

  /// Reads the folder the first time, and now and then again, since others may add or remove files.
  Result<> refresh();

  /// The last file whose name says that it begins at or before that time.
  [[nodiscard]] std::optional<SegmentName> last_begun_by(WallTime time) const;
  /// These two take a name that need not be there any more.
  [[nodiscard]] std::optional<SegmentName> after(const SegmentName& name) const;
  [[nodiscard]] std::optional<SegmentName> before(const SegmentName& name) const;
  /// Null unless that segment is being written.
  [[nodiscard]] std::shared_ptr<const GrowingIndex> growing(const SegmentName& name) const;

  /// What was found in that file, if it still has that size.
  [[nodiscard]] std::optional<Span> recall(const SegmentName& name, std::uint64_t bytes) const;
  void remember(const SegmentName& name, const Span& span);

 private:
  using Clock = std::chrono::steady_clock;

  void insert(const SegmentName& name);  ///< It needs the lock.

  const Path path_;
  const std::string stem_;
  const std::string extension_;
  const bool holds_stills_;

  std::mutex refresh_mutex_;
  std::optional<Clock::time_point> refresh_at_;  ///< That lock guards this and the next.
  double folder_changed_ = 0;

  mutable std::mutex mutex_;
  bool in_use_ = false;  ///< Until playback asks, no names are kept.
  std::deque<SegmentName> names_;
  std::optional<std::vector<SegmentName>> begun_meanwhile_;  ///< Set while the folder is read.
  SegmentName open_name_;
  std::shared_ptr<const GrowingIndex> open_index_;

  mutable std::mutex spans_mutex_;
  std::map<SegmentName, Span> spans_;
};

}  // namespace mjpegd
