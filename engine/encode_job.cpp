#include "engine/encode_job.h"

#include <algorithm>
#include <array>
#include <ctime>

#include "engine/frame_gate.h"

namespace mjpegd {
namespace {

/// With `fps`, fewer frames share the bitrate.
Ratio output_rate(const Recipe& recipe, Ratio input_rate) {
  return recipe.fps && period_of(*recipe.fps) > period_of(input_rate) ? *recipe.fps : input_rate;
}

}  // namespace

void JobRunner::run(const EncodeJob& job, const Observer& observer, Callback<Packet> done) {
  PreparedFrame& prepared = *job.frame;
  if (prepared.fault) return done(*prepared.fault);
  if (prepared.frame->stamp.no_signal) {
    Recipe plain = job.recipe;
    plain.settings.filters = {};
    plain.settings.klt = false;
    return encode(prepared.frame, plain, job.priority, observer, done);
  }
  if (const Result<> sound = check_recipe(job.recipe, prepared.frame->format); !sound)
    return done(sound.error());
  if (prepared.sharing.encoding != job.recipe) return filter(job, observer, done);

  const EncodeJob shared = {job.frame, job.recipe,
                            std::min(job.priority, prepared.sharing.priority)};
  prepared.encoded.get(
      job.recipe, [&](const Callback<Packet>& finish) { filter(shared, observer, finish); },
      std::move(done));
}

void JobRunner::filter(const EncodeJob& job, const Observer& observer,
                       const Callback<Packet>& done) {
  PreparedFrame& prepared = *job.frame;
  const Filters& filters = job.recipe.settings.filters;
  const bool needs_pixels =
      prepared.sharing.filter || job.recipe.reshaping != Reshaping{} || observer;
  if (!filters.any() || !needs_pixels)
    return encode(prepared.frame, job.recipe, job.priority, observer, done);

  Recipe rest = job.recipe;
  rest.settings.filters = {};
  const auto compute = [&](const Backend::Filtered& finish) {
    engine_.backend.filter(prepared.frame, filters,
                           std::min(job.priority, prepared.sharing.priority), finish);
  };
  // Several encoders may be waiting, so each goes on in a task of its own, at its own priority.
  const auto then = [self = shared_from_this(), rest, priority = job.priority, observer,
                     done](const Result<std::shared_ptr<const Frame>>& filtered) {
    if (!filtered) return done(filtered.error());
    self->engine_.backend.workers().post(
        priority, [=, frame = *filtered] { self->encode(frame, rest, priority, observer, done); });
  };
  prepared.filtered.get(filters, compute, then);
}

void JobRunner::encode(std::shared_ptr<const Frame> frame, const Recipe& recipe, Priority priority,
                       const Observer& observer, const Callback<Packet>& done) {
  const Ratio rate = output_rate(recipe, frame->format.rate);
  if (frame->stamp.no_signal || recipe.reshaping != Reshaping{} || rate != frame->format.rate) {
    Frame retimed = *frame;
    retimed.format.rate = rate;
    Result<std::shared_ptr<const Frame>> reshaped = reshape(retimed, recipe.reshaping, priority);
    if (!reshaped) return done(reshaped.error());
    frame = std::move(*reshaped);
  }
  if (observer) observer(frame);
  engine_.backend.submit(std::move(frame), recipe.settings, priority, done);
}

Result<std::shared_ptr<const Frame>> JobRunner::reshape(const Frame& frame,
                                                        const Reshaping& reshaping,
                                                        Priority priority) {
  std::list<Reshaper> taken;
  std::unique_lock lock(mutex_);
  if (idle_reshapers_.empty()) idle_reshapers_.emplace_back(engine_);
  taken.splice(taken.end(), idle_reshapers_, idle_reshapers_.begin());
  lock.unlock();
  auto reshaped = taken.front().reshape(frame, reshaping,
                                        reshaping.clock ? caption_of(frame.stamp) : "", priority);
  lock.lock();
  idle_reshapers_.splice(idle_reshapers_.begin(), taken);
  return reshaped;
}

std::string JobRunner::caption_of(const FrameStamp& stamp) const {
  const bool wall = caption_.time == Caption::Time::wall;
  const std::time_t time = wall ? std::chrono::system_clock::to_time_t(stamp.arrival)
                                : stamp.pts.value_or(0) / 1'000'000;
  std::tm parts{};
  wall ? localtime_r(&time, &parts) : gmtime_r(&time, &parts);
  std::array<char, 32> text{};
  std::strftime(text.data(), text.size(), wall ? "%F %T" : "%T", &parts);
  return concat(text.data(), caption_.name.empty() ? "" : "  ", caption_.name);
}

}  // namespace mjpegd
