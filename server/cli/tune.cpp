#include <algorithm>
#include <cstdio>
#include <random>

#include "backends/machine.h"
#include "encoder/codecs.h"
#include "encoder/steps/plane.h"
#include "engine/pipeline.h"
#include "server/cli/commands.h"
#include "server/cli/interrupt.h"
#include "server/config/tuned_file.h"
#include "server/log/log.h"

namespace mjpegd {
namespace {

using TuneClock = std::chrono::steady_clock;

/// No trial begins after this.
constexpr std::chrono::seconds kTuneLimit{45};
constexpr std::chrono::milliseconds kTrial{200};
constexpr int kTrialRounds = 3;
/// A smaller lead over the usual choice is taken for noise.
constexpr double kLeastLead = 1.03;

/// Waves, edges and grain: about as hard to encode as a photograph.
Result<std::shared_ptr<Frame>> test_picture(const InputFormat& input) {
  std::shared_ptr<Frame> frame = TRY(FramePool(input.format, input.layout, 0).acquire());
  std::minstd_rand random;  // NOLINT(cert-msc51-cpp,cert-msc32-c): the same picture every time.
  for (int band = 0; band < input.format.bands; ++band) {
    for (int c = 0; c < input.format.pixels->channel_count(); ++c) {
      const auto plane =
          channel_plane<int>(*frame, c, &frame->bytes[band * input.layout.band_bytes]);
      for (int y = 0; y < plane.size.height; ++y) {
        for (int x = 0; x < plane.size.width; ++x) {
          const int level = 60 + std::abs((x + 2 * y) % 160 - 80) + (x / 37 + y / 23) % 2 * 30 +
                            static_cast<int>(random() % 9);
          const int word = level << (plane.depth - 8 + plane.lowest_bit);
          std::uint8_t* sample = plane.bytes(y) + x * plane.step;
          sample[0] = static_cast<std::uint8_t>(word);
          if (plane.depth > 8) sample[1] = static_cast<std::uint8_t>(word >> 8);
        }
      }
    }
  }
  return frame;
}

std::string sides(Size size) { return fmt::format("{}x{}", size.width, size.height); }

/// Searches one key at a time, with the best of those before it.
class Search {
 public:
  struct Candidate {
    std::string value;
    BackendOptions options;
    double fps = 0;
  };

  Search(std::shared_ptr<const Frame> frame, const StopFlag& stop)
      : frame_(std::move(frame)), stop_(stop) {}

  /// `set(options, value)` makes a candidate, and says how the key spells it. The first is the
  /// usual.
  template <class Value, class Set>
  Result<> choose(const std::string& key, const Settings& settings,
                  const std::vector<Value>& values, Set set) {
    std::vector<Candidate> candidates;
    for (const Value& value : values) {
      Candidate candidate{.options = best_};
      candidate.value = set(candidate.options, value);
      if (std::ranges::count(candidates, candidate.value, &Candidate::value) == 0)
        candidates.push_back(candidate);
    }
    // In turns, and the best of each counts: whatever else runs can only slow a trial.
    for (int round = 1; round <= kTrialRounds; ++round) {
      if (TuneClock::now() < deadline_)
        log::info("timing {}, round {} of {}", key, round, kTrialRounds);
      for (Candidate& candidate : candidates) {
        if (stop_) return interruption();
        const double fps = TRY(time(candidate.options, settings));
        candidate.fps = std::max(candidate.fps, fps);
      }
    }
    const Candidate* winner = &*std::ranges::max_element(candidates, {}, &Candidate::fps);
    if (winner->fps <= kLeastLead * candidates[0].fps) winner = candidates.data();
    for (const Candidate& candidate : candidates)
      print_row(key, candidate, &candidate == winner && winner->fps > 0);
    best_ = winner->options;
    if (winner->fps > 0) chosen_.push_back({key, winner->value});
    return {};
  }

  [[nodiscard]] const BackendOptions& best() const { return best_; }
  [[nodiscard]] const Fields& chosen() const { return chosen_; }

 private:
  static void print_row(const std::string& key, const Candidate& candidate, bool chosen) {
    std::printf("%-10s %-10s ", key.c_str(), candidate.value.c_str());
    candidate.fps > 0 ? std::printf("%10.1f", candidate.fps) : std::printf("%10s", "no time");
    std::puts(chosen ? "  chosen" : "");
    std::fflush(stdout);
  }

