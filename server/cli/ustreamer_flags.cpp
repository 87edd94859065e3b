#include "server/cli/ustreamer_flags.h"

#include <getopt.h>

#include <algorithm>
#include <array>
#include <vector>

#include "encoder/base/text.h"
#include "server/log/errors.h"

namespace mjpegd {
namespace {

constexpr UstreamerFlag no_effect(const char* name, char letter, std::string_view value_name,
                                  std::string_view why) {
  return {name, letter, value_name, "", why};
}

constexpr std::string_view kNoSinks = "mjpegd writes no shared memory";
constexpr std::string_view kNoH264 = "mjpegd makes no H.264";
constexpr std::string_view kNoPins = "mjpegd drives no pins";
constexpr std::string_view kOwnEncoder = "mjpegd passes a camera's JPEGs on, and encodes the rest";
constexpr std::string_view kOwnCapture = "mjpegd chooses how to capture";
constexpr std::string_view kOwnTimes = "mjpegd has its own limits on waiting";
constexpr std::string_view kOwnCard = "mjpegd shows its own card while there is no signal";
constexpr std::string_view kOwnChecks = "mjpegd finds damaged frames by itself";
constexpr std::string_view kOwnColours = "the log has colours only on a terminal";
constexpr std::string_view kOwnState = "/state gives the stream's own name and size";

constexpr auto kUstreamerFlags = std::to_array<UstreamerFlag>({
    {"device", 'd', "PATH", "The camera; by default /dev/video0"},
    {"resolution", 'r', "WxH", "The size to ask it for; by default 640x480"},
    {"dv-timings", 't', "", "Take the size and the rate of a capture card's signal instead"},
    {"format", 'm', "NAME", "Its format, such as YUYV or MJPEG; by default the best for the size"},
    {"format-swap-rgb", 0, "", "Read its RGB24 as BGR24, and the reverse"},
    {"desired-fps", 'f', "N", "The most frames a second; by default 0, for all that it gives"},
    {"quality", 'q', "N", "1 to 100, unless the format is MJPEG or JPEG; by default 80"},
    {"drop-same-frames", 'e', "N", "Leave out about N frames in a row while nothing moves"},
    {"workers", 'w', "N", "The threads that encode"},
    {"brightness", 0, "N", "A control of the camera, or auto"},
    {"hue", 0, "N", "A control of the camera, or auto"},
    {"gain", 0, "N", "A control of the camera, or auto"},
    {"white-balance", 0, "N", "A control of the camera, or auto"},
    {"contrast", 0, "N", "A control of the camera"},
    {"saturation", 0, "N", "A control of the camera"},
    {"gamma", 0, "N", "A control of the camera"},
    {"sharpness", 0, "N", "A control of the camera"},
    {"backlight-compensation", 0, "N", "A control of the camera"},
    {"color-effect", 0, "N", "A control of the camera"},
    {"rotate", 0, "N", "A control of the camera"},
    {"flip-vertical", 0, "N", "A control of the camera"},
    {"flip-horizontal", 0, "N", "A control of the camera"},
    {"host", 's', "HOST", "The address to listen on; by default 127.0.0.1"},
    {"port", 'p', "N", "The port to listen on; by default 8080"},
    {"unix", 'U', "PATH", "Listen on a Unix socket instead"},
    {"unix-mode", 'M', "MODE", "That socket's permissions, in octal; by default 660"},
    {"passwd", 0, "TOKEN", "The password that viewers need, with any user's name"},
    {"allow-origin", 0, "ORIGIN", "A site whose pages may read the pictures, or * for any"},
    {"exit-on-parent-death", 0, "", "Stop when the parent process ends"},
    {"notify-parent", 0, "", "Send it SIGUSR2 when the picture comes, goes or changes its size"},
    {"log-level", 0, "N", "0 to 3, of which 2 and 3 log more"},
    {"verbose", 0, "", "Log more"},
    {"debug", 0, "", "Log more"},
    {"features", 0, "", "Print which of ustreamer's optional features there are"},
    {"version", 'v', "", "Print the version"},
    {"help", 'h', "", "Print this help"},

    // These ask for what the daemon always does.
    {"persistent", 'n'},
    {"slowdown", 'l'},
    {"unix-rm", 'D'},
    {"tcp-nodelay"},

    // This is refused, since a port in its place could be open to more people.
    {"systemd", 'S'},

    no_effect("user", 0, "NAME", "viewers need the password, and may give any name"),
    no_effect("encoder", 'c', "NAME", kOwnEncoder),
    no_effect("m2m-device", 0, "PATH", kOwnEncoder),
    no_effect("input", 'i', "N", "choose the input with `v4l2-ctl --set-input`"),
    no_effect("image-default", 0, "", "reset the controls with v4l2-ctl"),
    no_effect("tv-standard", 'a', "NAME", "mjpegd takes the standard that the card senses"),
    no_effect("io-method", 'I', "NAME", kOwnCapture),
    no_effect("buffers", 'b', "N", kOwnCapture),
    no_effect("min-frame-size", 'z', "N", kOwnChecks),
    no_effect("allow-truncated-frames", 'T', "", kOwnChecks),
    no_effect("glitched-resolutions", 'g', "LIST", kOwnChecks),
    no_effect("blank", 'k', "PATH", kOwnCard),
    no_effect("last-as-blank", 'K', "N", kOwnCard),
    no_effect("device-timeout", 0, "N", kOwnTimes),
    no_effect("device-error-delay", 0, "N", kOwnTimes),
    no_effect("server-timeout", 0, "N", kOwnTimes),
    no_effect("exit-on-no-clients", 0, "N",
              "mjpegd stays, and encodes nothing while nobody watches"),
    no_effect("static", 0, "PATH", "mjpegd serves its own dashboard"),
    no_effect("fake-resolution", 'R', "WxH", kOwnState),
    no_effect("instance-id", 0, "TEXT", kOwnState),
    no_effect("process-name-prefix", 0, "TEXT", "the process keeps the name that started it"),
    no_effect("perf", 0, "", "/metrics has the timings"),
    no_effect("force-log-colors", 0, "", kOwnColours),
    no_effect("no-log-colors", 0, "", kOwnColours),
    no_effect("v4p", 0, "", "mjpegd drives no HDMI output"),
    no_effect("sink", 0, "NAME", kNoSinks),
    no_effect("sink-mode", 0, "MODE", kNoSinks),
    no_effect("sink-rm", 0, "", kNoSinks),
    no_effect("sink-client-ttl", 0, "N", kNoSinks),
    no_effect("sink-timeout", 0, "N", kNoSinks),
    no_effect("jpeg-sink", 0, "NAME", kNoSinks),
    no_effect("jpeg-sink-mode", 0, "MODE", kNoSinks),
    no_effect("jpeg-sink-rm", 0, "", kNoSinks),
    no_effect("jpeg-sink-client-ttl", 0, "N", kNoSinks),
    no_effect("jpeg-sink-timeout", 0, "N", kNoSinks),
    no_effect("raw-sink", 0, "NAME", kNoSinks),
    no_effect("raw-sink-mode", 0, "MODE", kNoSinks),
    no_effect("raw-sink-rm", 0, "", kNoSinks),
    no_effect("raw-sink-client-ttl", 0, "N", kNoSinks),
    no_effect("raw-sink-timeout", 0, "N", kNoSinks),
    no_effect("h264-sink", 0, "NAME", kNoH264),
    no_effect("h264-sink-mode", 0, "MODE", kNoH264),
    no_effect("h264-sink-rm", 0, "", kNoH264),
    no_effect("h264-sink-client-ttl", 0, "N", kNoH264),
    no_effect("h264-sink-timeout", 0, "N", kNoH264),
    no_effect("h264-bitrate", 0, "N", kNoH264),
    no_effect("h264-gop", 0, "N", kNoH264),
    no_effect("h264-m2m-device", 0, "PATH", kNoH264),
    no_effect("h264-boost", 0, "", kNoH264),
    no_effect("gpio-device", 0, "PATH", kNoPins),
    no_effect("gpio-consumer-prefix", 0, "TEXT", kNoPins),
    no_effect("gpio-prog-running", 0, "N", kNoPins),
    no_effect("gpio-stream-online", 0, "N", kNoPins),
    no_effect("gpio-has-http-clients", 0, "N", kNoPins),
});

/// getopt_long() gives a short form's letter, and for a long one this plus its row.
constexpr int kFirstRow = 256;

const UstreamerFlag& flag_coded_as(int code) {
  return code >= kFirstRow ? kUstreamerFlags[code - kFirstRow]
                           : *std::ranges::find(kUstreamerFlags, code, &UstreamerFlag::letter);
}

/// `code` is 0 for a long flag that is unknown. Its value is not repeated: it may be a password.
Error misused_flag(int code, std::string_view word) {
  if (code >= kFirstRow)
    return errors::bad_option("--{} takes no value: leave that out", flag_coded_as(code).name);
  const std::string typed =
      code == 0 ? std::string(take_until(word, '=')) : fmt::format("-{}", static_cast<char>(code));
  std::vector<std::string> known;
  known.reserve(kUstreamerFlags.size());
  for (const UstreamerFlag& flag : kUstreamerFlags) known.push_back(fmt::format("--{}", flag.name));
  const std::string meant = nearest_word(typed, known);
  return errors::bad_option(
      "{} is unknown: {}", quote(typed),
      meant.empty() ? "see `mjpegd ustreamer --help`" : fmt::format("did you mean {}?", meant));
}

}  // namespace

std::span<const UstreamerFlag> ustreamer_flags() { return kUstreamerFlags; }

Result<UstreamerArguments> read_ustreamer_arguments(std::span<const char* const> words) {
  std::string letters = "+:";  // It is to keep the words' order, and to print nothing.
  std::vector<option> options;
  for (const UstreamerFlag& flag : kUstreamerFlags) {
    const bool is_switch = flag.value_name.empty();
    if (flag.letter != 0) letters += fmt::format("{}{}", flag.letter, is_switch ? "" : ":");
    options.push_back({flag.name, is_switch ? no_argument : required_argument, nullptr,
                       kFirstRow + static_cast<int>(options.size())});
  }
  options.push_back({});

  UstreamerArguments given;
  const int count = static_cast<int>(words.size());
  while (true) {
    const int code = getopt_long(count, const_cast<char* const*>(words.data()), letters.c_str(),
                                 options.data(), nullptr);
    if (code == -1) break;
    if (code == '?') return misused_flag(optopt, words[optind - 1]);
    const UstreamerFlag& flag = flag_coded_as(code == ':' ? optopt : code);
    if (code == ':')
      return errors::bad_option("--{} has no value: give {}", flag.name, flag.value_name);
    given[flag.name] = flag.value_name.empty() ? "" : optarg;
  }
  if (optind < count)
    return errors::bad_option("there is a word too many; see `mjpegd ustreamer --help`");
  return given;
}

}  // namespace mjpegd
