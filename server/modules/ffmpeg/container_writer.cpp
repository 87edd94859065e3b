#include "server/modules/ffmpeg/entries.h"

#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <utility>

#include "encoder/base/text.h"
#include "encoder/codecs.h"
#include "engine/period.h"
#include "engine/timeline.h"
#include "server/log/log.h"
#include "server/modules/ffmpeg/cadence.h"
#include "server/modules/ffmpeg/ffmpeg.h"
#include "server/modules/ffmpeg/period_field.h"

extern "C" {
#include <libavutil/opt.h>
}

namespace mjpegd {
namespace {

using Seconds = std::chrono::duration<double>;

AVRational rational(Ratio ratio) { return {ratio.numerator, ratio.denominator}; }

constexpr std::chrono::seconds kPushPatience{5};
/// FFmpeg fills a pause in an AVI with empty frames, and refuses to write more than these.
constexpr std::int64_t kMostEmptySlots = 60'000;

void describe_stream(AVStream& stream, const Packet& packet) {
  const FrameFormat& format = packet.format;
  stream.avg_frame_rate = rational(format.rate);
  stream.time_base = av_inv_q(stream.avg_frame_rate);  // Each muxer refines it as far as it can.
  stream.sample_aspect_ratio = rational(format.pixel_aspect);
  AVCodecParameters& codec = *stream.codecpar;
  codec.codec_type = AVMEDIA_TYPE_VIDEO;
  const CodecInfo& info = codec_info(packet.codec);
  const bool jfif = !info.keeps_samples;
  codec.codec_id = avcodec_descriptor_get_by_name(std::string(info.ffmpeg_name).c_str())->id;
  codec.width = format.width;
  codec.height = format.height;
  codec.sample_aspect_ratio = stream.sample_aspect_ratio;
  codec.field_order = AV_FIELD_PROGRESSIVE;
  // JPEG 2000 has the samples as they came, and only the container can say what they mean.
  codec.color_range = jfif || format.range == Range::full ? AVCOL_RANGE_JPEG : AVCOL_RANGE_MPEG;
  constexpr std::array kSpaces = {AVCOL_SPC_BT470BG, AVCOL_SPC_BT709, AVCOL_SPC_BT2020_NCL};
  if (jfif || format.pixels->family == PixelFormat::Family::yuv)
    codec.color_space = kSpaces[jfif ? 0 : static_cast<std::size_t>(format.matrix)];
  if (jfif || format.transfer == TransferCurve::sdr) return;
  codec.color_trc =
      format.transfer == TransferCurve::hlg ? AVCOL_TRC_ARIB_STD_B67 : AVCOL_TRC_SMPTE2084;
  codec.color_primaries = format.matrix == Matrix::bt709 ? AVCOL_PRI_BT709 : AVCOL_PRI_BT2020;
}

/// Players take a bare codestream of three full components for RGB. Empty if it is no such YUV.
std::string boxed_if_ambiguous(const Packet& packet) {
  const PixelFormat& pixels = *packet.format.pixels;
  if (!codec_info(packet.codec).keeps_samples || pixels.family != PixelFormat::Family::yuv ||
      pixels.chroma_shift_x > 0)
    return {};
  return codec_info(packet.codec)
      .file_header(packet)
      .append(packet.bytes.begin(), packet.bytes.end());
}

class ContainerWriter final : public PacketWriter {
 public:
  explicit ContainerWriter(ContainerTarget target) : target_(std::move(target)) {}
  ~ContainerWriter() override {
    if (muxer_ && file_io_) muxer_->pb = nullptr;  // FFmpeg would close it as one of its own.
  }

  Result<> write(const Packet& packet) override {
    deadline_ = std::chrono::steady_clock::now() + kPushPatience;
    if (!started_) {
      if (const int result = start(packet); result < 0) return failure(result);
      started_ = true;
    }
    TRY(set_times(packet));
    packet_->flags = AV_PKT_FLAG_KEY;
    const std::string boxed = boxed_if_ambiguous(packet);
    const std::span<const std::uint8_t> bytes = boxed.empty() ? packet.bytes : bytes_of(boxed);
    packet_->data = const_cast<std::uint8_t*>(bytes.data());  // Muxers only read it.
    packet_->size = static_cast<int>(bytes.size());
    // Or MOV would move each fragment to the end of the one before. Other muxers lack the option.
    if (target_.live) av_opt_set(muxer_->priv_data, "movflags", "+frag_discont", 0);
    int result = av_write_frame(muxer_.get(), packet_.get());
    if (result >= 0 && target_.live) result = av_write_frame(muxer_.get(), nullptr);
    if (result >= 0 && target_.live) {
      avio_flush(muxer_->pb);
      result = muxer_->pb->error;
    }
    if (result < 0) return failure(result);
    // This keeps a recording true even if it never gets its end.
    return target_.live && field_ ? state(cadence_->period()) : Result<>();
  }

