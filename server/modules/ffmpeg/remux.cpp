#include "server/modules/ffmpeg/entries.h"

#include <algorithm>

#include "server/modules/ffmpeg/ffmpeg.h"

namespace mjpegd {
namespace {

int begin_copy(const AVStream& from, AVFormatContext& muxer, const std::string& url) {
  AVStream* to = avformat_new_stream(&muxer, nullptr);
  if (to == nullptr) return AVERROR(ENOMEM);
  int result = avcodec_parameters_copy(to->codecpar, from.codecpar);
  to->codecpar->codec_tag = 0;  // The muxer chooses its own.
  to->time_base = from.time_base;
  to->avg_frame_rate = from.avg_frame_rate;
  to->sample_aspect_ratio = to->codecpar->sample_aspect_ratio = from.sample_aspect_ratio;
  muxer.flags |= AVFMT_FLAG_BITEXACT;
  if (result >= 0) result = avio_open(&muxer.pb, url.c_str(), AVIO_FLAG_WRITE);
  return result >= 0 ? avformat_write_header(&muxer, nullptr) : result;
}

}  // namespace

Result<Remuxed> remux(const std::string& from, const std::string& to, const StopFlag& stop) {
  AVFormatContext* opened = nullptr;
  int result = avformat_open_input(&opened, ("file:" + from).c_str(), nullptr, nullptr);
  const DemuxerPtr demuxer(opened);
  if (result >= 0 && demuxer->nb_streams != 1) result = AVERROR_INVALIDDATA;
  if (result < 0) return ffmpeg_error("can't read " + from, result);
  const AVStream& stream = *demuxer->streams[0];

  AVFormatContext* made = nullptr;
  result = avformat_alloc_output_context2(&made, nullptr, nullptr, from.c_str());
  const MuxerPtr muxer(made);
  const AvPacketPtr packet(av_packet_alloc());
  if (!packet) result = AVERROR(ENOMEM);
  if (result >= 0) result = begin_copy(stream, *muxer, "file:" + to);

  Remuxed copied;
  for (; result >= 0; av_packet_unref(packet.get())) {
    if (stop) return interruption();
    const int read = av_read_frame(demuxer.get(), packet.get());
    // Only the file's end may stop the copy. After any other failure, frames would be left out.
    if (read < 0 && (demuxer->pb->error < 0 || avio_feof(demuxer->pb) == 0))
      return ffmpeg_error("can't read " + from, read);
    if (read < 0) break;
    if ((packet->flags & AV_PKT_FLAG_CORRUPT) != 0) continue;
    if (packet->pts == AV_NOPTS_VALUE) packet->pts = packet->dts;
    packet->flags |= AV_PKT_FLAG_KEY;
    av_packet_rescale_ts(packet.get(), stream.time_base, muxer->streams[0]->time_base);
    ++copied.frames;
    copied.largest_frame = std::max<std::size_t>(copied.largest_frame, packet->size);
    result = av_write_frame(muxer.get(), packet.get());
  }
  if (result >= 0) result = av_write_trailer(muxer.get());
  if (result >= 0) result = avio_closep(&muxer->pb);
  if (result < 0) return ffmpeg_error("can't write " + to, result);
  return copied;
}

}  // namespace mjpegd
