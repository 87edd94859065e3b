#include "engine/reshaper.h"

#include "encoder/arithmetic.h"
#include "encoder/invariant.h"
#include "encoder/settings.h"
#include "engine/geometry.h"

namespace mjpegd {
namespace {

constexpr std::size_t kIdleShapedFrames = 2;

/// What can be turned and drawn on. A quarter turn would make 4:2:2 into 4:4:0, which few decode.
const PixelFormat* working_format(const FrameFormat& format, bool quarter_turn) {
  const PixelFormat& pixels = *format.pixels;
  if (pixels.family == PixelFormat::Family::rgb) return find_pixel_format("rgb24");
  const Sampling sampling = resolve_sampling(Sampling::source, pixels);
  if (sampling == Sampling::gray) return find_pixel_format("gray");
  if (sampling == Sampling::yuv444) return find_pixel_format("i444");
  if (sampling == Sampling::yuv420) return find_pixel_format("i420");
  // From packed pixels to 4:2:0, libswscale leaves out the chroma of an odd last row.
  return find_pixel_format(!quarter_turn ? "i422" : format.height % 2 == 0 ? "i420" : "i444");
}

}  // namespace

Result<std::shared_ptr<const Frame>> Reshaper::reshape(const Frame& frame,
                                                       const Reshaping& reshaping,
                                                       std::string_view caption,
                                                       Priority priority) {
  const Result<ReshapePlan> plan = plan_reshape(reshaping, frame.format);
  if (!plan) return plan.error();
  const bool card = frame.stamp.no_signal;
  const bool redrawn = card || reshaping.rotate != 0 || reshaping.flip || reshaping.clock;
  if (!redrawn && plan->scaled == plan->window.size) {
    return {std::make_shared<Frame>(cropped(frame, plan->window))};
  }

  invariant(engine_.tools.make_scaler != nullptr, "only an engine with tools gets such recipes");
  const bool quarter_turn = reshaping.rotate % 180 != 0;
  FrameFormat format = frame.format;
  format.height = plan->window.size.height;
  format.pixels = working_format(format, quarter_turn);
  if (quarter_turn) std::swap(format.pixel_aspect.numerator, format.pixel_aspect.denominator);
  const Result<std::shared_ptr<Frame>> out = acquire(finished_, format, plan->output, priority);
  if (!out) return out.error();
  (*out)->stamp = frame.stamp;
  if (card) {
    engine_.tools.draw_card(**out, "no signal");
  } else if (const Result<> painted =
                 paint(cropped(frame, plan->window), reshaping, plan->scaled, priority, **out);
             !painted) {
    return painted.error();
  }
  if (reshaping.clock) engine_.tools.draw_caption(**out, caption);
  return {*out};
}

Result<> Reshaper::paint(const Frame& window, const Reshaping& reshaping, Size scaled,
                         Priority priority, Frame& out) {
  if (window.format.pixels == out.format.pixels &&
      scaled == Size{window.format.width, window.format.height}) {
    reorient(window, out, reshaping.rotate, reshaping.flip);
    return {};
  }
  if (!scaler_) scaler_ = engine_.tools.make_scaler();
  if (reshaping.rotate == 0 && !reshaping.flip) return scaler_->scale(window, out);

  const Result<std::shared_ptr<Frame>> upright = acquire(scaled_, out.format, scaled, priority);
  if (!upright) return upright.error();
  if (Result<> done = scaler_->scale(window, **upright); !done) return done;
  reorient(**upright, out, reshaping.rotate, reshaping.flip);
  return {};
}

Result<std::shared_ptr<Frame>> Reshaper::acquire(Pool& pool, FrameFormat format, Size size,
                                                 Priority priority) {
  constexpr int kVectorRoom = 64;
  format.width = size.width;
  format.height = size.height;
  format.stride = round_up(size.width * format.pixels->channels[0].step + kVectorRoom, kVectorRoom);
  format.plane_height = 0;
  format.bands = 1;
  if (!pool.frames || format != pool.format) {
    const Result<FrameLayout> layout = lay_out(format);
    if (!layout) return layout.error();
    if (const Result<> allowed = engine_.limits.check(format, *layout); !allowed)
      return allowed.error();
    pool.frames.emplace(format, *layout, kIdleShapedFrames, engine_.limits.memory);
    pool.format = format;
  }
  return pool.frames->acquire(priority);
}

}  // namespace mjpegd