  [[nodiscard]] bool outrun() const override { return cadence_ && cadence_->outrun(); }

  Result<> finish() override {
    if (!started_) return {};
    deadline_ = std::chrono::steady_clock::now() + kPushPatience;
    int result = av_write_trailer(muxer_.get());
    if (result >= 0 && file_io_) {
      avio_flush(file_io_.get());
      result = file_io_->error;
    } else if (result >= 0) {
      result = avio_closep(&muxer_->pb);
    }
    // The trailer may have written the header again, even if it then failed.
    const Result<> stated = field_ ? state(cadence_->period()) : Result<>();
    return result < 0 ? failure(result) : stated;
  }

 private:
  [[nodiscard]] bool is(std::string_view muxer) const { return muxer_->oformat->name == muxer; }
  [[nodiscard]] bool seeks() const {
    return target_.file != nullptr && lseek(target_.file->descriptor(), 0, SEEK_CUR) >= 0;
  }
  [[nodiscard]] Seconds tick() const { return Seconds(av_q2d(muxer_->streams[0]->time_base)); }

  /// Has the file state the rate at which its frames turn out to come.
  void measure_rate(AVStream& stream, const Packet& first) {
    cadence_.emplace(period_of(first.stamp, first.format), /*fills_pauses=*/is("avi"));
    if (!is("avi")) stream.time_base = {1, 1000};
    if (is("avi")) field_.emplace(PeriodField::Kind::avi);
    if (is("mov") && target_.live) field_.emplace(PeriodField::Kind::fragment);
    if (!is("matroska")) return;
    field_.emplace(PeriodField::Kind::matroska);
    stream.avg_frame_rate = {1, PeriodField::kWidestSeconds};
  }

  Result<> state(Seconds period) {
    if (field_->write(period, tick(), target_.file->descriptor())) return {};
    return file_error("write", target_.name);
  }

  Result<> set_times(const Packet& packet) {
    const AVRational base = muxer_->streams[0]->time_base;
    const std::chrono::microseconds time = timeline_.place(packet.stamp, packet.format.rate);
    const bool slots = cadence_ && is("avi");
    const std::int64_t due =
        slots ? cadence_->place(time) : av_rescale_q(time.count(), kMicroseconds, base);
    if (is("avi") && due - last_tick_ > kMostEmptySlots) {
      const Seconds pause = (due - last_tick_) * (slots ? cadence_->period() : tick());
      return errors::io(
          "can't write {}: AVI can't hold a pause of {:.0f} s between frames; write MKV",
          target_.name, pause.count());
    }
    const std::int64_t before = std::exchange(last_tick_, std::max(due, last_tick_ + 1));
    warn_of_wrong_speed((last_tick_ - due - 1) * tick());
    packet_->pts = packet_->dts = last_tick_;
    packet_->duration = av_rescale_q(1, av_inv_q(rational(packet.format.rate)), base);
    if (!cadence_ || slots) return {};

    cadence_->place(last_tick_ * tick());
    packet_->duration = std::llround(cadence_->period() / tick());
    if (!field_ || field_->kind() != PeriodField::Kind::fragment) return {};
    // FFmpeg would delay a frame that comes before the last one has ended.
    packet_->duration = 1;
    Result<> stated = state((last_tick_ - before) * tick());
    field_->forget();
    return stated;
  }

  void warn_of_wrong_speed(Seconds delay) {
    if (warned_) return;
    if (delay > Seconds(is("avi") ? 0 : 1)) {
      warned_ = true;
      log::warn("{} will play slowly, since frames come faster than {}", target_.name,
                is("avi") ? "their rate: give the true rate, or write MKV"
                          : "its clock ticks: give them timestamps, or send them in real time");
    } else if (outrun() && !target_.live) {  // A recording begins another file instead.
      warned_ = true;
      log::warn(
          "{} will play unevenly, since its frames have sped up and AVI has one rate: write MKV",
          target_.name);
    }
  }

  [[nodiscard]] bool pushes() const { return target_.stop != nullptr; }
  [[nodiscard]] bool late() const {
    return pushes() && std::chrono::steady_clock::now() > deadline_;
  }

  static int should_give_up(void* opaque) {
    const auto* self = static_cast<const ContainerWriter*>(opaque);
    return *self->target_.stop || self->late() ? 1 : 0;
  }

