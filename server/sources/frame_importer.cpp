#include "server/sources/frame_importer.h"

#include <fmt/core.h>

#include "proto/text.h"

extern "C" {
#include <libavutil/imgutils.h>
#include <libavutil/pixdesc.h>
#include <libswscale/swscale.h>
}

namespace mjpegd {
namespace {

bool is_rgb(const AVPixFmtDescriptor& layout) {
  return (layout.flags & (AV_PIX_FMT_FLAG_RGB | AV_PIX_FMT_FLAG_PAL)) != 0 ||
         std::string_view(layout.name).starts_with("xyz");
}

const PixelFormat* nearest_format(const AVPixFmtDescriptor& layout) {
  if (is_rgb(layout)) return find_pixel_format(layout.comp[0].depth > 8 ? "gbrp16le" : "rgb24");
  const std::string_view depth = layout.comp[0].depth > 8 ? "16le" : "";
  if (layout.nb_components <= 2) return find_pixel_format(fmt::format("gray{}", depth));
  const char* sampling = layout.log2_chroma_h == 0 ? "422" : "420";
  return find_pixel_format(
      fmt::format("yuv{}p{}", layout.log2_chroma_w == 0 ? "444" : sampling, depth));
}

std::optional<Range> tagged_range(const AVFrame& picture, const AVPixFmtDescriptor& layout) {
  if (is_rgb(layout) || picture.color_range == AVCOL_RANGE_JPEG ||
      std::string_view(layout.name).starts_with("yuvj")) {
    return Range::full;
  }
  if (picture.color_range == AVCOL_RANGE_MPEG) return Range::limited;
  return {};
}

std::optional<Matrix> tagged_matrix(const AVFrame& picture) {
  switch (picture.colorspace) {
    case AVCOL_SPC_BT470BG:
    case AVCOL_SPC_SMPTE170M:
    case AVCOL_SPC_FCC:
      return Matrix::bt601;
    case AVCOL_SPC_BT709:
    case AVCOL_SPC_SMPTE240M:
      return Matrix::bt709;
    case AVCOL_SPC_BT2020_NCL:
    case AVCOL_SPC_BT2020_CL:
      return Matrix::bt2020;
    default:
      return {};
  }
}

void copy_planes(const AVFrame& picture, Frame& frame) {
  for (int p = 0; p < frame.layout.plane_count; ++p) {
    const FrameLayout::Plane& plane = frame.layout.planes[p];
    av_image_copy_plane(frame.bytes.data() + plane.offset, static_cast<int>(plane.stride),
                        picture.data[p], picture.linesize[p], static_cast<int>(plane.row_bytes),
                        plane.rows);
  }
}

}  // namespace

FrameImporter::FrameImporter(const InputOptions& options, FrameLimits limits)
    : options_(options), limits_(std::move(limits)) {
  options_.stride = options_.plane_height = 0;
}

FrameImporter::~FrameImporter() { sws_freeContext(converter_); }

Result<std::shared_ptr<Frame>> FrameImporter::import(const AVFrame& picture, InputOptions tags) {
  const AVPixFmtDescriptor& layout = *av_pix_fmt_desc_get(AVPixelFormat(picture.format));
  const PixelFormat* native = find_pixel_format(layout.name);
  tags.pixels = native != nullptr ? native : nearest_format(layout);
  tags.size = Size{picture.width, picture.height};
  tags.range = tagged_range(picture, layout);
  tags.matrix = tagged_matrix(picture);
  const Result<InputFormat> input = resolve_input(options_, tags);
  if (!input) return input.error();
  if (const Result<> allowed = limits_.check(input->format, input->layout); !allowed)
    return allowed.error();
  if (!pool_ || input->format != input_.format)
    pool_.emplace(input->format, input->layout, kIdleFrames, limits_.memory);
  input_ = *input;

  Result<std::shared_ptr<Frame>> frame = pool_->acquire();
  if (!frame) return frame;
  if (native != nullptr) {
    copy_planes(picture, **frame);
  } else if (const Result<> converted = convert(picture, **frame); !converted) {
    return converted.error();
  }
  (*frame)->stamp.arrival = std::chrono::system_clock::now();
  return frame;
}

/// Goes through a frame of FFmpeg's, since its converters may write past the end of a row.
Result<> FrameImporter::convert(const AVFrame& picture, Frame& frame) {
  const auto from = AVPixelFormat(picture.format);
  const AVPixelFormat to = av_get_pix_fmt(ffmpeg_name(*frame.format.pixels).c_str());
  converter_ = sws_getCachedContext(converter_, picture.width, picture.height, from, picture.width,
                                    picture.height, to, SWS_BICUBIC | SWS_ACCURATE_RND, nullptr,
                                    nullptr, nullptr);
  if (converter_ == nullptr || !converted_) {
    return Error{Error::Code::bad_header,
                 fmt::format("can't convert pixels of the format {}: choose another",
                             av_get_pix_fmt_name(from))};
  }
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