  /// Frames a second, after one that warms the memory; 0 if there is no time left.
  Result<double> time(const BackendOptions& options, const Settings& settings) {
    if (TuneClock::now() + longest_ > deadline_) return 0.0;
    const TuneClock::time_point began = TuneClock::now();
    std::unique_ptr<Backend> backend = TRY(make_backend(options));
    const Engine engine(std::move(backend));
    Pipeline pipeline(engine, {.settings = settings}, {});
    while (!pipeline.full()) pipeline.push(std::make_shared<Frame>(*frame_));
    while (!pipeline.empty()) {
      TRY(pipeline.pop()->packet);
    }
    const TuneClock::time_point start = TuneClock::now();
    int frames = 0;
    do {
      for (; !pipeline.full() && (frames == 0 || TuneClock::now() - start < kTrial); ++frames)
        pipeline.push(std::make_shared<Frame>(*frame_));
      TRY(pipeline.pop()->packet);
    } while (!pipeline.empty() || TuneClock::now() - start < kTrial);
    longest_ = std::max(longest_, TuneClock::now() - began);
    return frames / std::chrono::duration<double>(TuneClock::now() - start).count();
  }

  const std::shared_ptr<const Frame> frame_;
  const StopFlag& stop_;
  const TuneClock::time_point deadline_ = TuneClock::now() + kTuneLimit;
  TuneClock::duration longest_{};
  BackendOptions best_;
  Fields chosen_;
};

/// `cpu`, and the others that could beat it.
std::vector<std::string> rival_backends() {
  std::vector<std::string> names = {"cpu"};
  bool is_best_set = true;
  for (const BackendReport& report : probe_backends()) {
    if (!report.usable || report.name == "scalar") continue;
    if (report.name == "cuda" || !std::exchange(is_best_set, false)) names.push_back(report.name);
  }
  return names;
}

Result<> search_all(Search& search, Settings settings) {
  settings.filters.stabilize =
      false;                    // Finding the shake depends on none of the keys that are searched.
  Settings stepped = settings;  // Tiles and thread blocks matter only to filters and JPEG 2000.
  const bool sliced = codec_info(settings.codec).make_job == nullptr;
  if (sliced && settings.filters.denoise <= 0) stepped.filters.denoise = 8;
  const Tuning usual;
  const int cpus = usable_cpus();

  Result<> going = search.choose(
      "backend", settings, rival_backends(),
      [](BackendOptions& options, const std::string& name) { return options.name = name; });
  if (going && search.best().name == "cuda") {
    return search.choose(
        "gpu_block", stepped,
        std::vector<Size>{
            usual.gpu_block, {32, 4}, {32, 16}, {64, 1}, {64, 2}, {64, 4}, {64, 8}, {16, 16}},
        [](BackendOptions& options, Size size) { return sides(options.tuning.gpu_block = size); });
  }
  if (going) {
    going = search.choose("threads", settings, std::vector{cpus, cpus * 3 / 4, cpus / 2, cpus / 4},
                          [](BackendOptions& options, int count) {
                            return std::to_string(options.threads = std::max(count, 1));
                          });
  }
  if (going && sliced) {
    going = search.choose("slice", settings, std::vector{usual.slice, 8192, 4096, 2048, 1024},
                          [](BackendOptions& options, int blocks) {
                            return std::to_string(options.tuning.slice = blocks);
                          });
  }
  if (!going) return going;
  return search.choose(
      "tile", stepped,
      std::vector<Size>{usual.tile,
                        {128, 32},
                        {128, 64},
                        {256, 16},
                        {256, 32},
                        {256, 64},
                        {512, 16},
                        {512, 32},
                        {512, 64},
                        {1024, 32},
                        {2048, 32}},
      [](BackendOptions& options, Size size) { return sides(options.tuning.tile = size); });
}

}  // namespace

Result<> run(const TuneCommand& command) {
  TRY(save_settings(command.output, {}));
  InputOptions wanted = command.options.input;
  wanted.size = wanted.size.value_or(Size{1920, 1080});
  const InputFormat input = TRY(resolve_input(wanted));
  const std::shared_ptr<Frame> frame = TRY(test_picture(input));

  Search search(frame, catch_interrupt());
  std::printf("%-10s %-10s %10s\n", "key", "value", "frames/s");
  Result<> going = search_all(search, command.options.output.settings);
  if (going) going = save_settings(command.output, search.chosen());
  if (going) log::info("saved: give serve or encode --config {}", command.output);
  return going;
}

}  // namespace mjpegd
