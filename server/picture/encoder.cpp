#include "server/picture/encoder.h"

#include <fmt/core.h>
#include <array>
#include <ctime>
#include <future>
#include <list>
#include <mutex>

#include "server/picture/frame_gate.h"
#include "server/picture/shaper.h"

namespace mjpegd {

/// A shaper for each of the frames that are being shaped at once.
struct Encoder::Workshop {
  FrameLimits limits;
  std::string name;
  Clock clock = Clock::wall;
  std::mutex mutex;
  std::list<Shaper> idle;

  [[nodiscard]] std::string caption(const FrameStamp& stamp) const {
    const bool wall = clock == Clock::wall;
    const std::time_t time = wall ? std::chrono::system_clock::to_time_t(stamp.arrival)
                                  : stamp.pts.value_or(0) / 1'000'000;
    std::tm parts{};
    wall ? localtime_r(&time, &parts) : gmtime_r(&time, &parts);
    std::array<char, 32> text{};
    std::strftime(text.data(), text.size(), wall ? "%F %T" : "%T", &parts);
    return fmt::format("{}{}{}", text.data(), name.empty() ? "" : "  ", name);
  }

  Result<std::shared_ptr<const Frame>> shape(const Frame& frame, const Reshaping& reshaping) try {
    std::list<Shaper> mine;
    std::unique_lock lock(mutex);
    if (idle.empty()) idle.emplace_back(limits);
    mine.splice(mine.end(), idle, idle.begin());
    lock.unlock();
    auto shaped = mine.front().shape(frame, reshaping, reshaping.clock ? caption(frame.stamp) : "");
    lock.lock();
    idle.splice(idle.begin(), mine);
    return shaped;
  } catch (const std::bad_alloc&) {
    return Error{Error::Code::out_of_memory, "out of memory"};
  }
};

Encoder::Encoder(Engine& engine, std::string name, Clock clock, std::size_t queue_limit,
                 std::function<void()> on_ready)
    : Pipeline(*engine.backend, queue_limit, std::move(on_ready)),
      engine_(engine),
      workshop_(std::make_shared<Workshop>()) {
  workshop_->limits = engine.limits;
  workshop_->name = std::move(name);
  workshop_->clock = clock;
}

void Encoder::yield_memory() { workshop_->limits.may_use_reserve = false; }

void Encoder::share_filter(std::shared_ptr<SharedFilter> filter) {
  shared_filter_ = std::move(filter);
}

Result<std::shared_ptr<const Frame>> Encoder::prepare(std::shared_ptr<const Frame> frame,
                                                      const Recipe& recipe) {
  const auto promise = std::make_shared<std::promise<Result<std::shared_ptr<const Frame>>>>();
  engine_.backend->filter(std::move(frame), recipe.settings.filters,
                          [promise](auto filtered) { promise->set_value(std::move(filtered)); });
  const Result<std::shared_ptr<const Frame>> filtered = promise->get_future().get();
  return filtered ? workshop_->shape(**filtered, recipe.reshaping) : filtered;
}

Pipeline::Pushed Encoder::push(std::shared_ptr<const Frame> frame, const Recipe& recipe) {
  Settings settings = recipe.settings;
  const bool card = frame->stamp.no_signal;
  const Result<> sound = card ? Result<>() : check_recipe(recipe, frame->format);
  // Fewer frames share the bitrate.
  const Ratio rate = recipe.fps && period_of(*recipe.fps) > period_of(frame->format.rate)
                         ? *recipe.fps
                         : frame->format.rate;
  Backend& backend = *engine_.backend;
  const bool shares = shared_filter_ && settings.filters.any() &&
                      !backend.filters_on_device(frame->format, settings);
  if (sound && !card && !shares && recipe.reshaping == Reshaping{} && rate == frame->format.rate)
    return Pipeline::push(std::move(frame), settings);

  const auto shape =
      [&threads = engine_.shaping, workshop = workshop_, reshaping = recipe.reshaping, rate](
          const Prepared& prepared, const Result<std::shared_ptr<const Frame>>& source) {
        threads.post([=] {
          if (!source) return prepared(source);
          Frame slower = **source;
          slower.format.rate = rate;
          prepared(workshop->shape(slower, reshaping));
        });
      };
  // Unless the picture is reshaped or shared, the back end filters as it encodes.
  const Filters filters = card || shares || recipe.reshaping != Reshaping{}
                              ? std::exchange(settings.filters, {})
                              : Filters{};
  if (card) settings.klt = false;
  auto stage = [=, &backend, shared = shared_filter_](std::shared_ptr<const Frame> raw,
                                                      const Prepared& prepared) {
    if (!sound) return shape(prepared, sound.error());
    if (card || !filters.any()) return shape(prepared, std::move(raw));
    Backend::Filtered then = std::bind_front(shape, prepared);
    shared ? shared->filter(backend, raw, filters, std::move(then))
           : backend.filter(std::move(raw), filters, std::move(then));
  };
  return Pipeline::push(std::move(frame), settings, std::move(stage));
}

}  // namespace mjpegd
