#include "engine/encode_job.h"

#include <algorithm>
#include <array>
#include <ctime>

#include "encoder/base/arithmetic.h"
#include "encoder/base/text.h"
#include "encoder/codecs.h"
#include "encoder/jpeg/reuse.h"

namespace mjpegd {
namespace {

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

JobRunner::JobRunner(const Engine& engine, ClockFace clock, bool reuses)
    : engine_(engine),
      clock_(std::move(clock)),
      converter_(engine.tools, engine.limits, &engine.backend.workers()),
      reshaper_(engine),
      splicing_(engine),
      reuse_(reuses ? jpeg::Reuse::make(engine.limits.memory) : nullptr) {}

void JobRunner::run(const EncodeJob& job, const Observer& observer, Callback<Packet> done) {
  PreparedFrame& prepared = *job.frame;
  if (prepared.fault) return done(*prepared.fault);
  if (job.plan->route == Plan::Route::refuse) return done(job.plan->refusal);
  if (prepared.frame->stamp.no_signal) return encode({job, observer, std::move(done)});
  if (prepared.sharing.encoding != job.plan->recipe)
    return splice({job, observer, std::move(done)});

  const EncodeJob shared = {job.frame, job.plan, std::min(job.priority, prepared.sharing.priority)};
  const auto compute = [&](const Callback<Packet>& finish) { splice({shared, observer, finish}); };
  prepared.encoded.get(job.plan->recipe, compute, std::move(done));
}

/// Each encoder goes on in a task of its own, at its own priority.
auto JobRunner::resume(Work work, void (JobRunner::*stage)(Work)) {
  return [self = shared_from_this(), work = std::move(work), stage](const auto& frame) mutable {
    Work next = std::move(work);
    if (!frame) return next.done(frame.error());
    next.frame = *frame;
    const Priority priority = next.job.priority;
    self->engine_.backend.workers().post(priority, [self, stage, next = std::move(next)]() mutable {
      (*self.*stage)(std::move(next));
    });
  };
}

void JobRunner::splice(Work work) {
  const auto& [prepared, plan, priority] = work.job;
  if (plan->route != Plan::Route::splice || work.observer) return convert(std::move(work));
  const std::string time = plan->recipe.reshaping.clock ? clock_text(work.frame->stamp) : "";
  Result<Packet> packet = splicing_.splice(*work.frame, *plan, time, priority);
  if (!packet && packet.error().code == Error::Code::unavailable) return convert(std::move(work));
  work.done(std::move(packet));
}

void JobRunner::convert(Work work) {
  const std::shared_ptr<PreparedFrame> prepared = work.job.frame;
  Conversion conversion = work.job.plan->conversion;
  conversion.shrink = std::min(conversion.shrink, prepared->sharing.shrink);
  // What the Preprocessor has made serves unless the keys have changed since.
  for (const auto* stage : {&prepared->held, &prepared->denoised}) {
    if (!*stage) continue;
    const Filtering& done = (*stage)->filtering;
    if (done.conversion != conversion || (done.held && !work.job.plan->recipe.hold) ||
        (done.filters.any() && done.filters != work.filters))
      continue;
    auto frame = std::make_shared<Frame>(*(*stage)->frame);
    frame->stamp = prepared->frame->stamp;
    work.frame = std::move(frame);
    work.conversion = conversion;
    work.held = done.held;
    if (done.filters.any()) work.filters = {};
    return filter(std::move(work));
  }
  if (!Converter::changes(*prepared->frame, conversion)) return filter(std::move(work));

  work.conversion = conversion;
  const Priority priority = std::min(work.job.priority, prepared->sharing.priority);
  const auto compute = [&](const Callback<std::shared_ptr<Frame>>& finish) {
    finish(converter_.convert(prepared->frame, conversion, priority));
  };
  prepared->converted.get(conversion, compute, resume(std::move(work), &JobRunner::filter));
}

void JobRunner::filter(Work work) {
  const std::shared_ptr<PreparedFrame> prepared = work.job.frame;
  if (prepared->frame->decode_late) {
    // Until now, its format was only that of the last picture that had been decoded.
    work.job.plan = std::make_shared<const Plan>(plan(work.job.plan->recipe, work.frame->format));
    if (work.job.plan->route == Plan::Route::refuse) return work.done(work.job.plan->refusal);
  }
  // Unless somebody else needs the filtered pixels, the back end filters as it encodes. On a GPU,
  // that is one trip in place of two.
  const bool needs_pixels = prepared->sharing.encoders != 1 || work.observer ||
                            work.job.plan->recipe.reshaping != Reshaping{};
  if (!work.filters.any() || !needs_pixels) return encode(std::move(work));

  const Filtering filtering = {work.conversion, std::exchange(work.filters, {}), work.held};
  const auto compute = [&, frame = work.frame,
                        priority = std::min(work.job.priority, prepared->sharing.priority)](
                           const Backend::Filtered& finish) {
    engine_.backend.filter(frame, filtering.filters, priority, finish);
  };
  prepared->filtered.get(filtering, compute, resume(std::move(work), &JobRunner::encode));
}

void JobRunner::encode(Work work) {
  const Plan& plan = *work.job.plan;
  std::shared_ptr<const Frame> frame = std::move(work.frame);
  if (plan.reshapes) {
    Frame retimed = *frame;
    retimed.format.rate = plan.rate;
    Result<std::shared_ptr<const Frame>> reshaped = reshape(retimed, work);
    if (!reshaped) return work.done(reshaped.error());
    frame = std::move(*reshaped);
  }
  if (work.observer) work.observer(frame);

  Settings settings = plan.settings_for(frame->stamp, work.job.frame->input.orientation);
  settings.filters = work.filters;
  work.job.frame.reset();
  engine_.backend.submit(std::move(frame), settings, work.job.priority, std::move(work.done),
                         reuse_);
}

Result<std::shared_ptr<const Frame>> JobRunner::reshape(const Frame& frame, const Work& work) {
  const auto& [prepared, plan, priority] = work.job;
  const Reshaping& reshaping = plan->recipe.reshaping;
  Geometry geometry = plan->geometry;
  if (work.conversion.shrink > 1)
    geometry.window =
        shrunk_window(geometry.window, work.conversion.shrink, prepared->upright, frame.format);

  const bool turned = reshaping.rotate != 0 || reshaping.flip;
  if (turned && frame.format.pixels->depth > 8 && !frame.stamp.no_signal &&
      codec_info(plan->recipe.settings.codec).keeps_samples)
    return reshaper_.turn_samples(frame, reshaping, geometry, priority);
  return reshaper_.reshape(frame, reshaping, geometry,
                           reshaping.clock ? clock_text(frame.stamp) : "", prepared->card_text,
                           priority);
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
