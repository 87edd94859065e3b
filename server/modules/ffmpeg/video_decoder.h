#pragma once

#include <cstdint>
#include <deque>
#include <memory>
#include <mutex>
#include <optional>

#include "server/modules/ffmpeg/decoder_limits.h"
#include "server/modules/ffmpeg/frame_importer.h"
#include "server/modules/ffmpeg/still_tags.h"

namespace mjpegd {

/// Makes frames of one stream's packets. While nobody wants them, it can keep the packets since the
/// last key frame, and decode those when somebody does. Thread-safe.
class VideoDecoder : public std::enable_shared_from_this<VideoDecoder> {
 public:
  struct Setup {
    InputOptions options;
    FrameLimits limits;
    InputOptions tags;  ///< The container's.
    bool live = false;
    bool stills = false;
  };

  explicit VideoDecoder(const Setup& setup);

  Result<> open(const AVStream& stream);

  /// Null for the end of the packets. All frames of the packets before must have been taken.
  void send(const AVPacket* packet);

  /// Null if it needs another packet, or has had the last.
  Result<std::shared_ptr<Frame>> take_frame();

  /// In place of send(): keeps the packet, and gives a frame that has only `decode_late`. Null if
  /// the packet can't wait.
  std::shared_ptr<Frame> postpone(const AVPacket& packet);

  /// Forgets the packets before a seek.
  void flush();

  /// Whether a packet could not be decoded in full.
  [[nodiscard]] bool damaged() const;
  [[nodiscard]] Guesses guessed() const;

 private:
  struct Waiting {
    AvPacketPtr packet;
    MemoryClaim memory;
  };

  struct TaggedPacket {
    std::int64_t pts = 0;
    StillTags tags;
  };

  Result<std::shared_ptr<Frame>> newest_frame();

  // These need the lock.
  int feed(const AVPacket* packet);
  void catch_up();
  bool receive(AVFrame& picture);
  void note_size(const AVPacket& key);
  Result<std::shared_ptr<Frame>> import(const AVFrame& picture);

  const Setup setup_;
  mutable std::mutex mutex_;
  DecoderLimits limits_;
  FrameImporter importer_;
  FfmpegPtr<AVCodecContext, avcodec_free_context> codec_;
  /// It reads the size from key packets that are not decoded. It is null if the codec has none.
  std::unique_ptr<AVCodecParserContext, void (*)(AVCodecParserContext*)> parser_{nullptr,
                                                                                 av_parser_close};
  FfmpegPtr<AVCodecContext, avcodec_free_context> parsers_codec_;
  std::optional<Size> parsed_size_;
  AVRational time_base_{};
  AvFramePtr picture_{av_frame_alloc()};
  bool damaged_ = false;
  std::deque<TaggedPacket> tagged_;  ///< The stills that the codec's threads may still hold.
  std::optional<Error> unreadable_;  ///< Why the last packet was kept from the codec.

  std::optional<Frame> newest_;  ///< Only of a live stream.
  std::deque<Waiting> waiting_;
  std::size_t newest_key_ = 0;  ///< Its place among those.
  bool skipped_ = false;        ///< The codec has missed packets before those.
};

}  // namespace mjpegd
