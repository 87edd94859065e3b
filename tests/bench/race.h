#pragma once

#include <functional>
#include <string>
#include <vector>

namespace mjpegd::bench {

struct Entrant {
  std::string name;
  std::function<int()> run;  ///< Does some work, and returns how many frames that was.
};

struct Standing {
  std::string name;
  double seconds = 0;  ///< For a frame.
  double speed = 0;    ///< As a multiple of the first entrant's.
};

/// Runs the entrants in turn, many times over. A speed is the median of ratios taken within a
/// round, so that a noisy neighbour slows both sides alike.
std::vector<Standing> race(const std::vector<Entrant>& entrants);

/// Races, and prints a Markdown table.
void report(const std::string& title, const std::vector<Entrant>& entrants);

}  // namespace mjpegd::bench
