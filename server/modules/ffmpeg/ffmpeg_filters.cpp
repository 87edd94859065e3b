#include "server/modules/ffmpeg/entries.h"

#include <fmt/format.h>

#include <array>
#include <functional>
#include <optional>
#include <string>

#include "engine/keys/input_format.h"
#include "server/modules/ffmpeg/ffmpeg.h"

extern "C" {
#include <libavfilter/avfilter.h>
#include <libavfilter/buffersink.h>
#include <libavfilter/buffersrc.h>
#include <libavutil/pixdesc.h>
}

#include "server/log/errors.h"

namespace mjpegd {
namespace {

/// A chain of FFmpeg's filters. It is built anew when their format changes.
class FilterChain {
 public:
  /// Each function here returns 0, or one of FFmpeg's negative results.
  int prepare(const FrameFormat& format, const std::string& filters) {
    if (format_ == format) return 0;
    format_.reset();
    graph_.reset(avfilter_graph_alloc());
    if (!graph_ || !picture_) return AVERROR(ENOMEM);
    graph_->nb_threads = 1;  // It runs on our workers.
    pixels_ = av_get_pix_fmt(ffmpeg_name(*format.pixels).c_str());
    const std::string text =
        fmt::format("buffer=video_size={}x{}:pix_fmt={}:time_base=1/25,{},buffersink", format.width,
                    format.height, static_cast<int>(pixels_), filters);
    int result = avfilter_graph_parse_ptr(graph_.get(), text.c_str(), nullptr, nullptr, nullptr);
    if (result < 0) return result;
    source_ = graph_->filters[0];
    sink_ = graph_->filters[graph_->nb_filters - 1];
    result = avfilter_graph_config(graph_.get(), nullptr);
    if (result >= 0) format_ = format;
    return result;
  }

  /// FFmpeg copies the pixels.
  int push(const Frame& frame, Interlacing interlacing) {
    AVFrame& picture = *picture_;
    av_frame_unref(&picture);
    picture.format = pixels_;
    picture.width = frame.format.width;
    picture.height = frame.format.height;
    picture.pts = pushed_++;
    set_interlacing(picture, interlacing);
    for (int p = 0; p < frame.layout.plane_count; ++p) {
      picture.data[p] = &frame.bytes[frame.layout.planes[p].offset];
      picture.linesize[p] = static_cast<int>(frame.layout.planes[p].stride);
    }
    return av_buffersrc_write_frame(source_, &picture);
  }

  /// Copies the newest picture that has come out.
  int pull(Frame& frame) {
    int result = AVERROR(EAGAIN);
    for (av_frame_unref(picture_.get()); av_buffersink_get_frame(sink_, picture_.get()) >= 0;
         av_frame_unref(picture_.get())) {
      copy_planes(*picture_, frame);
      result = 0;
    }
    if (result < 0) format_.reset();
    return result;
  }

 private:
  std::optional<FrameFormat> format_;
  AVPixelFormat pixels_ = AV_PIX_FMT_NONE;
  FfmpegPtr<AVFilterGraph, avfilter_graph_free> graph_;
  AVFilterContext* source_ = nullptr;
  AVFilterContext* sink_ = nullptr;
  AvFramePtr picture_{av_frame_alloc()};
  std::int64_t pushed_ = 0;
};

class Deinterlacer final : public PictureFilter {
 public:
  /// yadif waits for the frame after the one that it works on. So each frame is followed by a copy
  /// that is marked as progressive, which yadif looks at and passes on untouched.
  Result<> apply(const Frame& from, Frame& to) override {
    const Interlacing tagged = from.format.interlacing;
    int result = chain_.prepare(from.format, "yadif=mode=send_frame:deint=interlaced");
    if (result >= 0)
      result =
          chain_.push(from, tagged == Interlacing::none ? Interlacing::top_field_first : tagged);
    if (result >= 0) result = chain_.push(from, Interlacing::none);
    if (result >= 0) result = chain_.pull(to);
    if (result >= 0) return {};
    return errors::bad_size("{}: leave deinterlace out",
                            ffmpeg_error("can't deinterlace this picture", result).message);
  }

 private:
  FilterChain chain_;
};

const char* zscale_matrix(const FrameFormat& format) {
  constexpr std::array kMatrices = {"170m", "709", "2020_ncl"};
  if (format.pixels->family == PixelFormat::Family::rgb) return "gbr";
  return kMatrices[static_cast<std::size_t>(format.matrix)];
}

/// Filters that hold no frame back.
class SimpleFilter final : public PictureFilter {
 public:
  using Describe = std::function<std::string(const FrameFormat& from, const FrameFormat& to)>;

