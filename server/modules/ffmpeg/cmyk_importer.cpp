#include "server/modules/ffmpeg/cmyk_importer.h"

#include <vector>

#include "encoder/base/text.h"
#include "server/pictures/jpeg_decoder.h"

namespace mjpegd {
namespace {

constexpr int kInks = 4;

}  // namespace

CmykImporter::CmykImporter(const InputOptions& options, FrameLimits limits)
    : options_(options), limits_(std::move(limits)) {
  options_.stride = options_.plane_height = 0;
  options_.range.reset();
}

Result<std::shared_ptr<Frame>> CmykImporter::import(std::string_view jpeg, const JpegInfo& info,
                                                    InputOptions tags) {
  if (info.components.size() != kInks) return std::shared_ptr<Frame>();
  std::string profile;
  for (const auto& [start, end] : info.profile) profile += jpeg.substr(start, end - start);
  if (profile != profile_) {
    profile_ = std::move(profile);
    transform_ = SrgbTransform::from(profile_, kInks);
  }
  if (!transform_) return std::shared_ptr<Frame>();

  tags.size = info.size;
  tags.pixels = find_pixel_format("rgb24");
  if (!tags.pixel_aspect) tags.pixel_aspect = info.pixel_aspect;
  if (tags.orientation == Orientation{}) tags.orientation = info.orientation;
  InputFormat input = TRY(resolve_input(options_, tags));
  input.format.altered = true;
  TRY(limits_.check(input.format, input.layout));
  std::shared_ptr<Frame> frame =
      TRY(FramePool(input.format, input.layout, 0, limits_.memory).acquire());
  TRY(decode(jpeg, *frame));
  frame->stamp.arrival = std::chrono::system_clock::now();
  return frame;
}

Result<> CmykImporter::decode(std::string_view jpeg, Frame& frame) const {
  const auto [width, height] = Size{frame.format.width, frame.format.height};
  const std::size_t row_bytes = std::size_t{kInks} * width;
  // A JPEG of several scans is decoded into 16-bit coefficients first.
  const MemoryClaim work =
      TRY(MemoryClaim::take(limits_.memory, 3 * row_bytes * height, Priority::recording));
  std::vector<std::uint8_t> inks(row_bytes * height);
  TRY(decode_inks(bytes_of(jpeg), {width, height}, inks.data()));
  for (int y = 0; y < height; ++y)
    transform_->apply(&inks[y * row_bytes], &frame.bytes[y * frame.layout.planes[0].stride], width);
  return {};
}

}  // namespace mjpegd
