#include "engine/reshaper.h"

#include "backends/registry.h"
#include "encoder/base/arithmetic.h"
#include "encoder/base/invariant.h"
#include "engine/geometry.h"
#include "engine/scaling.h"

namespace mjpegd {

Result<std::shared_ptr<const Frame>> Reshaper::reshape(
    const Frame& frame, const Reshaping& reshaping, const Geometry& geometry, std::string_view time,
    std::string_view card_text, Priority priority) {
  const bool card = frame.stamp.no_signal;
  const bool lettered = card || reshaping.clock || !reshaping.caption.empty();
  const bool redrawn = lettered || reshaping.rotate != 0 || reshaping.flip;
  if (!redrawn && geometry.scaled == geometry.window.size) {
    auto part = std::make_shared<Frame>(cropped(frame, geometry.window));
    part->format.pixel_aspect = geometry.pixel_aspect;
    return {std::move(part)};
  }

  invariant(engine_.tools.draw_card != nullptr || !lettered, "only an engine with tools draws");
  const bool quarter_turn = reshaping.rotate % 180 != 0;
  FrameFormat format = frame.format;
  format.height = geometry.window.size.height;
  format.pixels = scalable_format(format, quarter_turn);
  format.width = geometry.output.width;
  format.height = geometry.output.height;
  format.pixel_aspect = geometry.pixel_aspect;
  format.bands = 1;
  const std::shared_ptr<Frame> out = TRY(frames_.allocate(format, priority));
  out->stamp = frame.stamp;
  if (card) {
    engine_.tools.draw_card(*out, card_text);
  } else if (const Result<> painted =
                 paint(cropped(frame, geometry.window), reshaping, geometry.scaled, priority, *out);
             !painted) {
    return painted.error();
  }
  const int top = reshaping.clock ? engine_.tools.draw_clock(*out, time).height : 0;
  if (!reshaping.caption.empty()) TRY(engine_.tools.draw_caption(*out, reshaping.caption, top));
  return {out};
}

Result<std::shared_ptr<const Frame>> Reshaper::turn_samples(const Frame& frame,
                                                            const Reshaping& reshaping,
                                                            const Geometry& geometry,
                                                            Priority priority) {
  const Frame window = cropped(frame, geometry.window);
  FrameFormat format = planar_format(window.format);
  format.orientation.degrees = reshaping.rotate;
  const std::shared_ptr<Frame> out = TRY(frames_.allocate(upright_format(format), priority));
  out->stamp = frame.stamp;
  reorient(window, *out, reshaping.rotate, reshaping.flip);
  return {out};
}

Result<> Reshaper::paint(const Frame& window, const Reshaping& reshaping, Size scaled,
                         Priority priority, Frame& out) {
  WorkerPool& workers = engine_.backend.workers();
  const Size size = {window.format.width, window.format.height};
  if (window.format.pixels == out.format.pixels && scaled == size && reshaping.rotate % 180 == 0) {
    reorient(window, out, reshaping.rotate, reshaping.flip);
    return {};
  }

  const auto nearer = [](int side, int wanted) {
    return std::max(wanted, divide_up(side, Taps::kMostShrink));
  };
  FrameFormat between = out.format;
  between.width = nearer(size.width, scaled.width);
  between.height = nearer(size.height, scaled.height);
  if (Size{between.width, between.height} == scaled) {
    scale_and_turn(window, out, reshaping.rotate, reshaping.flip, resampling_kernel(), workers);
    return {};
  }
  // The step that is left shrinks by four at least, and so hides the blur of this one.
  if (between.width > scaled.width) between.width = std::max(between.width, 4 * scaled.width);
  if (between.height > scaled.height) between.height = std::max(between.height, 4 * scaled.height);
  const std::shared_ptr<Frame> smaller = TRY(frames_.allocate(between, priority));
  scale_and_turn(window, *smaller, 0, {}, resampling_kernel(), workers);
  return paint(*smaller, reshaping, scaled, priority, out);
}

}  // namespace mjpegd
