#include "server/daemon/output_set.h"

namespace mjpegd {

OutputSet::Setups OutputSet::named_in(const Config& config, const Config& running) {
  const Setups old = running.outputs.empty() ? Setups() : named_in(running);
  Setups outputs;
  for (const auto& [name, targets] : config.outputs) {
    for (const OutputTarget& target : targets) {
      Output::Setup output = {name, target,
                              target.url.is_url() ? RecordingLimits() : config.recording};
      if (std::ranges::none_of(old, [&](const auto& one) { return one.shares_place(output); }))
        outputs.push_back(std::move(output));
    }
  }
  return outputs;
}

void OutputSet::retire(const Setups& wanted) {
  const std::scoped_lock lock(mutex_);
  for (std::unique_ptr<Output>& output : outputs_) {
    if (std::ranges::count(wanted, output->setup()) > 0) continue;
    output->retire(wanted);
    retired_.push_back({std::move(output), Clock::now() + kStopTimeout});
  }
  outputs_.remove(nullptr);
}

void OutputSet::start(const Setups& wanted) {
  for (const Output::Setup& setup : wanted) {
    if (std::ranges::count(outputs_, setup, &Output::setup) > 0) continue;
    std::vector<Output*> before;
    for (const Retired& retired : retired_) before.push_back(retired.output.get());
    try {
      auto output = std::make_unique<Output>(hub_, setup, before);
      const std::scoped_lock lock(mutex_);
      outputs_.push_back(std::move(output));
    } catch (const std::system_error& error) {
      log::error("stream {}: there is no thread for {} ({}); reload to try again", setup.stream,
                 setup.target.url.shown(), error.what());
    }
  }
  share_memory();
}

/// The packets that wait for occasions get half of the memory, so viewers and producers have room.
void OutputSet::share_memory() {
  const std::shared_ptr<MemoryBudget>& memory = hub_.engine().limits.memory;
  const auto holders = std::ranges::count_if(
      outputs_, [](const auto& output) { return output->setup().target.has_occasions(); });
  if (!memory || holders == 0) return;
  for (const auto& output : outputs_) output->limit_held_bytes(memory->limit() / 2 / holders);
}

bool OutputSet::trigger(const std::string& stream, const Trigger& trigger) {
  const std::scoped_lock lock(mutex_);
  bool heard = false;
  for (const auto& output : outputs_) {
    if (output->setup().stream == stream && output->trigger(trigger)) heard = true;
  }
  return heard;
}

void OutputSet::tick(Clock::time_point now) {
  for (const auto& output : outputs_) output->watch(now);
  retired_.remove_if([now](const Retired& retired) { return retired.output->wait_until(now); });
  for (Retired& retired : retired_) {
    if (now < retired.give_up_at) continue;
    retired.output->give_up();
    retired.give_up_at = Clock::time_point::max();
  }
}

bool OutputSet::wait_until(Clock::time_point deadline) {
  std::vector<Output*> outputs;
  for (const auto& output : outputs_) outputs.push_back(output.get());
  for (const Retired& retired : retired_) outputs.push_back(retired.output.get());
  for (Output* output : outputs) {
    if (!output->wait_until(deadline - kTick)) output->give_up();
  }
  return std::ranges::all_of(outputs, [&](Output* output) { return output->wait_until(deadline); });
}

std::vector<OutputStatus> OutputSet::statuses() const {
  std::vector<OutputStatus> all;
  const std::scoped_lock lock(mutex_);
  for (const auto& output : outputs_) {
    OutputStatus& status = all.emplace_back(output->status());
    if (output->recording()) status.playback = viewers_may_play(status.stream) ? "view" : "admin";
  }
  return all;
}

void OutputSet::allow_playback(std::map<std::string, Right> rights) {
  const std::scoped_lock lock(mutex_);
  playback_rights_ = std::move(rights);
}

bool OutputSet::viewers_may_play(const std::string& stream) const {
  const auto found = playback_rights_.find(stream);
  return found != playback_rights_.end() && found->second == Right::view;
}

Playback OutputSet::playback(const std::string& stream) const {
  const std::scoped_lock lock(mutex_);
  Playback playback = {.for_viewers = viewers_may_play(stream)};
  int number = 0;
  for (const auto& output : outputs_) {
    const Output::Setup& setup = output->setup();
    if (setup.stream != stream) continue;
    if (output->recording())
      playback.tracks.push_back(
          {output->recording(), setup.target.keys, number, setup.target.occasions.when});
    ++number;
  }
  return playback;
}

}  // namespace mjpegd
