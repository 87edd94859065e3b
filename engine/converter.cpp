#include "engine/converter.h"

#include <algorithm>

#include "backends/registry.h"
#include "encoder/base/arithmetic.h"
#include "encoder/base/invariant.h"
#include "engine/geometry.h"
#include "engine/levels.h"
#include "engine/masking.h"
#include "engine/scaling.h"
#include "engine/unpacking.h"

namespace mjpegd {

bool Converter::changes(const Frame& frame, const Conversion& conversion) {
  return frame.decode_late || conversion != Conversion{} ||
         upright_format(frame.format) != frame.format;
}

template <class Fill>
Converter::Converted Converter::derive(const Frame& source, const FrameFormat& format,
                                       Priority priority, std::size_t work_bytes, Fill fill) {
  Converted frame = frames_.allocate(format, priority);
  if (!frame) return frame;
  (*frame)->stamp = source.stamp;
  (*frame)->shake = source.shake;
  const Result<MemoryClaim> work = MemoryClaim::take(limits_.memory, work_bytes, priority);
  const Result<> filled = work ? fill(**frame) : work.error();
  return filled ? frame : filled.error();
}

Converter::Converted Converter::convert(std::shared_ptr<Frame> frame, const Conversion& conversion,
                                        Priority priority) {
  Converted converted = unpack_and_mask(std::move(frame), conversion, priority);
  if (converted) converted = turn_upright(std::move(*converted), priority);
  if (converted && conversion.tone_map) converted = map_tones(std::move(*converted), priority);
  if (converted && conversion.levels)
    converted = stretch_levels(**converted, *conversion.levels, priority);
  return converted;
}

Converter::Converted Converter::deinterlace(std::shared_ptr<Frame> frame, const Mask& mask,
                                            Priority priority) {
  constexpr std::size_t kFramesInFilter = 4;
  Converted planar = unpack_and_mask(std::move(frame), {.mask = mask}, priority);
  if (planar) planar = make_planar(std::move(*planar), priority);
  if (!planar) return planar;
  invariant(tools_.make_deinterlacer != nullptr, "only an engine with tools deinterlaces");
  if (!deinterlacer_) deinterlacer_ = tools_.make_deinterlacer();
  const Frame& from = **planar;
  FrameFormat format = from.format;
  format.interlacing = Interlacing::none;
  return derive(from, format, priority, kFramesInFilter * from.layout.bytes,
                [&](Frame& to) { return deinterlacer_->apply(from, to); });
}

Converter::Converted Converter::unpack(std::shared_ptr<Frame> frame, const Conversion& conversion,
                                       Priority priority) {
  const Frame& from = *frame;
  FrameFormat format = unpacked_format(from.format);
  if (format == from.format) return frame;

  if (from.format.jpeg != Jpeg::no) {
    invariant(tools_.decode_jpeg != nullptr, "only an engine with tools gets JPEGs");
    const JpegDecoding how = {conversion.shrink, !conversion.mask.empty(), workers_};
    format.width = divide_up(format.width, how.shrink);
    format.height = divide_up(format.height, how.shrink);
    // Our decoder copies the scan, and makes RGB from planes. A JPEG of several scans is decoded
    // into 16-bit coefficients.
    const bool rgb = format.pixels->family == PixelFormat::Family::rgb;
    const std::size_t work = from.format.jpeg == Jpeg::passable
                                 ? from.bytes.size() + (rgb ? from.layout.bytes : 0)
                                 : 2 * from.layout.bytes;
    return derive(from, format, priority, work,
                  [&](Frame& to) { return tools_.decode_jpeg(from, how, to); });
  }
  return derive(from, format, priority, 0, [&](Frame& to) {
    constexpr int kStripRows = 128;
    const auto strip = [&](int index) {
      unpack_rows(from, to, index * kStripRows, std::min((index + 1) * kStripRows, format.height));
    };
    workers_ != nullptr ? workers_->parallel_for(divide_up(format.height, kStripRows), strip)
                        : unpack_rows(from, to, 0, format.height);
    return Result<>();
  });
}

Converter::Converted Converter::unpack_and_mask(std::shared_ptr<Frame> frame,
                                                const Conversion& conversion, Priority priority) {
  // This comes before the mask is placed, since the picture may turn out to have another size.
  if (frame->decode_late) {
    const FrameStamp stamp = frame->stamp;
    const std::shared_ptr<Frame> decoded = TRY(frame->decode_late());
    frame = std::make_shared<Frame>(*decoded);
    frame->stamp = stamp;
  }
  const auto parts = TRY(stored_mask(conversion.mask, frame->format, conversion.shrink));
  Converted unpacked = unpack(std::move(frame), conversion, priority);
  if (!unpacked || parts.empty()) return unpacked;
  const Frame& from = **unpacked;
  return derive(from, from.format, priority, 0, [&](Frame& to) {
    copy_masked(from, parts, to);
    return Result<>();
  });
}

Converter::Converted Converter::make_planar(std::shared_ptr<Frame> frame, Priority priority) {
  const FrameFormat format = planar_format(frame->format);
  if (format == frame->format) return frame;
  return derive(*frame, format, priority, 0, [&](Frame& to) {
    reorient(*frame, to, 0, {});
    return Result<>();
  });
}

Converter::Converted Converter::turn_upright(std::shared_ptr<Frame> frame, Priority priority) {
  const Orientation orientation = frame->format.orientation;
  if (orientation == Orientation{}) return frame;
  return derive(*frame, upright_format(frame->format), priority, 0, [&](Frame& to) {
    const auto flip = orientation.mirrored ? std::optional(Flip::horizontal) : std::nullopt;
    // Resampling is the faster at a quarter turn, but it has only 8 bits, and would blend chroma.
    const PixelFormat& pixels = *frame->format.pixels;
    if (workers_ != nullptr && orientation.degrees % 180 != 0 && pixels.depth == 8 &&
        pixels.chroma_shift_x == pixels.chroma_shift_y && to.format.bands == 1) {
      scale_and_turn(*frame, to, orientation.degrees, flip, resampling_kernel(), *workers_);
    } else {
      reorient(*frame, to, orientation.degrees, flip);
    }
    return Result<>();
  });
}

Converter::Converted Converter::map_tones(std::shared_ptr<Frame> frame, Priority priority) {
  constexpr std::size_t kWorkBytesPerPixel = 36;  // Three pictures of three floats.
  const Converted planar = make_planar(std::move(frame), priority);
  if (!planar) return planar.error();
  const Frame& from = **planar;
  FrameFormat format = from.format;
  format.pixels = find_pixel_format("gbrp");
  format.range = Range::full;
  format.matrix = Matrix::bt601;
  format.transfer = TransferCurve::sdr;

  invariant(tools_.make_tone_mapper != nullptr, "only an engine with tools gets HDR");
  std::list<std::unique_ptr<PictureFilter>> taken;
  std::unique_lock lock(mutex_);
  if (idle_tone_mappers_.empty()) idle_tone_mappers_.push_back(tools_.make_tone_mapper());
  taken.splice(taken.end(), idle_tone_mappers_, idle_tone_mappers_.begin());
  lock.unlock();
  Converted mapped =
      derive(from, format, priority, kWorkBytesPerPixel * format.width * format.height,
             [&](Frame& to) { return taken.front()->apply(from, to); });
  lock.lock();
  idle_tone_mappers_.splice(idle_tone_mappers_.begin(), taken);
  return mapped;
}

Converter::Converted Converter::stretch_levels(const Frame& frame, Levels levels,
                                               Priority priority) {
  FrameFormat format = frame.format;
  format.pixels = find_pixel_format("gray");
  format.range = Range::full;
  format.bands = 1;
  return derive(frame, format, priority, 0, [&](Frame& to) {
    apply_levels(frame, to, levels == Levels{} ? find_levels(frame) : levels);
    return Result<>();
  });
}

}  // namespace mjpegd
