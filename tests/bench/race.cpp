#include "tests/bench/race.h"

#include <algorithm>
#include <chrono>
#include <cstdio>

namespace mjpegd::bench {
namespace {

using Clock = std::chrono::steady_clock;
using Seconds = std::chrono::duration<double>;

constexpr int kLeastRounds = 11;
constexpr Seconds kLeastRace{5};
constexpr Seconds kLeastTurn{0.015};

double take_turn(const Entrant& entrant) {
  const auto start = Clock::now();
  int frames = 0;
  while (frames == 0 || Clock::now() - start < kLeastTurn) frames += entrant.run();
  return Seconds(Clock::now() - start).count() / frames;
}

double median(std::vector<double> values) {
  std::ranges::sort(values);
  return values[values.size() / 2];
}

}  // namespace

std::vector<Standing> race(const std::vector<Entrant>& entrants) {
  std::vector<std::vector<double>> seconds(entrants.size());
  std::vector<std::vector<double>> speeds(entrants.size());
  for (const Entrant& entrant : entrants) entrant.run();
  const auto start = Clock::now();
  for (int round = 0; round < kLeastRounds || Clock::now() - start < kLeastRace; ++round) {
    for (std::size_t i = 0; i < entrants.size(); ++i) {
      seconds[i].push_back(take_turn(entrants[i]));
      speeds[i].push_back(seconds[0].back() / seconds[i].back());
    }
  }
  std::vector<Standing> standings;
  standings.reserve(entrants.size());
  for (std::size_t i = 0; i < entrants.size(); ++i) {
    standings.push_back({entrants[i].name, median(seconds[i]), median(speeds[i])});
  }
  return standings;
}

void report(const std::string& title, const std::vector<Entrant>& entrants) {
  std::printf("\n| %s | ms a frame | speed |\n|---|--:|--:|\n", title.c_str());
  for (const auto& [name, seconds, speed] : race(entrants)) {
    std::printf("| %s | %.4g | %.2fx |\n", name.c_str(), seconds * 1e3, speed);
  }
  std::fflush(stdout);
}

}  // namespace mjpegd::bench
