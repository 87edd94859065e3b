#include "server/modules/ffmpeg/picture_tags.h"

#include <array>
#include <cmath>
#include <cstring>
#include <numbers>

#include "encoder/base/text.h"

extern "C" {
#include <libavutil/pixdesc.h>
}

namespace mjpegd {
namespace {

/// The matrix takes (x, y) to (ax + cy, bx + dy). Other angles go to the nearest quarter turn.
Orientation from_display_matrix(const std::uint8_t* bytes, std::size_t size) {
  std::array<std::int32_t, 9> matrix{};
  if (bytes == nullptr || size < sizeof matrix) return {};
  std::memcpy(matrix.data(), bytes, sizeof matrix);
  const double a = matrix[0], b = matrix[1], c = matrix[3], d = matrix[4];
  const bool mirrored = a * d - b * c < 0;
  const long quarters = std::lround(std::atan2(b, mirrored ? -a : a) * 2 / std::numbers::pi);
  return {static_cast<int>((quarters + 4) % 4 * 90), mirrored};
}

/// These two set the tags in place. GCC 12 fills them with garbage if each returns an optional.
void tag_range(const AVFrame& picture, InputOptions& tags) {
  const auto format = AVPixelFormat(picture.format);
  if (picture.color_range == AVCOL_RANGE_MPEG) tags.range = Range::limited;
  if (is_rgb(format) || picture.color_range == AVCOL_RANGE_JPEG ||
      std::string_view(av_get_pix_fmt_name(format)).starts_with("yuvj"))
    tags.range = Range::full;
}

void tag_matrix(const AVFrame& picture, InputOptions& tags) {
  const AVColorSpace space = picture.colorspace;
  if (space == AVCOL_SPC_BT470BG || space == AVCOL_SPC_SMPTE170M || space == AVCOL_SPC_FCC)
    tags.matrix = Matrix::bt601;
  if (space == AVCOL_SPC_BT709 || space == AVCOL_SPC_SMPTE240M) tags.matrix = Matrix::bt709;
  if (space == AVCOL_SPC_BT2020_NCL || space == AVCOL_SPC_BT2020_CL) tags.matrix = Matrix::bt2020;
}

}  // namespace

std::optional<Ratio> known_ratio(AVRational ratio) {
  if (ratio.num <= 0 || ratio.den <= 0) return {};
  return reduce({ratio.num, ratio.den});
}

Orientation orientation_of(const AVStream& stream) {
#if LIBAVCODEC_VERSION_INT >= AV_VERSION_INT(60, 30, 100)
  const AVPacketSideData* matrix =
      av_packet_side_data_get(stream.codecpar->coded_side_data, stream.codecpar->nb_coded_side_data,
                              AV_PKT_DATA_DISPLAYMATRIX);
  return matrix == nullptr ? Orientation{} : from_display_matrix(matrix->data, matrix->size);
#else
  std::size_t size = 0;
  const std::uint8_t* matrix = av_stream_get_side_data(&stream, AV_PKT_DATA_DISPLAYMATRIX, &size);
  return from_display_matrix(matrix, size);
#endif
}

InputOptions with_picture_tags(InputOptions tags, const AVFrame& picture) {
  tags.size = Size{picture.width, picture.height};
  tag_range(picture, tags);
  tag_matrix(picture, tags);
  tags.interlacing = interlacing_of(picture);
  if (picture.color_trc == AVCOL_TRC_ARIB_STD_B67) tags.transfer = TransferCurve::hlg;
  if (picture.color_trc == AVCOL_TRC_SMPTE2084) tags.transfer = TransferCurve::pq;
  if (!tags.matrix && tags.transfer != TransferCurve::sdr) tags.matrix = Matrix::bt2020;
  if (!tags.pixel_aspect) tags.pixel_aspect = known_ratio(picture.sample_aspect_ratio);
  const AVFrameSideData* matrix = av_frame_get_side_data(&picture, AV_FRAME_DATA_DISPLAYMATRIX);
  if (matrix != nullptr && tags.orientation == Orientation{})
    tags.orientation = from_display_matrix(matrix->data, matrix->size);
  if (const AVFrameSideData* icc = av_frame_get_side_data(&picture, AV_FRAME_DATA_ICC_PROFILE))
    tags.profile = ColourProfile(std::string(text_of({icc->data, icc->size})));
  // The tone mapper goes by the curve, and what it makes is sRGB.
  if (tags.transfer != TransferCurve::sdr) tags.profile = {};
  return tags;
}

bool has_wide_primaries(const AVFrame& picture) {
  const AVColorPrimaries primaries = picture.color_primaries;
  return picture.color_trc != AVCOL_TRC_ARIB_STD_B67 && picture.color_trc != AVCOL_TRC_SMPTE2084 &&
         (primaries == AVCOL_PRI_BT2020 || primaries == AVCOL_PRI_SMPTE431 ||
          primaries == AVCOL_PRI_SMPTE432 || primaries == AVCOL_PRI_FILM);
}

bool is_rgb(AVPixelFormat format) {
  const AVPixFmtDescriptor& layout = *av_pix_fmt_desc_get(format);
  return (layout.flags & (AV_PIX_FMT_FLAG_RGB | AV_PIX_FMT_FLAG_PAL)) != 0 ||
         std::string_view(layout.name).starts_with("xyz");
}

}  // namespace mjpegd
