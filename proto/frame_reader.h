#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <string_view>

#include "encoder/base/frame.h"
#include "encoder/base/frame_limits.h"
#include "proto/jpeg_reader.h"
#include "proto/read_space.h"
#include "proto/y4m.h"

namespace mjpegd {

/// Cuts a stream of bytes into pooled frames: Y4M, JPEGs, or raw ones of the options' size. It does
/// no I/O, so files, sockets and request bodies share it. Its owner calls next() until that gives
/// no frame, then reads into space(), which is the frame itself, and commits.
class FrameReader {
 public:
  /// Lends the input's next `bytes`, of which `read` have been read already, and moves the input
  /// past them. Null if they must be read.
  using Lender = std::function<std::shared_ptr<std::uint8_t>(std::size_t bytes, std::size_t read)>;

  /// `jpeg_tags` are as for a JpegImporter.
  explicit FrameReader(const InputOptions& options, FrameLimits limits = {},
                       const InputOptions& jpeg_tags = {});

  /// A whole frame; or null if more bytes are needed, or if the input has ended() between frames.
  /// An error is final, unless it is of `one_frame`.
  Result<std::shared_ptr<Frame>> next();

  /// Where to read into: the rest of the frame, and then a little spare room, so that the same read
  /// brings the next marker.
  ReadSpace space();

  /// `count` bytes were read into space(). A count of 0 means the end of the input.
  void commit(std::size_t count);

  /// Lets it borrow large raw frames from the input, which saves reading them.
  void borrow_from(Lender lender) { lender_ = std::move(lender); }

  /// Expects the input from its first byte again. The pool is kept.
  void restart();

  [[nodiscard]] bool ended() const { return pass_.ended; }
  /// Whether it holds a part of a frame, or of a line.
  [[nodiscard]] bool incomplete() const {
    return jpegs_ ? jpegs_->incomplete() : pass_.filled > 0 || !pass_.ahead.empty();
  }
  /// Whether the frames come with no Y4M around them. It is known from the first frame on.
  [[nodiscard]] bool raw() const { return pass_.raw; }
  [[nodiscard]] Guesses guessed() const { return input_.guessed; }
  /// The metadata of the frame that next() gave last, as its sender wrote it.
  [[nodiscard]] const std::optional<std::string>& meta() const { return pass_.marker.meta; }
  /// What that frame's stamp comment said, if it is one of a stream of JPEGs and had one.
  [[nodiscard]] std::optional<FrameStamp> stamp_comment() const {
    return jpegs_ ? jpegs_->stamp_comment() : std::nullopt;
  }

 private:
  /// GStreamer pads the rows of Y4M. The place of the second marker shows whether this input does.
  enum class Padding : std::uint8_t { settled, try_tight, try_padded };

  /// The state of one reading of the input, which restart() clears.
  struct Pass {
    bool started = false;  ///< The format is known.
    bool ended = false;
    bool raw = false;
    bool like_gstreamer = false;
    Padding padding = Padding::settled;
    FrameLayout wire;   ///< A frame's layout as it arrives.
    std::string ahead;  ///< Bytes that have been read but not used yet.
    FrameMarker marker;
    std::shared_ptr<Frame> frame;
    std::size_t filled = 0;
    std::uint64_t frames = 0;
  };

  // Each step returns whether it is complete.
  Result<bool> look_for_end();
  Result<bool> read_header();
  Result<bool> begin_frame();
  Result<bool> fill_frame();
  Result<bool> settle_padding();
  Result<std::shared_ptr<Frame>> release_frame();

  std::shared_ptr<Frame> borrow_frame_bytes();
  Result<std::shared_ptr<Frame>> make_room_for_jpeg();
  Result<> start(const Y4mHeader& header);
  void start_jpegs();
  Result<std::optional<std::string>> take_line(Error::Code code, std::string_view what);
  [[nodiscard]] Error lost_marker(std::uint64_t frame_number, std::size_t frame_bytes) const;

  InputOptions options_;
  FrameLimits limits_;
  InputOptions jpeg_tags_;
  Lender lender_;
  InputFormat input_;
  std::optional<FramePool> pool_;
  std::size_t pooled_bytes_ = 0;
  Pass pass_;
  std::optional<JpegReader> jpegs_;  ///< If it is set, it does all the reading.
  /// With `markers`, a JPEG has a length, and is read as a raw frame is.
  struct MarkedJpegs {
    BufferPool buffers;
    JpegImporter importer;
  };
  std::optional<MarkedJpegs> marked_jpegs_;
  std::array<std::uint8_t, 512> overflow_{};
};

}  // namespace mjpegd