  /// It is a template because the bytes are const only from FFmpeg 7 on.
  template <class Byte>
  static int write_file(void* opaque, Byte* bytes, int count) noexcept try {
    auto& self = *static_cast<ContainerWriter*>(opaque);
    const std::span<const std::uint8_t> piece(bytes, static_cast<std::size_t>(count));
    if (self.target_.memory != nullptr) {
      self.target_.memory->append(text_of(piece));
      return count;
    }
    if (self.field_) self.field_->look_in(piece, self.target_.file->descriptor());
    const Result<> written = self.target_.file->write(piece);
    if (written) return count;
    self.file_error_ = written.error();
    return AVERROR(EIO);
  } catch (const std::bad_alloc&) {
    return AVERROR(ENOMEM);
  }

  static std::int64_t seek_file(void* opaque, std::int64_t offset, int whence) {
    if (whence == AVSEEK_SIZE) return AVERROR(ENOSYS);  // FFmpeg then seeks to the end.
    const auto& self = *static_cast<const ContainerWriter*>(opaque);
    const std::int64_t place = lseek(self.target_.file->descriptor(), offset, whence);
    return place < 0 ? AVERROR(errno) : place;
  }

  int open_file_io() {
    constexpr int kBufferBytes = 1 << 18;
    auto* buffer = static_cast<std::uint8_t*>(av_malloc(kBufferBytes));
    if (buffer == nullptr) return AVERROR(ENOMEM);
    file_io_.reset(avio_alloc_context(buffer, kBufferBytes, 1, this, nullptr, write_file,
                                      seeks() ? seek_file : nullptr));
    if (!file_io_) av_free(buffer);
    muxer_->pb = file_io_.get();
    return file_io_ ? 0 : AVERROR(ENOMEM);
  }

  [[nodiscard]] Error failure(int result) const {
    if (file_error_) return *file_error_;
    return ffmpeg_error(fmt::format("can't write {}", target_.name),
                        late() ? AVERROR(ETIMEDOUT) : result);
  }

  int start(const Packet& packet) {
    const char* url = target_.url.c_str();
    AVFormatContext* muxer = nullptr;
    int result = avformat_alloc_output_context2(&muxer, nullptr, target_.muxer, url);
    if (result < 0) return result;
    muxer_.reset(muxer);
    // No random identifiers: the same input, the same file.
    if (!pushes()) muxer->flags |= AVFMT_FLAG_BITEXACT;
    AVStream* stream = avformat_new_stream(muxer, nullptr);
    if (stream == nullptr || !packet_) return AVERROR(ENOMEM);
    describe_stream(*stream, packet);
    if ((packet.format.rate_guessed || packet.stamp.period) && seeks())
      measure_rate(*stream, packet);
    if (pushes()) {
      // RTP takes the sampling from here, and silently drops every frame without it.
      stream->codecpar->format =
          packet.format.pixels->chroma_shift_y > 0 ? AV_PIX_FMT_YUVJ420P : AV_PIX_FMT_YUVJ422P;
      muxer->interrupt_callback = {should_give_up, this};
    }
    muxer->duration = target_.duration.count();
    if (target_.file != nullptr || target_.memory != nullptr) {
      result = open_file_io();
    } else if ((muxer->oformat->flags & AVFMT_NOFILE) == 0) {
      result = avio_open2(&muxer->pb, url, AVIO_FLAG_WRITE, &muxer->interrupt_callback, nullptr);
    }
    if (result < 0) return result;
    // Each muxer takes the options that it knows.
    AVDictionary* options = nullptr;
    av_dict_set(&options, "rtsp_transport", "tcp", 0);
    if (field_) av_dict_set(&options, "write_crc32", "0", 0);
    if (target_.live) av_dict_set(&options, "movflags", "frag_custom+empty_moov", 0);
    if (codec_info(packet.codec).keeps_samples)
      av_dict_set(&options, "movflags", "+write_colr", AV_DICT_APPEND);
    result = avformat_write_header(muxer, &options);
    av_dict_free(&options);
    if (result >= 0 && field_) avio_flush(muxer->pb);  // A fragment then starts a write.
    return result;
  }

  ContainerTarget target_;
  std::chrono::steady_clock::time_point deadline_;
  CallbackIoPtr file_io_;
  std::optional<Error> file_error_;
  MuxerPtr muxer_;
  AvPacketPtr packet_{av_packet_alloc()};
  bool started_ = false;
  bool warned_ = false;
  Timeline timeline_;
  std::optional<Cadence> cadence_;  ///< It is set if the rate is measured.
  std::optional<PeriodField> field_;
  std::int64_t last_tick_ = -1;
};

}  // namespace

std::unique_ptr<PacketWriter> make_container_writer(ContainerTarget target) {
  return std::make_unique<ContainerWriter>(std::move(target));
}

}  // namespace mjpegd
