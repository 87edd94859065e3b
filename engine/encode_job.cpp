#include "engine/encode_job.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <ctime>

#include "encoder/base/arithmetic.h"
#include "encoder/base/text.h"
#include "encoder/codecs.h"
#include "encoder/jpeg/reuse.h"
#include "engine/frame_gate.h"

namespace mjpegd {
namespace {

/// A back end shares the bitrate out by the format's rate, which stays the same from frame to
/// frame. So where frames really come at another rate, it is the bitrate that makes up for it.
std::int64_t bitrate_in_real_time(const Recipe& recipe, const Frame& frame) {
  if (recipe.settings.bitrate == 0 || !frame.stamp.period) return recipe.settings.bitrate;
  const auto real =
      std::max(*frame.stamp.period, recipe.fps ? period_of(*recipe.fps) : *frame.stamp.period);
  const double bitrate =
      static_cast<double>(recipe.settings.bitrate) * (real / period_of(frame.format.rate));
  return std::llround(std::clamp<double>(bitrate, 1, kMaxBitrate));
}

Settings settings_for(const Recipe& recipe, const Frame& frame, const FrameFormat& input) {
  Settings settings = recipe.settings;
  settings.bitrate = bitrate_in_real_time(recipe, frame);
  if (const jpeg::QuantizationTables* tables = kept_tables(recipe, frame.stamp)) {
    const bool on_its_side = (input.orientation.degrees + recipe.reshaping.rotate) % 180 != 0;
    settings.quality = tables->quality;
    if (recipe.quality_percent == 100)
      settings.tables = on_its_side ? tables->transposed() : *tables;
  }
  settings.quality = std::max(settings.quality * recipe.quality_percent / 100, 1);
  return settings;
}

/// Where a window starts along one side of a picture that is `shrink` times smaller, and how long
/// it is there. Its edges move inward, so that it shows nothing that the window cuts away.
std::pair<int, int> shrunk_span(int start, int length, int shrink, int chroma_shift, int whole,
                                int decoded) {
  const int end = start + length == whole ? decoded : std::max((start + length) / shrink, 1);
  const int first = shift_up(divide_up(start, shrink), chroma_shift) << chroma_shift;
  const int kept = first < end ? first : (end - 1) & -(1 << chroma_shift);
  return {kept, end - kept};
}

/// The same part of a picture that was decoded at its size divided by `shrink`.
Rectangle shrunk_window(const Rectangle& window, int shrink, const FrameFormat& whole,
                        const FrameFormat& decoded) {
  const auto [x, width] = shrunk_span(window.x, window.size.width, shrink,
                                      decoded.pixels->chroma_shift_x, whole.width, decoded.width);
  const auto [y, height] =
      shrunk_span(window.y, window.size.height, shrink, decoded.pixels->chroma_shift_y,
                  whole.height, decoded.height);
  return {{width, height}, x, y};
}

}  // namespace

Ratio output_rate(const Recipe& recipe, Ratio input_rate) {
  return recipe.fps && period_of(*recipe.fps) > period_of(input_rate) ? *recipe.fps : input_rate;
}

JobRunner::JobRunner(const Engine& engine, ClockFace clock, bool reuses)
    : engine_(engine),
      clock_(std::move(clock)),
      converter_(engine.tools, engine.limits, &engine.backend.workers()),
      reshaper_(engine),
      reuse_(reuses ? jpeg::Reuse::make(engine.limits.memory) : nullptr) {}

void JobRunner::run(const EncodeJob& job, const Observer& observer, Callback<Packet> done) {
  PreparedFrame& prepared = *job.frame;
  if (prepared.fault) return done(*prepared.fault);
  Work work = {job.frame, prepared.frame, job.recipe, job.priority, observer, std::move(done)};
  if (prepared.frame->stamp.no_signal) {
    work.recipe.settings.filters = {};
    work.recipe.settings.klt = false;
    return encode(std::move(work));
  }
  if (const Result<> sound = check_recipe(job.recipe, prepared.upright); !sound)
    return work.done(sound.error());
  if (prepared.sharing.encoding != job.recipe) return convert(std::move(work));

  const auto compute = [&](const Callback<Packet>& finish) {
    convert({job.frame, prepared.frame, job.recipe,
             std::min(job.priority, prepared.sharing.priority), observer, finish});
  };
  prepared.encoded.get(job.recipe, compute, std::move(work.done));
}

/// Each encoder goes on in a task of its own, at its own priority.
auto JobRunner::resume(Work work, void (JobRunner::*stage)(Work)) {
  return [self = shared_from_this(), work = std::move(work), stage](const auto& frame) mutable {
    Work next = std::move(work);
    if (!frame) return next.done(frame.error());
    next.frame = *frame;
    const Priority priority = next.priority;
    self->engine_.backend.workers().post(priority, [self, stage, next = std::move(next)]() mutable {
      (*self.*stage)(std::move(next));
    });
  };
}

void JobRunner::convert(Work work) {
  const std::shared_ptr<PreparedFrame> prepared = work.prepared;
  Conversion conversion = Conversion::of(work.recipe, prepared->frame->format);
  conversion.shrink = std::min(conversion.shrink, prepared->sharing.shrink);
  if (const auto& denoised = prepared->denoised;
      denoised && denoised->conversion == conversion &&
      denoised->filters == work.recipe.settings.filters) {
    auto frame = std::make_shared<Frame>(*denoised->frame);
    frame->stamp = prepared->frame->stamp;
    work.frame = std::move(frame);
    work.recipe.settings.filters = {};
    return encode(std::move(work));
  }
  if (!Converter::changes(*prepared->frame, conversion)) return filter(std::move(work));

  work.conversion = conversion;
  const Priority priority = std::min(work.priority, prepared->sharing.priority);
  const auto compute = [&](const Callback<std::shared_ptr<Frame>>& finish) {
    finish(converter_.convert(prepared->frame, conversion, priority));
  };
  prepared->converted.get(conversion, compute, resume(std::move(work), &JobRunner::filter));
}

void JobRunner::filter(Work work) {
  const std::shared_ptr<PreparedFrame> prepared = work.prepared;
  const Filters filters = work.recipe.settings.filters;
  const bool needs_pixels =
      prepared->sharing.filter || work.recipe.reshaping != Reshaping{} || work.observer;
  if (!filters.any() || !needs_pixels) return encode(std::move(work));

  work.recipe.settings.filters = {};
  const std::pair key(work.conversion, filters);
  const auto compute = [&, frame = work.frame,
                        priority = std::min(work.priority, prepared->sharing.priority)](
                           const Backend::Filtered& finish) {
    engine_.backend.filter(frame, filters, priority, finish);
  };
  prepared->filtered.get(key, compute, resume(std::move(work), &JobRunner::encode));
}

void JobRunner::encode(Work work) {
  std::shared_ptr<const Frame> frame = std::move(work.frame);
  const Recipe& recipe = work.recipe;
  const Ratio rate = output_rate(recipe, frame->format.rate);
  if (frame->stamp.no_signal || recipe.reshaping != Reshaping{} || rate != frame->format.rate) {
    Frame retimed = *frame;
    retimed.format.rate = rate;
    Result<std::shared_ptr<const Frame>> reshaped = reshape(retimed, work);
    if (!reshaped) return work.done(reshaped.error());
    frame = std::move(*reshaped);
  }
  if (work.observer) work.observer(frame);
  const Settings settings = settings_for(recipe, *frame, work.prepared->input);
  work.prepared.reset();
  engine_.backend.submit(std::move(frame), settings, work.priority, std::move(work.done), reuse_);
}

Result<std::shared_ptr<const Frame>> JobRunner::reshape(const Frame& frame, const Work& work) {
  // A JPEG that was shrunk as it was decoded must still end up at the size that the whole would.
  const Reshaping& reshaping = work.recipe.reshaping;
  const bool shrunk = work.conversion.shrink > 1;
  Result<ReshapePlan> plan =
      plan_reshape(reshaping, shrunk ? work.prepared->upright : frame.format);
  if (!plan) return plan.error();
  if (shrunk)
    plan->window =
        shrunk_window(plan->window, work.conversion.shrink, work.prepared->upright, frame.format);

  const bool turned = reshaping.rotate != 0 || reshaping.flip;
  if (turned && frame.format.pixels->depth > 8 && !frame.stamp.no_signal &&
      codec_info(work.recipe.settings.codec).keeps_samples)
    return reshaper_.turn_samples(frame, reshaping, *plan, work.priority);
  return reshaper_.reshape(frame, reshaping, *plan, reshaping.clock ? clock_text(frame.stamp) : "",
                           work.prepared->card_text, work.priority);
}

std::string JobRunner::clock_text(const FrameStamp& stamp) const {
  const bool wall = clock_.time == ClockFace::Time::wall;
  const std::time_t time = wall ? std::chrono::system_clock::to_time_t(stamp.arrival)
                                : stamp.pts.value_or(0) / 1'000'000;
  std::tm parts{};
  wall ? localtime_r(&time, &parts) : gmtime_r(&time, &parts);
  std::array<char, 32> text{};
  std::strftime(text.data(), text.size(), wall ? "%F %T" : "%T", &parts);
  return concat(text.data(), clock_.name.empty() ? "" : "  ", clock_.name);
}

}  // namespace mjpegd
