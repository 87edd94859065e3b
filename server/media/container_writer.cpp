#include "server/media/container_writer.h"

#include <algorithm>
#include <utility>

#include "proto/text.h"
#include "server/log.h"
#include "server/media/ffmpeg.h"
#include "server/media/timeline.h"

namespace mjpegd {
namespace {

void free_muxer(AVFormatContext** muxer) {
  avio_closep(&(*muxer)->pb);
  avformat_free_context(*muxer);
}

AVRational rational(Ratio ratio) { return {ratio.numerator, ratio.denominator}; }

void describe_stream(AVStream& stream, const FrameFormat& format) {
  stream.avg_frame_rate = rational(format.rate);
  stream.time_base = av_inv_q(stream.avg_frame_rate);  // Each muxer refines it as far as it can.
  stream.sample_aspect_ratio = rational(format.pixel_aspect);
  AVCodecParameters& codec = *stream.codecpar;
  codec.codec_type = AVMEDIA_TYPE_VIDEO;
  codec.codec_id = AV_CODEC_ID_MJPEG;
  codec.width = format.width;
  codec.height = format.height;
  codec.sample_aspect_ratio = stream.sample_aspect_ratio;
  codec.field_order = AV_FIELD_PROGRESSIVE;
  codec.color_range = AVCOL_RANGE_JPEG;
  codec.color_space = AVCOL_SPC_BT470BG;
}

class ContainerWriter final : public PacketWriter {
 public:
  explicit ContainerWriter(std::string path) : path_(std::move(path)) {}

  Result<> write(const Packet& packet, const FrameFormat& format) override {
    if (!started_) {
      if (const int result = start(format); result < 0) return failure(result);
      started_ = true;
    }
    const AVRational tick = muxer_->streams[0]->time_base;
    const std::int64_t time = timeline_.place(packet.stamp, format.rate).count();
    const std::int64_t due = av_rescale_q(time, kMicroseconds, tick);
    last_tick_ = std::max(due, last_tick_ + 1);
    if (last_tick_ > due + 1 && !std::exchange(stretched_, true)) {
      log::warn(concat(path_,
                       " will play slowly, since frames come faster than their rate: give the true "
                       "rate, or write MKV"));
    }
    packet_->pts = packet_->dts = last_tick_;
    packet_->duration = av_rescale_q(1, av_inv_q(rational(format.rate)), tick);
    packet_->flags = AV_PKT_FLAG_KEY;
    packet_->data = const_cast<std::uint8_t*>(packet.bytes.data());  // Muxers only read it.
    packet_->size = static_cast<int>(packet.bytes.size());
    if (const int result = av_write_frame(muxer_.get(), packet_.get()); result < 0) {
      return failure(result);
    }
    return {};
  }

  Result<> finish() override {
    if (!started_) return {};
    int result = av_write_trailer(muxer_.get());
    if (result >= 0) result = avio_closep(&muxer_->pb);
    if (result < 0) return failure(result);
    return {};
  }

 private:
  [[nodiscard]] Error failure(int result) const {
    return ffmpeg_error(concat("can't write ", path_), result);
  }

  int start(const FrameFormat& format) {
    const std::string url = "file:" + path_;
    AVFormatContext* muxer = nullptr;
    int result = avformat_alloc_output_context2(&muxer, nullptr, nullptr, url.c_str());
    if (result < 0) return result;
    muxer_.reset(muxer);
    muxer->flags |= AVFMT_FLAG_BITEXACT;  // No random identifiers: the same input, the same file.
    AVStream* stream = avformat_new_stream(muxer, nullptr);
    if (stream == nullptr || !packet_) return AVERROR(ENOMEM);
    describe_stream(*stream, format);
    result = avio_open(&muxer->pb, url.c_str(), AVIO_FLAG_WRITE);
    return result < 0 ? result : avformat_write_header(muxer, nullptr);
  }

  std::string path_;
  FfmpegPtr<AVFormatContext, free_muxer> muxer_;
  AvPacketPtr packet_{av_packet_alloc()};
  bool started_ = false;
  bool stretched_ = false;
  Timeline timeline_;
  std::int64_t last_tick_ = -1;
};

}  // namespace

std::unique_ptr<PacketWriter> make_container_writer(const std::string& path) {
  start_ffmpeg();
  return std::make_unique<ContainerWriter>(path);
}

}  // namespace mjpegd
