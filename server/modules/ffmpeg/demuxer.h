#pragma once

#include <optional>
#include <string>

#include "server/modules/ffmpeg/ffmpeg_input.h"
#include "server/modules/ffmpeg/playlist_entries.h"
#include "server/sources/media_source.h"

namespace mjpegd {

/// The packets of the best video stream in anything that libavformat opens.
class Demuxer {
 public:
  Demuxer(MediaInput input, const SourceRequest& request);

  /// Starts from the beginning, by opening afresh. A body that is no list can be opened only once.
  Result<> open();

  /// It gives false at the end.
  Result<bool> read(AVPacket& packet);

  /// Goes to a key frame before that time, in microseconds, where the format allows it.
  bool seek(std::int64_t time);

  [[nodiscard]] const AVStream& stream() const { return *stream_; }
  [[nodiscard]] bool recorded() const;
  /// The segments of a live playlist come as fast as they can be sent.
  [[nodiscard]] bool runs_ahead() const { return recorded() || is("hls"); }
  /// Whether it holds pictures such as PNGs, and not a video.
  [[nodiscard]] bool holds_stills() const;
  /// Whether its times may leap at a splice.
  [[nodiscard]] bool may_be_spliced() const {
    return (context_->iformat->flags & AVFMT_TS_DISCONT) != 0;
  }
  /// Whether it has no times of its own, so that FFmpeg makes them up.
  [[nodiscard]] bool is_untimed() const {
    return (context_->iformat->flags & AVFMT_NOTIMESTAMPS) != 0;
  }
  /// Whether FFmpeg has found a part missing or spoilt.
  [[nodiscard]] bool damaged() const { return damaged_; }

  /// What the container says of the rate, the pixel aspect and the orientation.
  [[nodiscard]] InputOptions tags() const;

  [[nodiscard]] Error failure(std::string_view verb, int result) const;

 private:
  static int open_entry(AVFormatContext* context, AVIOContext** entry, const char* url, int flags,
                        AVDictionary** options) noexcept;
  static int close_entry(AVFormatContext* context, AVIOContext* entry) noexcept;
  static int is_interrupted(void* self) noexcept;

  [[nodiscard]] bool remote() const { return input_.origin == MediaInput::Origin::server; }
  [[nodiscard]] bool piped() const { return input_.origin == MediaInput::Origin::pipe; }
  [[nodiscard]] bool reads_list() const;
  [[nodiscard]] std::string formats() const;
  Result<FfmpegReader::Setup> take_list();
  FfmpegReader::Setup take_body();
  [[nodiscard]] Error named(std::string_view verb, Error error) const;
  [[nodiscard]] Error refusal_to_open(int result) const;
  [[nodiscard]] bool is(std::string_view format) const { return context_->iformat->name == format; }
  Result<> open_context();
  Result<> find_stream();
  [[nodiscard]] AVStream* best_stream() const;
  int read_any(AVPacket& packet);
  void renew_deadline();

  MediaInput input_;
  const SourceRequest request_;
  Watchdog watchdog_;
  std::optional<PlaylistEntries> entries_;
  std::optional<FfmpegReader> reader_;
  DemuxerPtr context_;                  ///< It reads from those two, and so must end first.
  AVFormatContext* opening_ = nullptr;  ///< The context, while FFmpeg opens it.
  AVStream* stream_ = nullptr;
  AvPacketPtr first_packet_{av_packet_alloc()};  ///< It has data if it was read to find the stream.
  bool damaged_ = false;
};

}  // namespace mjpegd
