#include "server/picture/encoder.h"

#include <array>
#include <ctime>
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
    return concat(text.data(), name.empty() ? "" : "  ", name);
  }

  Result<std::shared_ptr<const Frame>> shape(const Frame& frame, const Framing& framing) try {
    std::list<Shaper> mine;
    std::unique_lock lock(mutex);
    if (idle.empty()) idle.emplace_back(limits);
    mine.splice(mine.end(), idle, idle.begin());
    lock.unlock();
    auto shaped = mine.front().shape(frame, framing, framing.clock ? caption(frame.stamp) : "");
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

Result<std::shared_ptr<const Frame>> Encoder::shape(const Frame& frame, const Framing& framing) {
  return workshop_->shape(frame, framing);
}

Pipeline::Pushed Encoder::push(std::shared_ptr<const Frame> frame, const Recipe& recipe) {
  if (recipe.fps && period_of(*recipe.fps) > period_of(frame->format.rate)) {
    // Fewer frames share the bitrate.
    auto slower = std::make_shared<Frame>(*frame);
    slower->format.rate = *recipe.fps;
    frame = std::move(slower);
  }
  if (recipe.framing == Framing{} && !frame->stamp.no_signal)
    return Pipeline::push(std::move(frame), recipe.settings);

  auto stage = [&threads = engine_.shaping, workshop = workshop_, framing = recipe.framing](
                   std::shared_ptr<const Frame> raw, Prepared prepared) {
    threads.post([workshop, framing, raw = std::move(raw), prepared = std::move(prepared)] {
      prepared(workshop->shape(*raw, framing));
    });
  };
  return Pipeline::push(std::move(frame), recipe.settings, std::move(stage));
}

}  // namespace mjpegd
