#include "server/modules/ffmpeg/frame_importer.h"

#include <cstring>
#include <vector>

#include "server/modules/ffmpeg/entries.h"
#include "server/modules/ffmpeg/picture_tags.h"
#include "server/modules/ffmpeg/still_tags.h"
#include "server/pictures/icc.h"

extern "C" {
#include <libavutil/pixdesc.h>
#include <libswscale/swscale.h>
}

#include "server/log/errors.h"

namespace mjpegd {
namespace {

using Family = PixelFormat::Family;

Family family_of(AVPixelFormat format) {
  if (is_rgb(format)) return Family::rgb;
  return av_pix_fmt_desc_get(format)->nb_components <= 2 ? Family::gray : Family::yuv;
}

/// The format of ours that holds the same samples, in whatever order. Null if there is none.
const PixelFormat* exact_format(AVPixelFormat format) {
  const AVPixFmtDescriptor& layout = *av_pix_fmt_desc_get(format);
  if ((layout.flags & (AV_PIX_FMT_FLAG_FLOAT | AV_PIX_FMT_FLAG_BAYER)) != 0 ||
      std::string_view(layout.name).starts_with("xyz"))
    return nullptr;
  // A palette's colours, and black and white, fit 8 bits as they are.
  const int depth =
      layout.comp[0].depth == 1 && layout.nb_components == 1 ? 8 : layout.comp[0].depth;
  if (is_rgb(format) && depth == 8) return find_pixel_format("rgb24");
  return find_planar_format(family_of(format), layout.log2_chroma_w, layout.log2_chroma_h, depth);
}

const PixelFormat* nearest_format(AVPixelFormat format) {
  const AVPixFmtDescriptor& layout = *av_pix_fmt_desc_get(format);
  const int depth = layout.comp[0].depth > 8 ? 16 : 8;
  if (is_rgb(format) && depth == 8) return find_pixel_format("rgb24");
  const int shift_x = layout.log2_chroma_w == 0 ? 0 : 1;
  return find_planar_format(family_of(format), shift_x, layout.log2_chroma_h == 0 ? 0 : shift_x,
                            depth);
}

/// libswscale takes deep RGB through YUV, which changes it, so deep samples are moved one by one.
void copy_deep_samples(const AVFrame& picture, Frame& frame) {
  const AVPixFmtDescriptor* layout = av_pix_fmt_desc_get(AVPixelFormat(picture.format));
  const PixelFormat& pixels = *frame.format.pixels;
  for (int c = 0; c < pixels.channel_count(); ++c) {
    const FrameLayout::Plane& plane = frame.layout.planes[pixels.channels[c].plane];
    for (int y = 0; y < plane.rows; ++y) {
      av_read_image_line2(&frame.bytes[plane.offset + y * plane.stride],
                          const_cast<const std::uint8_t**>(picture.data), picture.linesize, layout,
                          0, y, c, static_cast<int>(plane.row_bytes / 2), 0, 2);
    }
  }
}

/// Returns the alpha of an opaque pixel.
unsigned read_alpha(const AVFrame& picture, int y, std::vector<std::uint16_t>& row) {
  const AVPixFmtDescriptor& layout = *av_pix_fmt_desc_get(AVPixelFormat(picture.format));
  if ((layout.flags & AV_PIX_FMT_FLAG_PAL) != 0) {
    const std::uint8_t* indices = picture.data[0] + std::ptrdiff_t{y} * picture.linesize[0];
    for (std::size_t x = 0; x < row.size(); ++x) row[x] = picture.data[1][4 * indices[x] + 3];
    return UINT8_MAX;
  }
  const int alpha = layout.nb_components - 1;
  av_read_image_line2(row.data(), const_cast<const std::uint8_t**>(picture.data), picture.linesize,
                      &layout, 0, y, alpha, picture.width, 0, sizeof row[0]);
  return (1U << layout.comp[alpha].depth) - 1;
}

unsigned white_of(const FrameFormat& format, int channel) {
  const int depth = format.pixels->depth;
  if (format.pixels->family == PixelFormat::Family::yuv && channel > 0) return 128U << (depth - 8);
  return format.range == Range::limited ? 235U << (depth - 8) : (1U << depth) - 1;
}

/// Lays a frame over white, by the alpha of the picture that it was made from, if that has any.
void lay_over_white(const AVFrame& picture, Frame& frame) {
  const AVPixFmtDescriptor& layout = *av_pix_fmt_desc_get(AVPixelFormat(picture.format));
  const PixelFormat& pixels = *frame.format.pixels;
  if ((layout.flags & AV_PIX_FMT_FLAG_ALPHA) == 0 || (layout.flags & AV_PIX_FMT_FLAG_FLOAT) != 0)
    return;
  const std::size_t sample_bytes = pixels.depth > 8 ? 2 : 1;
  std::vector<std::uint16_t> alphas(picture.width);
  for (int y = 0; y < picture.height; ++y) {
    const std::uint64_t opaque = read_alpha(picture, y, alphas);
    for (int c = 0; c < pixels.channel_count(); ++c) {
      const int shift_x = c == 0 ? 0 : pixels.chroma_shift_x;
      const int shift_y = c == 0 ? 0 : pixels.chroma_shift_y;
      if (y % (1 << shift_y) != 0) continue;
      const PixelFormat::Channel& channel = pixels.channels[c];
      const FrameLayout::Plane& plane = frame.layout.planes[channel.plane];
      const std::uint64_t white = white_of(frame.format, c);
      std::uint8_t* at =
          &frame.bytes[plane.offset + (y >> shift_y) * plane.stride + channel.offset];
      for (int x = 0; x < picture.width; x += 1 << shift_x, at += channel.step) {
        const std::uint64_t alpha = alphas[x];
        if (alpha >= opaque) continue;
        std::uint16_t sample = 0;
        std::memcpy(&sample, at, sample_bytes);
        sample = static_cast<std::uint16_t>(
            (sample * alpha + white * (opaque - alpha) + opaque / 2) / opaque);
        std::memcpy(at, &sample, sample_bytes);
      }
    }
  }
}

}  // namespace

FrameImporter::FrameImporter(const InputOptions& options, FrameLimits limits, bool stills)
    : options_(options), limits_(std::move(limits)), stills_(stills) {
  options_.stride = options_.plane_height = 0;
}

FrameImporter::~FrameImporter() { sws_freeContext(converter_); }

Result<std::shared_ptr<Frame>> FrameImporter::import(const AVFrame& picture, InputOptions tags) {
  const auto format = AVPixelFormat(picture.format);
  const PixelFormat* native = find_pixel_format(av_get_pix_fmt_name(format));
  const PixelFormat* exact = native != nullptr ? native : exact_format(format);
  tags = with_picture_tags(tags, picture);
  tags.pixels = exact != nullptr ? exact : nearest_format(format);
  // FFmpeg has mixed the inks by a rule of thumb, and the profile can't be applied after that.
  if (format == AV_PIX_FMT_RGB0 && is_cmyk(tags.profile))
    return unreadable_picture("a CMYK TIFF with a profile");
  if (!tags.profile.suits(tags.pixels->channel_count())) tags.profile = {};
  const bool maps_gamut = has_wide_primaries(picture) && tags.pixels->channel_count() == 3 &&
                          (!stills_ || tags.profile.empty()) && !options_.lossless &&
                          options_.tone_map.value_or(true);
  if (maps_gamut) tags.profile = {};
  // Streams tag only some of their frames, and each change of format would cut a recording.
  if (tags.interlacing == Interlacing::none) tags.interlacing = input_.format.interlacing;
  InputFormat input = TRY(resolve_input(options_, tags));
  input.format.altered = exact == nullptr;
  TRY(limits_.check(input.format, input.layout));
  if (!pool_ || input.format != input_.format)
    pool_.emplace(input.format, input.layout, kIdleFrames, limits_.memory);
  input_ = input;

  std::shared_ptr<Frame> frame = TRY(pool_->acquire());
  if (native != nullptr) {
    copy_planes(picture, *frame);
  } else if (exact != nullptr && exact->depth > 8) {
    copy_deep_samples(picture, *frame);
  } else if (const Result<> converted = convert(picture, *frame); !converted) {
    return converted.error();
  }
  if (stills_ && !options_.lossless) lay_over_white(picture, *frame);
  TRY(maps_gamut ? map_gamut(picture, *frame) : Result<>());
  frame->stamp.arrival = std::chrono::system_clock::now();
  return frame;
}

Result<> FrameImporter::map_gamut(const AVFrame& picture, Frame& frame) {
  constexpr std::size_t kFramesInFilter = 4;
  const std::pair colours(picture.color_primaries, picture.color_trc);
  if (std::exchange(mapped_colours_, colours) != colours) {
    gamut_mapper_ =
        make_gamut_mapper(av_color_primaries_name(picture.color_primaries),
                          picture.color_trc == AVCOL_TRC_IEC61966_2_1 ? "iec61966-2-1" : "709");
  }
  const Result<MemoryClaim> work =
      MemoryClaim::take(limits_.memory, kFramesInFilter * frame.layout.bytes, Priority::recording);
  Result<> mapped = work ? gamut_mapper_->apply(frame, frame) : work.error();
  if (frame.format.pixels->family == Family::yuv) frame.format.matrix = Matrix::bt709;
  frame.format.altered = true;
  input_.guessed.matrix = false;
  return mapped;
}

/// Goes through a frame of FFmpeg's, since its converters may write past the end of a row.
Result<> FrameImporter::convert(const AVFrame& picture, Frame& frame) {
  const auto from = AVPixelFormat(picture.format);
  const AVPixelFormat to = av_get_pix_fmt(ffmpeg_name(*frame.format.pixels).c_str());
  converter_ = sws_getCachedContext(converter_, picture.width, picture.height, from, picture.width,
                                    picture.height, to, SWS_BICUBIC | SWS_ACCURATE_RND, nullptr,
                                    nullptr, nullptr);
  if (converter_ == nullptr || !converted_)
    return errors::bad_header("can't convert pixels of the format {}: choose another",
                              av_get_pix_fmt_name(from));
  // The same range on both sides leaves the levels as they are.
  const int* matrix = sws_getCoefficients(SWS_CS_DEFAULT);
  sws_setColorspaceDetails(converter_, matrix, 1, matrix, 1, 0, 1 << 16, 1 << 16);
  if (converted_->format != to || converted_->width != picture.width ||
      converted_->height != picture.height) {
    av_frame_unref(converted_.get());
  }
  const int result = sws_scale_frame(converter_, converted_.get(), &picture);
  if (result < 0) return ffmpeg_error("can't convert a picture", result);
  copy_planes(*converted_, frame);
  return {};
}

}  // namespace mjpegd
