// Reads any frame of a recorded segment, by the container's own index.

#include "server/modules/ffmpeg/entries.h"

#include <algorithm>
#include <climits>
#include <utility>
#include <vector>

#include "encoder/codecs.h"
#include "server/modules/ffmpeg/ffmpeg_input.h"

namespace mjpegd {
namespace {

/// The packet of a frame of that stream, without its bytes or its pixel format.
std::optional<Packet> blank_packet_of(const AVStream& stream) {
  const AVCodecParameters& stated = *stream.codecpar;
  Packet packet;
  FrameFormat& format = packet.format;
  format.width = stated.width;
  format.height = stated.height;
  if (const AVRational rate = stream.avg_frame_rate; rate.num > 0 && rate.den > 0)
    format.rate = {rate.num, rate.den};
  if (const AVRational aspect = stream.sample_aspect_ratio; aspect.num > 0 && aspect.den > 0)
    format.pixel_aspect = reduce({aspect.num, aspect.den});
  if (stated.color_range == AVCOL_RANGE_MPEG) format.range = Range::limited;
  if (stated.color_space == AVCOL_SPC_BT709) format.matrix = Matrix::bt709;
  if (stated.color_space == AVCOL_SPC_BT2020_NCL) format.matrix = Matrix::bt2020;
  if (stated.color_trc == AVCOL_TRC_ARIB_STD_B67) format.transfer = TransferCurve::hlg;
  if (stated.color_trc == AVCOL_TRC_SMPTE2084) format.transfer = TransferCurve::pq;
  for (const CodecInfo& codec : codec_table()) {
    packet.codec = codec.codec;
    if (codec.ffmpeg_name == avcodec_get_name(stated.codec_id)) return packet;
  }
  return {};
}

class FfmpegIndexedFile final : public IndexedFile {
 public:
  int open(const std::string& path) {
    // A MOV is indexed by a look at each fragment, and a larger buffer would read its frames too.
    constexpr int kBufferBytes = 4096;
    const std::string url = "file:" + path;
    AVIOContext* file = nullptr;
    if (const int result = avio_open(&file, url.c_str(), AVIO_FLAG_READ | AVIO_FLAG_DIRECT);
        result < 0)
      return result;
    file_.reset(file);
    auto* buffer = static_cast<std::uint8_t*>(av_malloc(kBufferBytes));
    if (buffer == nullptr) return AVERROR(ENOMEM);
    io_.reset(avio_alloc_context(buffer, kBufferBytes, 0, file, read_bytes, nullptr, seek_bytes));
    if (!io_) av_free(buffer);
    AVFormatContext* context = io_ && packet_ ? avformat_alloc_context() : nullptr;
    if (context == nullptr) return AVERROR(ENOMEM);
    context->pb = io_.get();
    context->flags |= AVFMT_FLAG_NOPARSE | AVFMT_FLAG_NOFILLIN;
    context->max_index_size = INT_MAX;
    Dictionary options({{"format_whitelist", "avi,matroska,mov"}, {"protocol_whitelist", "none"}});
    const int result = avformat_open_input(&context, "", nullptr, options.get());
    demuxer_.reset(context);
    if (result < 0) return result;
    const std::optional<Packet> blank =
        context->nb_streams == 1 ? blank_packet_of(*context->streams[0]) : std::nullopt;
    if (!blank) return AVERROR_INVALIDDATA;
    blank_ = *blank;
    read_index();
    return 0;
  }

  [[nodiscard]] std::size_t frames() const override { return times_.size(); }

  std::optional<Packet> read(std::size_t frame) override {
    const bool follows = std::exchange(next_, SIZE_MAX) == frame;
    if (!follows &&
        av_seek_frame(demuxer_.get(), 0, times_[frame], AVSEEK_FLAG_BACKWARD | AVSEEK_FLAG_ANY) < 0)
      return {};
    std::int64_t time = 0;
    do {
      av_packet_unref(packet_.get());
      if (av_read_frame(demuxer_.get(), packet_.get()) < 0) return {};
      time = packet_->dts != AV_NOPTS_VALUE ? packet_->dts : packet_->pts;
    } while (time < times_[frame]);
    if (time != times_[frame] || (packet_->flags & AV_PKT_FLAG_CORRUPT) != 0) return {};
    next_ = frame + 1;
    static constexpr std::int64_t kLongest = std::int64_t{366} * 24 * 3600 * 1'000'000;
    const auto microseconds = [this](std::int64_t ticks) {
      return std::clamp<std::int64_t>(
          av_rescale_q(ticks, demuxer_->streams[0]->time_base, kMicroseconds), 0, kLongest);
    };
    Packet packet = blank_;
    packet.stamp.pts = microseconds(time) - microseconds(times_[0]);
    packet.bytes = {packet_->data, static_cast<std::size_t>(packet_->size)};
    return packet;
  }

 private:
  static void close_file(AVIOContext** file) { avio_closep(file); }

  static int read_bytes(void* file, std::uint8_t* bytes, int count) {
    return avio_read(static_cast<AVIOContext*>(file), bytes, count);
  }

  static std::int64_t seek_bytes(void* opaque, std::int64_t offset, int whence) {
    auto* file = static_cast<AVIOContext*>(opaque);
    return whence == AVSEEK_SIZE ? avio_size(file) : avio_seek(file, offset, whence);
  }

  /// A seek past the end has FFmpeg load the index, or make one for a file that was cut short.
  void read_index() {
    AVStream* stream = demuxer_->streams[0];
    av_seek_frame(demuxer_.get(), 0, std::int64_t{1} << 40, AVSEEK_FLAG_BACKWARD);
    const int count = avformat_index_get_entries_count(stream);
    times_.reserve(count);
    for (int i = 0; i < count; ++i)
      times_.push_back(avformat_index_get_entry(stream, i)->timestamp);
  }

  FfmpegPtr<AVIOContext, close_file> file_;
  CallbackIoPtr io_;
  DemuxerPtr demuxer_;
  AvPacketPtr packet_{av_packet_alloc()};
  Packet blank_;
  std::vector<std::int64_t> times_;  ///< Of each frame, in the container's ticks.
  std::size_t next_ = SIZE_MAX;      ///< The frame that can be read without a seek.
};

}  // namespace

Result<std::unique_ptr<IndexedFile>> open_indexed(const std::string& path) {
  auto file = std::make_unique<FfmpegIndexedFile>();
  if (const int result = file->open(path); result < 0)
    return ffmpeg_error("can't read " + path, result);
  return std::unique_ptr<IndexedFile>(std::move(file));
}

}  // namespace mjpegd
