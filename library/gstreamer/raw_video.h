#pragma once

#include <gst/video/video.h>

#include <span>
#include <string>
#include <vector>

#include "library/mjpegd.h"

/// GStreamer's raw video, in mjpegd's terms.
namespace mjpegd::gst {

/// The caps of all raw video that mjpegd takes. The caller owns them.
GstCaps* raw_video_caps();

/// The keys that describe such frames: size, format, rate, aspect and colorimetry.
std::string input_keys(const GstVideoInfo& info);

/// Whether the buffer holds two fields.
bool is_interlaced(const GstVideoInfo& info, GstBuffer* buffer);

/// Whether the caps say HLG or PQ, and the element's options don't ask for the samples as they are.
bool needs_tone_mapping(const GstVideoInfo& info, const std::string& options);
inline constexpr const char* kHdrRefusal =
    "the caps say HDR, which would look washed out: convert it to SDR before this element, or use "
    "`mjpegd send`, or give options=\"tonemap=off\" to take it as it is";

/// Takes a word such as "deinterlace=off" out of an element's options. False if it is not there.
bool take_option(std::string& options, const std::string& word);

/// Maps a buffer's planes until it is destroyed. It follows the buffer's video meta.
class MappedFrame {
 public:
  MappedFrame(const GstVideoInfo& info, GstBuffer* buffer);
  ~MappedFrame();
  MappedFrame(const MappedFrame&) = delete;
  MappedFrame& operator=(const MappedFrame&) = delete;

  /// Empty if the buffer can't be read as such a frame.
  [[nodiscard]] std::span<const mjpegd_plane> planes() const { return planes_; }

  static constexpr const char* kUnreadable =
      "a buffer does not hold the frame that its caps promise: put videoconvert before this "
      "element";

 private:
  GstVideoFrame frame_{};
  bool mapped_;
  std::vector<mjpegd_plane> planes_;
};

}  // namespace mjpegd::gst
