#include "server/cli/ustreamer_config.h"

#include <algorithm>
#include <array>
#include <charconv>
#include <utility>
#include <vector>

#include "encoder/base/text.h"
#include "proto/hello.h"
#include "server/log/errors.h"
#include "server/security/link_token.h"

namespace mjpegd {
namespace {

/// ustreamer's own ceiling, which asks a camera for the fastest rate that it has.
constexpr int kFastestRate = 120;
constexpr int kUsualRate = 30;

/// The formats that ustreamer has another name for.
constexpr auto kFormatNames =
    std::to_array<std::pair<std::string_view, std::string_view>>({{"jpeg", "mjpeg"},
                                                                  {"yuv420", "i420"},
                                                                  {"yvu420", "yv12"},
                                                                  {"rgb565", "rgb565le"},
                                                                  {"grey", "gray"}});

struct ControlFlag {
  const char* flag;
  std::string_view control;
  std::string_view automatic;  ///< The switch that has the camera choose the value.
};

constexpr auto kControlFlags = std::to_array<ControlFlag>({
    {"brightness", "brightness", "brightness_automatic"},
    {"hue", "hue", "hue_automatic"},
    {"gain", "gain", "gain_automatic"},
    {"white-balance", "white_balance_temperature", "white_balance_automatic"},
    {"contrast", "contrast"},
    {"saturation", "saturation"},
    {"gamma", "gamma"},
    {"sharpness", "sharpness"},
    {"backlight-compensation", "backlight_compensation"},
    {"color-effect", "color_effects"},
    {"rotate", "rotate"},
    {"flip-vertical", "vertical_flip"},
    {"flip-horizontal", "horizontal_flip"},
});

/// The value of a --set or a --control for the one stream.
std::string of_camera(std::string_view key, std::string_view value) {
  return fmt::format("{}.{}={}", kDefaultStream, key, value);
}

/// Turns ustreamer's flags into settings. An error in one names the flag that it came from.
class Translation {
 public:
  explicit Translation(const UstreamerArguments& given) : given_(given) {}

  Result<Config> load(const std::string& file) {
    for (const UstreamerFlag& flag : ustreamer_flags()) {
      if (!flag.idle.empty() && has(flag.name)) ignore(flag.name, flag.idle);
    }
    TRY(add_picture());
    add_controls();
    TRY(add_server());
    Config config = TRY(load_config(defaults_, file, {&flags_, 1}));
    config.opens_tcp = config.origins.contains({"tcp", ""});
    TRY(set_socket_mode(config.http));
    TRY(set_rights(config));
    config.warnings.insert(config.warnings.end(), ignored_.begin(), ignored_.end());
    TRY(check_together(config));
    return config;
  }

 private:
  [[nodiscard]] bool has(const char* flag) const { return given_.contains(flag); }

  [[nodiscard]] std::string value(const char* flag, const char* otherwise = "") const {
    return has(flag) ? given_.at(flag) : otherwise;
  }

  [[nodiscard]] Result<std::int64_t> number(const char* flag, int most) const {
    if (const auto parsed = parse_integer(value(flag, "0"), 0, most)) return *parsed;
    return errors::bad_option("--{} can't be {}: give 0 to {}", flag, quote(value(flag)), most);
  }

  void ignore(const char* flag, std::string_view why) {
    ignored_.push_back(fmt::format("--{} has no effect: {}", flag, why));
  }

  /// What stands for a flag that was not given lies beneath the variables and the file.
  void add(const char* flag, std::string key, std::string value) {
    (has(flag) ? flags_ : defaults_)
        .push_back({std::move(key), std::move(value), fmt::format("--{}", flag)});
  }

  void add_key(const char* flag, std::string_view key, std::string_view value) {
    add(flag, "set", of_camera(key, value));
  }