  /// `what` and `cure` go before and after FFmpeg's reason for a failure.
  SimpleFilter(Describe describe, const char* what, const char* cure)
      : describe_(std::move(describe)), what_(what), cure_(cure) {}

  Result<> apply(const Frame& from, Frame& to) override {
    int result = chain_.prepare(from.format, describe_(from.format, to.format));
    if (result >= 0) result = chain_.push(from, Interlacing::none);
    if (result >= 0) result = chain_.pull(to);
    if (result >= 0) return {};
    return errors::unavailable(ffmpeg_error(what_, result).message + cure_);
  }

 private:
  const Describe describe_;
  const char* what_;
  const char* cure_;
  FilterChain chain_;
};

constexpr const char* kZscaleCure = ": use an FFmpeg that has zscale, or give tonemap=off";

/// Light is counted in units of BT.2408's reference white, 203 nits. The darker colours stay as
/// they are, and those above are bent so that 1000 nits becomes white.
std::string tone_filters(const FrameFormat& format, const FrameFormat& /*to*/) {
  const bool rgb = format.pixels->family == PixelFormat::Family::rgb;
  // zscale takes neither grey nor chroma that does not divide the size.
  const bool awkward =
      format.pixels->channel_count() == 1 || (!rgb && (format.width | format.height) % 2 != 0);
  return fmt::format(
      "{}zscale=tin={}:pin={}:min={}:rin={}:t=linear:p=709:m=gbr:r=full:npl=203,format=gbrpf32le,"
      "tonemap=mobius:param=0.5:desat=0:peak=4.926,"
      "zscale=tin=linear:pin=709:min=gbr:rin=full:t=709:p=709:m=gbr:r=full,format=gbrp",
      awkward ? "scale=in_range=pc:out_range=pc,format=yuv444p16le," : "",
      format.transfer == TransferCurve::hlg ? "arib-std-b67" : "smpte2084",
      format.matrix == Matrix::bt709 ? "709" : "2020", zscale_matrix(format),
      format.range == Range::full ? "full" : "limited");
}

std::string gamut_filters(const char* primaries, const char* transfer, const FrameFormat& format,
                          const FrameFormat& /*to*/) {
  const PixelFormat& pixels = *format.pixels;
  const bool rgb = pixels.family == PixelFormat::Family::rgb;
  // zscale takes only planes, and no chroma that does not divide the size.
  const bool divides = format.width % (1 << pixels.chroma_shift_x) == 0 &&
                       format.height % (1 << pixels.chroma_shift_y) == 0;
  const std::string planar = divides ? ffmpeg_name(*planar_format(format).pixels) : "yuv444p16le";
  return fmt::format(
      "scale=in_range=pc:out_range=pc,format={0},"
      "zscale=pin={1}:tin={2}:min={3}:rin={4}:p=709:t={2}:m={5}:r={4},format={0},"
      "scale=in_range=pc:out_range=pc,format={6}",
      planar, primaries, transfer, zscale_matrix(format),
      format.range == Range::full ? "full" : "limited", rgb ? "gbr" : "709", ffmpeg_name(pixels));
}

std::string rgb_filters(const FrameFormat& from, const FrameFormat& to) {
  constexpr std::array kMatrices = {"bt601", "bt709", "bt2020"};
  return fmt::format(
      "scale=in_color_matrix={}:in_range={}:out_range=pc:"
      "flags=bicubic+accurate_rnd+full_chroma_int,format={}",
      kMatrices[static_cast<std::size_t>(from.matrix)], from.range == Range::full ? "pc" : "tv",
      ffmpeg_name(*to.pixels));
}

}  // namespace

std::unique_ptr<PictureFilter> make_deinterlacer() { return std::make_unique<Deinterlacer>(); }

std::unique_ptr<PictureFilter> make_tone_mapper() {
  return std::make_unique<SimpleFilter>(tone_filters, "can't bring this HDR picture to SDR",
                                        kZscaleCure);
}

std::unique_ptr<PictureFilter> make_gamut_mapper(const char* primaries, const char* transfer) {
  return std::make_unique<SimpleFilter>(std::bind_front(gamut_filters, primaries, transfer),
                                        "can't bring these colours to sRGB", kZscaleCure);
}

std::unique_ptr<PictureFilter> make_rgb_converter() {
  return std::make_unique<SimpleFilter>(rgb_filters, "can't convert a picture to RGB", "");
}

}  // namespace mjpegd
