#pragma once

#include <memory>
#include <optional>
#include <string>

#include "server/files/byte_input.h"
#include "server/sources/ffmpeg_input.h"

namespace mjpegd {

struct MediaInput {
  std::string url;      ///< If it is empty, errors name nothing, and the caller says what failed.
  std::string demuxer;  ///< Empty to go by the contents.
  Fields options;
  std::unique_ptr<ByteInput> bytes;  ///< If it is set, it is read in place of `url`.
  bool remote = false;               ///< `bytes` can be asked for again, if they are a recording.
  bool finite = false;               ///< Its server has stated a length, so it is a recording.
};

/// The packets of the best video stream in anything that libavformat opens.
class Demuxer {
 public:
  Demuxer(MediaInput input, const SourceRequest& request);

  /// Starts from the beginning. Opening afresh works for every format, which seeking does not.
  Result<> open();

  /// False at the end.
  Result<bool> read(AVPacket& packet);

  /// Goes to a key frame before that time, in microseconds, where the format allows it.
  bool seek(std::int64_t time);

  [[nodiscard]] const AVStream& stream() const { return *stream_; }
  [[nodiscard]] bool recorded() const;
  /// The segments of a live playlist come as fast as they can be sent.
  [[nodiscard]] bool runs_ahead() const { return recorded() || is("hls") || is("dash"); }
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
  static void free_reader(AVIOContext** reader);
  static int read_bytes(void* self, std::uint8_t* bytes, int capacity) noexcept;
  static int open_part(AVFormatContext* context, AVIOContext** part, const char* url, int flags,
                       AVDictionary** options) noexcept;

  [[nodiscard]] bool is(std::string_view format) const { return context_->iformat->name == format; }
  Result<> open_context();
  Result<> find_stream();
  [[nodiscard]] AVStream* best_stream() const;
  int read_any(AVPacket& packet);
  void renew_deadline();

  const MediaInput input_;
  const SourceRequest request_;
  Watchdog watchdog_;
  std::optional<Error> bytes_error_;
  FfmpegPtr<AVIOContext, free_reader> reader_;
  DemuxerPtr context_;
  decltype(AVFormatContext::io_open) open_part_ = nullptr;  ///< FFmpeg's own.
  AVStream* stream_ = nullptr;
  AvPacketPtr first_packet_{av_packet_alloc()};  ///< It has data if it was read to find the stream.
  bool damaged_ = false;
};

}  // namespace mjpegd
