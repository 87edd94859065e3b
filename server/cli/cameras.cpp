// mjpegd cameras: what each V4L2 device can do, and how to serve it.

#include <fmt/format.h>

#include <algorithm>
#include <filesystem>
#include <set>
#include <utility>

#include "server/cli/commands.h"
#include "server/sources/v4l2/controls.h"
#include "server/sources/v4l2/modes.h"

namespace mjpegd {
namespace {

/// In the order of their numbers.
std::vector<std::string> video_devices() {
  std::vector<std::string> paths;
  std::error_code unreadable;
  for (const auto& entry : std::filesystem::directory_iterator("/dev", unreadable)) {
    if (entry.path().filename().string().starts_with("video")) paths.push_back(entry.path());
  }
  std::ranges::sort(paths, {},
                    [](const std::string& path) { return std::pair(path.size(), path); });
  return paths;
}

/// The name that stays the same when it is plugged in again, if the system has given it one.
std::string lasting_name(const std::string& path) {
  std::error_code missing;
  for (const auto& entry : std::filesystem::directory_iterator("/dev/v4l/by-id", missing)) {
    if (std::filesystem::equivalent(entry.path(), path, missing))
      return one_line(entry.path().string());
  }
  return path;
}

/// Formats that have the same size and rates share a line.
void print_modes(const std::vector<v4l2::Mode>& modes) {
  std::map<std::tuple<int, int, std::string>, std::set<std::string>, std::greater<>> lines;
  for (const v4l2::Mode& mode : modes) {
    std::vector<std::string> rates(mode.rates.size());
    std::ranges::transform(mode.rates, rates.begin(), v4l2::show_rate);
    const std::string shown =
        rates.empty() ? "" : fmt::format(" at {} a second", fmt::join(rates, ", "));
    lines[{mode.size.width, mode.size.height, shown}].insert(mode.format);
  }
  fmt::print("  Modes:{}\n", modes.empty() ? " only those that FFmpeg decodes, such as H.264" : "");
  for (const auto& [key, formats] : lines) {
    const auto& [width, height, rates] = key;
    fmt::print("    {}x{}{}: {}\n", width, height, rates, fmt::join(formats, " "));
  }
}

void print_controls(const std::vector<v4l2::Control>& controls) {
  fmt::print("  Controls:{}\n", controls.empty() ? " none" : "");
  for (const v4l2::Control& control : controls) {
    fmt::print("    {}{}: {}\n", control.name,
               control.value ? fmt::format(" = {}", *control.value) : "",
               control.read_only ? "it can only be read" : control.values());
  }
}

/// For the largest size up to 1080p at which the picture moves smoothly.
void print_command(const std::string& path, const std::vector<v4l2::Mode>& modes,
                   const v4l2::Wish& wish) {
  constexpr Ratio kSmoothRate = {24, 1};
  std::vector<v4l2::Mode> smooth = modes;
  std::erase_if(smooth, [&](const v4l2::Mode& mode) {
    return !mode.rates.empty() && !v4l2::reaches(mode.rates[0], kSmoothRate);
  });
  std::string keys;
  if (!modes.empty()) {
    const v4l2::Mode mode = v4l2::choose_mode(smooth.empty() ? modes : smooth, wish);
    // A device that lists no rates is a capture card, which follows its signal.
    if (!mode.rates.empty())
      keys = fmt::format(" --set cam.size={}x{} --set cam.rate={}", mode.size.width,
                         mode.size.height, v4l2::show_rate(mode.rates[0]));
  }
  fmt::print("  To serve it:\n    mjpegd serve --source cam={}{}\n\n", lasting_name(path), keys);
}

}  // namespace

Result<> run(const CamerasCommand& /*command*/) {
  int found = 0;
  std::optional<Error> refusal;
  for (const std::string& path : video_devices()) {
    const Result<std::unique_ptr<v4l2::Device>> device = v4l2::open_device(path);
    if (!device) refusal = device.error();
    const Result<v4l2::Identity> identity = device ? v4l2::identify(**device) : device.error();
    if (!identity) continue;
    ++found;
    const v4l2::Wish wish = {.size = {1920, 1080}};
    const std::vector<v4l2::Mode> modes =
        v4l2::list_modes(**device, identity->buffer_type,
                         {v4l2::current_mode(**device, identity->buffer_type).size});
    fmt::print("{}: {}\n", path, identity->name);
    print_modes(modes);
    print_controls(v4l2::list_controls(**device));
    print_command(path, modes, wish);
  }
  if (refusal) return *refusal;
  if (found == 0)
    fmt::print(
        "There is no camera at /dev/video*. Plug one in, or give a container the device with "
        "--device.\n");
  return {};
}

}  // namespace mjpegd
