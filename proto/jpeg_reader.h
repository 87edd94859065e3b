#pragma once

#include <memory>
#include <optional>
#include <span>
#include <string_view>

#include "proto/jpeg_importer.h"

namespace mjpegd {

/// Whether an input with these first bytes is JPEGs, bare or as multipart. Gives nothing if more
/// bytes are needed to tell.
std::optional<bool> starts_as_jpegs(std::string_view start);

/// Finds the JPEGs in a stream of bytes. It goes by their own structure and skips all between them,
/// so it reads multipart whatever the boundaries, headers and line ends, and gives each JPEG as
/// soon as its last byte is there. It is used as a FrameReader is.
class JpegReader {
 public:
  /// `tags` are as for JpegImporter.
  JpegReader(const InputOptions& options, const FrameLimits& limits, const InputOptions& tags = {});

  /// A frame; or null if more bytes are needed, or if the input has ended. After an error of
  /// `one_frame`, it goes on with the next JPEG.
  Result<std::shared_ptr<Frame>> next();
  std::span<std::uint8_t> space();
  /// `count` bytes were read into space(). None means the end of the input.
  void commit(std::size_t count);

  /// Whether it holds a part of a JPEG.
  [[nodiscard]] bool incomplete() const { return scanner_.has_value(); }
  [[nodiscard]] std::optional<FrameStamp> stamp_comment() const {
    return importer_.stamp_comment();
  }

 private:
  [[nodiscard]] std::string_view unread() const;
  void skip(std::size_t count);
  bool find_start();
  JpegScanner::Progress scan();
  bool belongs_to_another(const JpegInfo& info);
  /// Null if the JPEG is no frame, or only the first half of one.
  Result<std::shared_ptr<Frame>> take_jpeg();
  Result<std::shared_ptr<Frame>> release_field();
  std::optional<Error> give_up_on_jpeg();

  JpegImporter importer_;
  InputOptions tags_;
  Buffer buffer_;
  std::size_t start_ = 0;  ///< The unread bytes lie from here to `end_`.
  std::size_t end_ = 0;
  bool ended_ = false;
  bool found_any_ = false;
  std::size_t skipped_ = 0;  ///< Bytes that were skipped since the last JPEG.

  std::optional<JpegScanner> scanner_;  ///< Set while a JPEG starts at `start_`.
  /// The last JPEG had no end marker. The blocks of the next are then counted as they come, so that
  /// it need not wait for the one after.
  bool unmarked_ = false;
  bool in_new_part_ = false;  ///< A multipart boundary has come since the last JPEG.
  Size last_size_;
  std::size_t thumbnail_bytes_ = 0;  ///< This many unread bytes are a cut JPEG's metadata.
  int appended_pictures_ = 0;        ///< Previews that the last JPEG says will follow it.

  struct HeldField {
    std::shared_ptr<Frame> frame;
    JpegInfo info;
  };
  std::optional<HeldField> held_;  ///< A first field, which waits for the second.
  /// Some cameras tag each whole frame as one field. This is that tag, once it has been seen.
  Interlacing lone_field_ = Interlacing::none;
};

}  // namespace mjpegd