  Result<> add_picture() {
    add("device", "source", fmt::format("{}={}", kDefaultStream, value("device", "/dev/video0")));
    const bool follows_signal = has("dv-timings");
    if (!follows_signal) add_key("resolution", "size", value("resolution", "640x480"));
    if (follows_signal && has("resolution")) ignore("resolution", "the signal sets the size");

    std::string format = lower(value("format"));
    for (const auto& [theirs, ours] : kFormatNames) {
      if (format == theirs) format = ours;
    }
    if (has("format")) add_key("format", "format", format);
    if (has("format-swap-rgb")) add_key("format-swap-rgb", "swap_rgb", "on");
    if (has("quality") && format == "mjpeg") ignore("quality", "the camera's JPEGs are passed on");
    if (has("quality") && format != "mjpeg") add_key("quality", "quality", value("quality"));

    const std::int64_t fps = TRY(number("desired-fps", kFastestRate));
    if (!follows_signal)
      add_key("desired-fps", "rate", std::to_string(fps > 0 ? fps : kFastestRate));
    if (fps > 0) add_key("desired-fps", "fps", std::to_string(fps));
    const std::int64_t dropped = TRY(number("drop-same-frames", kFastestRate));
    if (dropped > 0)
      add_key("drop-same-frames", "idle_fps",
              fmt::format("{}/{}", fps > 0 ? fps : kUsualRate, dropped + 1));
    return {};
  }

  void add_controls() {
    for (const auto& [flag, control, automatic] : kControlFlags) {
      if (!has(flag)) continue;
      const std::string wanted = lower(value(flag));
      if (wanted == "default") {
        ignore(flag, "give a number, or reset the control with v4l2-ctl");
        continue;
      }
      const bool chosen_by_camera = wanted == "auto" && !automatic.empty();
      // Of these switches, only that of the white balance is usually there, and on.
      if (chosen_by_camera || control == "white_balance_temperature")
        add(flag, "control", of_camera(automatic, chosen_by_camera ? "1" : "0"));
      if (!chosen_by_camera) add(flag, "control", of_camera(control, wanted));
    }
  }

  Result<> add_server() {
    if (has("systemd"))
      return errors::bad_option("--systemd's socket can't be taken over: give --port or --unix");
    const std::string host = value("host", "127.0.0.1");
    const bool bare_ipv6 = host.find(':') != std::string::npos && !host.starts_with('[');
    if (!value("unix").empty()) {
      add("unix", "http", "unix:" + value("unix"));
    } else {
      add(has("port") ? "port" : "host", "http",
          fmt::format("{}:{}", bare_ipv6 ? "[" + host + "]" : host, value("port", "8080")));
    }
    if (!value("allow-origin").empty()) add("allow-origin", "cors_origin", value("allow-origin"));
    if (has("workers")) add("workers", "threads", value("workers"));
    const std::int64_t level = TRY(number("log-level", 3));
    if (level >= 2 || has("verbose") || has("debug")) flags_.push_back({"log_level", "debug"});
    return {};
  }

  Result<> set_socket_mode(Address& address) const {
    if (!has("unix-mode")) return {};
    const std::string text = value("unix-mode");
    const char* end = text.data() + text.size();
    const auto [stop, fault] = std::from_chars(text.data(), end, address.mode, 8);
    if (fault == std::errc() && stop == end && address.mode <= 0777) return {};
    return errors::bad_option("--unix-mode can't be {}: give one such as 660", quote(text));
  }

  /// As with ustreamer, whoever can reach the port may watch unless there is a password, and nobody
  /// may do more.
  Result<> set_rights(Config& config) const {
    Secret& view = config.tokens[index_of(Right::view)];
    if (has("user") || has("passwd")) {
      view = {.text = value("passwd")};
      const Result<std::string> token = view.read();
      if (!token || token->empty() || *token != view.text)
        return errors::bad_option(
            "only the password guards the picture, so it must be 1 to 1024 ASCII characters "
            "without spaces: give --passwd one from `openssl rand -hex 16`");
    }
    if (view.empty() && !config.origins.contains({"anyone", ""})) config.anyone.add(Right::view);

    // A proxy's visitors look local, so publishing gets a token that nobody knows.
    Secret& publish = config.tokens[index_of(Right::publish)];
    if (publish.empty() && !config.anyone.has(Right::publish) && !config.anyone.has(Right::admin))
      publish = {.text = random_token()};

    // Names are checked to keep other sites' pages out. That gains nothing where a browser can't
    // connect, where any page may read, or where every request takes a token.
    const bool any_name = !config.http.path.empty() || !view.empty() ||
                          std::ranges::count(config.cors_origins, "*") > 0;
    if (any_name && config.allowed_hosts.empty()) config.allowed_hosts = {"*"};
    return {};
  }

  const UstreamerArguments& given_;
  Layer defaults_;
  Layer flags_;
  std::vector<std::string> ignored_;
};

}  // namespace

Result<Config> ustreamer_config(const UstreamerArguments& given, const std::string& file) {
  return Translation(given).load(file);
}

}  // namespace mjpegd
