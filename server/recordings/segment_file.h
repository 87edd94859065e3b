#pragma once

#include <fstream>
#include <memory>
#include <optional>

#include "encoder/base/frame_limits.h"
#include "encoder/base/text.h"
#include "server/modules/modules.h"
#include "server/recordings/recording.h"

namespace mjpegd {

struct RecordedFrame {
  Packet packet;   ///< Without its comment.
  Fields framing;  ///< What else the comment said.
};

/// Reads any frame of one segment or still. For one thread at a time, which it may block.
///
/// A file or a frame that is missing or damaged is given as nothing. An error means that it might
/// be read another time, such as when there is memory again.
class SegmentFile : NoCopy {
 public:
  /// The frames count against `limits`, which must outlive it.
  static Result<std::unique_ptr<SegmentFile>> open(const Recording& recording,
                                                   const SegmentName& name,
                                                   const FrameLimits& limits);

  [[nodiscard]] const SegmentName& name() const { return name_; }
  /// It rises while the segment is being written.
  [[nodiscard]] std::size_t frames() const;

  Result<std::optional<RecordedFrame>> read(std::size_t frame);

  /// The number of a frame such that none before it arrived after that time, and all from it on
  /// did.
  Result<std::size_t> first_after(WallTime time);

  /// Without its `bytes`.
  Result<std::optional<Span>> span();

 private:
  SegmentFile(SegmentName name, const FrameLimits& limits)
      : name_(std::move(name)), limits_(limits) {}

  Result<std::optional<RecordedFrame>> read_placed(GrowingIndex::Place place);
  /// `known` has what the file says of the frame.
  Result<std::optional<RecordedFrame>> unwrap(std::string_view picture, Packet known);

  const SegmentName name_;
  const FrameLimits& limits_;
  BufferPool buffers_{1, limits_.memory};
  std::unique_ptr<IndexedFile> container_;     ///< Set for a segment that is complete.
  std::shared_ptr<const GrowingIndex> index_;  ///< Set for any other file.
  std::ifstream file_;                         ///< It goes with `index_`.
  std::optional<RecordedFrame> last_;
  std::size_t last_number_ = 0;
};

}  // namespace mjpegd
