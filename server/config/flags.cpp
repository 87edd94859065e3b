#include "server/config/flags.h"

#include <algorithm>

#include "engine/keys/values.h"
#include "server/log/errors.h"
#include "server/security/origin.h"
#include "server/security/tls.h"

namespace mjpegd {
namespace {

using Text = std::string_view;
using enum Flag::Kind;

constexpr std::int64_t kMostCount = 1'000'000;
constexpr std::int64_t kMostBytes = 1'000'000'000'000'000;

template <class... Values>
Error bad_value(Text key, Text value, fmt::format_string<Values...> cure, Values&&... values) {
  return errors::bad_option("{} can't be {}: {}", key, quote(value),
                            fmt::format(cure, std::forward<Values>(values)...));
}

/// A count whose help ends with its default. `field` finds it in a Config.
template <class Field>
Flag count(const char* key, const char* group, std::int64_t most, Text help, Field field) {
  Config defaults;
  using Type = std::remove_reference_t<decltype(field(defaults))>;
  const auto apply = [=](Config& config, Text value, bool /*first*/) -> Result<> {
    const bool whole = value.find('.') == Text::npos || !parse_decimal(value);
    const std::optional<std::int64_t> amount = parse_amount(lower(value), most);
    if (!amount || !whole) return bad_value(key, value, "give 1 to {}", most);
    field(config) = static_cast<Type>(*amount);
    return {};
  };
  const auto usual = static_cast<std::int64_t>(field(defaults) / Type(1));
  return {key,
          group,
          single,
          "N",
          usual == 0 || help.find("by default") != Text::npos
              ? std::string(help)
              : fmt::format("{}; by default {}", help, usual),
          apply};
}

Flag choice(const char* key, const char* group, const std::vector<std::string>& names, Text help,
            void (*store)(Config&, const std::string&)) {
  const auto apply = [=](Config& config, Text value, bool /*first*/) -> Result<> {
    if (std::ranges::count(names, lower(value)) == 0) {
      return bad_value(key, value, "{}", suggest(value, names));
    }
    store(config, lower(value));
    return {};
  };
  std::string all;
  for (const std::string& name : names) all += fmt::format(" {}", name);
  return {key, group, single, "NAME", fmt::format("{}:{}", help, all), apply};
}

Flag port(const char* key, Text help, Address Config::* field) {
  return {key,
          "Streams",
          single,
          "HOST:PORT",
          fmt::format("{}, or unix:PATH for a Unix socket; by default {}", help,
                      to_string(Config().*field)),
          [field](Config& config, Text value, bool /*first*/) -> Result<> {
            const Address address = TRY(parse_address(value));
            config.*field = address;
            return {};
          }};
}

Flag of_stream(const char* key, Flag::Kind kind, const char* value_name, const char* help,
               Result<> (*apply)(Config&, const Setting&, bool first)) {
  return {.key = key,
          .group = "Streams",
          .kind = kind,
          .value_name = value_name,
          .help = help,
          .apply_to_stream = apply};
}

Error given_twice(const Setting& setting) {
  return errors::bad_option("stream {} has two of {}: give each its own name", setting.stream,
                            setting.key);
}

Result<> set_source(Config& config, const Setting& setting, bool first) {
  if (!first) return given_twice(setting);
  config.sources[setting.stream] = Locator(setting.value);
  return {};
}

Result<> set_listen(Config& config, const Setting& setting, bool first) {
  const Address address = TRY(first ? parse_address(setting.value) : given_twice(setting));
  config.listens[setting.stream] = address;
  return {};
}

Result<> add_output(Config& config, const Setting& setting, bool first) {
  OutputTarget target = TRY(parse_output_target(setting.value));
  if (first) config.outputs[setting.stream].clear();
  config.origins[{target.url.in_full(), setting.stream}] = setting.origin;
  config.outputs[setting.stream].push_back(std::move(target));
  return {};
}

Secret secret_in(Text key, std::string value) {
  if (value == "off") return {.off = true};
  return key.ends_with("_file") ? Secret{.file = std::move(value)}
                                : Secret{.text = std::move(value)};
}

Result<> set_stream_token(Config& config, const std::string& name, const Field& field) {
  if (field.value.empty())
    return errors::bad_option("{} is empty: give it a value, or leave it out", field.key);
  const Right right = field.key.starts_with("view") ? Right::view : Right::publish;
  Secret& secret = config.stream_tokens[name][index_of(right)];
  secret = secret_in(field.key, field.value);
  const Result<std::string> sound = secret.file.empty() ? secret.read() : std::string();
  return sound ? Result<>() : sound.error();
}

Result<> set_fingerprint(std::string& fingerprint, Text value) {
  const Result<std::string> parsed = parse_fingerprint(value);
  if (parsed) fingerprint = *parsed;
  return parsed ? Result<>() : parsed.error();
}

Result<> set_stream_option(Config& config, const Setting& setting, bool /*first*/) {
  const std::string& name = setting.stream;
  const Field field = {with_underscores(setting.stream_key), setting.value};
  if (is_stream_token(field.key)) {
    config.origins[{"token", name}] = setting.origin;
    return set_stream_token(config, name, field);
  }
  if (field.key == "fingerprint") return set_fingerprint(config.fingerprints[name], field.value);
  if (field.key == "playback") {
    const std::string who = lower(field.value);
    if (who != "admin" && who != "view") return bad_value("playback", who, "give admin or view");
    config.playback[name] = who == "view" ? Right::view : Right::admin;
    return {};
  }
  constexpr std::array<Text, 3> kStreamKeys = {"source", "listen", "output"};
  if (std::ranges::count(kStreamKeys, field.key) > 0)
    return errors::bad_option("{} is no option: give --{} {}=...", field.key, field.key, name);
  const Result<RecipePatch> keys = RecipePatch::parse({field}, kStreamKeys);
  if (keys) config.hub.named[name].add(*keys);
  return keys ? Result<>() : keys.error();
}

Result<> set_control(Config& config, const Setting& setting, bool /*first*/) {
  if (setting.stream_key.empty() || setting.value.empty())
    return errors::bad_option("control takes NAME.CONTROL=VALUE, as in cam.brightness=128");
  config.controls[setting.stream].push_back({setting.stream_key, setting.value});
  return {};
}

Result<> set_demo(Config& config, Text value, bool /*first*/) {
  const std::optional<bool> on = parse_switch(lower(value));
  if (!on) return bad_value("demo", value, "give on or off");
  config.demo = *on;
  return {};
}

Result<> add_cors_origin(Config& config, Text value, bool first) {
  if (first) config.cors_origins.clear();
  if (value.ends_with('/')) value.remove_suffix(1);
  const std::size_t scheme = value.find("://");
  const bool plain = std::ranges::all_of(
      value, [](char c) { return c > ' ' && c <= '~' && c != '*' && c != ','; });
  if (value != "*" &&
      (!plain || scheme == Text::npos || value.find('/', scheme + 3) != Text::npos)) {
    return bad_value("cors_origin", value, "give one such as https://example.org:8443, or *");
  }
  config.cors_origins.push_back(lower(value));
  return {};
}

Result<> add_anyones_rights(Config& config, Text value, bool first) {
  if (first) config.anyone = {};
  if (lower(value) == "off") return {};
  do {
    const std::string name = lower(trimmed(take_until(value, ',')));
    const auto* found = std::ranges::find(kRightNames, name);
    if (found == kRightNames.end())
      return bad_value("anyone", name, "give view, publish or admin, with commas between; or off");
    config.anyone.add(kRightsWithTokens[found - kRightNames.begin()]);
  } while (!value.empty());
  return {};
}

Result<> add_allowed_hosts(Config& config, Text value, bool first) {
  if (first) config.allowed_hosts.clear();
  do {
    const Text host = trimmed(take_until(value, ','));
    const bool plain = std::ranges::all_of(
        host, [](char c) { return c > ' ' && c <= '~' && c != '*' && c != '/' && c != '@'; });
    if (host != "*" && (!plain || host_name(host).empty()))
      return bad_value("allow_host", host, "give a name such as cam.example.org, or * for any");
    config.allowed_hosts.push_back(host_name(host));
  } while (!value.empty());
  return {};
}

Result<> set_slice(Config& config, Text value, bool /*first*/) {
  const auto blocks = parse_integer(value, Tuning::kLeastSlice, Tuning::kMostSlice);
  if (!blocks)
    return bad_value("slice", value, "give {} to {}", Tuning::kLeastSlice, Tuning::kMostSlice);
  config.backend.tuning.slice = static_cast<int>(*blocks);
  return {};
}

Result<> set_tile(Config& config, Text value, bool /*first*/) {
  const Size tile = parse_size(lower(value)).value_or(Size{1, 1});
  const auto [least, most] = std::pair(Tuning::kLeastTile, Tuning::kMostTile);
  if (tile.width % least.width != 0 || tile.height % least.height != 0 || tile.width > most.width ||
      tile.height > most.height) {
    return bad_value("tile", value, "give multiples of {}x{}, to {}x{}", least.width, least.height,
                     most.width, most.height);
  }
  config.backend.tuning.tile = tile;
  return {};
}

Result<> set_gpu_block(Config& config, Text value, bool /*first*/) {
  const std::optional<Size> shape = parse_size(lower(value));
  if (!shape || shape->width * shape->height > Tuning::kMostGpuThreads)
    return bad_value("gpu_block", value, "give one such as 32x8, with at most {} threads",
                     Tuning::kMostGpuThreads);
  config.backend.tuning.gpu_block = *shape;
  return {};
}

Result<> add_peers(Config& config, Text value, bool first) {
  constexpr std::size_t kMaxPeers = 64;
  if (first) config.peers.clear();
  while (!value.empty()) {
    Text item = take_until(value, ',');
    const Address address = TRY(parse_address(take_word(item)));
    if (address.port == 0 || !take_word(item).empty() || address.host.find('/') != Text::npos)
      return errors::bad_option(
          "peers takes the nodes' HTTP addresses, as in 10.0.0.1:8080,10.0.0.2:8080");
    config.peers.push_back(address);
  }
  if (config.peers.size() <= kMaxPeers) return {};
  return errors::bad_option("there are over {} peers: make several clusters", kMaxPeers);
}

Result<> set_drain(Config& config, Text value, bool /*first*/) {
  constexpr int kMostSeconds = 3600;
  const std::optional<std::int64_t> seconds = parse_integer(value, 0, kMostSeconds);
  if (!seconds) return bad_value("drain_seconds", value, "give 0 to {}", kMostSeconds);
  config.drain.emplace(*seconds);
  return {};
}

Result<> set_min_free(Config& config, Text value, bool /*first*/) {
  const auto bytes =
      value == "0" ? std::optional<std::int64_t>(0) : parse_amount(lower(value), kMostBytes);
  if (!bytes) return bad_value("min_free", value, "give 0 to {} bytes, as in 5G", kMostBytes);
  config.recording.min_free = *bytes;
  return {};
}

/// An empty value is refused: it is most likely a variable that was meant to be set.
Flag text(const std::string& key, const char* value_name, std::string help,
          std::function<void(Config&, std::string)> store) {
  return {key,
          "Security",
          single,
          value_name,
          std::move(help),
          [=](Config& config, Text value, bool /*first*/) -> Result<> {
            if (value.empty())
              return errors::bad_option("{} is empty: give it a value, or leave it out", key);
            store(config, std::string(value));
            return {};
          },
          /*for_encode=*/false,
          /*verbatim=*/true};
}

/// A later flag usually replaces an earlier one, but here that would lock somebody out unnoticed.
Flag only_once(Flag flag) {
  flag.apply = [key = flag.key, apply = flag.apply](Config& config, Text value,
                                                    bool first) -> Result<> {
    if (first) return apply(config, value, first);
    return errors::bad_option("{} is given twice, and each role has one token: leave one out", key);
  };
  return flag;
}

Flag also_for_encode(Flag flag) {
  flag.for_encode = true;
  return flag;
}

void add_tokens(std::vector<Flag>& flags) {
  constexpr std::array<std::array<Text, 2>, 3> kTokens = {
      {{"publish", "Needed to publish and to encode"},
       {"view", "Needed for pictures and status"},
       {"admin", "Allows all that, and changes; by default the daemon makes one"}}};
  for (std::size_t i = 0; i < kTokens.size(); ++i) {
    const std::string key = fmt::format("{}_token", kTokens[i][0]);
    flags.push_back(
        only_once(text(key, "TOKEN", std::string(kTokens[i][1]), [i](Config& c, std::string v) {
          c.tokens[i] = secret_in("", std::move(v));
        })));
    flags.push_back(only_once(
        text(key + "_file", "FILE", "The same, from a file that is read again at SIGHUP",
             [i](Config& c, std::string v) { c.tokens[i] = secret_in("_file", std::move(v)); })));
  }
}

void add_options(std::vector<Flag>& flags) {
  for (const Option& option : option_table()) {
    if (option.side != Option::Side::input && option.side != Option::Side::output) continue;
    // As a default, it would break every producer that has not heard of it.
    if (option.key == "markers") continue;
    const std::string key(option.key);
    const auto apply = [key](Config& config, Text value, bool /*first*/) -> Result<> {
      const Result<RecipePatch> keys = RecipePatch::parse({{key, std::string(value)}});
      if (keys) config.hub.defaults.add(*keys);
      return keys ? Result<>() : keys.error();
    };
    const bool is_toggle = option.type == Option::Type::toggle;
    flags.push_back({key, option.side == Option::Side::input ? "Input" : "Output",
                     is_toggle ? toggle : single, "VALUE",
                     is_toggle ? std::string(option.help)
                               : fmt::format("{}. Give {}", option.help, option.values),
                     apply, /*for_encode=*/true});
  }
}

std::vector<Flag> make_flags() {
  std::vector<Flag> flags = {
      port("http", "Where viewers connect", &Config::http),
      port("tcp", "Where producers connect", &Config::tcp),
      {"demo", "Streams", toggle, "", "Serve a built-in moving picture as the stream demo",
       set_demo},
      of_stream("source", per_stream, "NAME=URL", "Pull a stream from a file, a camera or a URL",
                set_source),
      of_stream("listen", per_stream, "NAME=ADDRESS",
                "A port of that stream's own, for bare raw frames or Y4M", set_listen),
      of_stream("output", per_stream, "NAME=URL",
                "Record a stream to .mkv, .mov or .avi files or to .jpg stills, or push it to "
                "rtp:// or rtsp://. Keys of its own follow a #, as in door.mkv#fps=1&width=640",
                add_output),
      of_stream("set", stream_key, "NAME.KEY=VALUE",
                "An input or output option, or a view_token, publish_token or playback, for one "
                "stream",
                set_stream_option),
      of_stream("control", stream_key, "NAME.CONTROL=VALUE",
                "A camera's control, set whenever it is opened. `mjpegd cameras` lists them",
                set_control),
      count("segment_seconds", "Streams", kMostCount, "The length of a recording's files",
            [](Config& c) -> auto& { return c.recording.segment; }),
      count("max_disk", "Streams", kMostBytes,
            "Bytes that each recording may take, such as 50G. Its oldest files are then "
            "deleted; by default nothing is",
            [](Config& c) -> auto& { return c.recording.max_bytes; }),
      {"min_free", "Streams", single, "N",
       "Recordings stop while their disk has fewer bytes free; by default the smaller of 1G and a "
       "twentieth of the disk",
       set_min_free},

      {"peers", "Cluster", list, "HOST:PORT,...",
       "The HTTP addresses of all nodes. A name stands for all its addresses", add_peers},
      {"drain_seconds", "Cluster", single, "N",
       "How long after SIGTERM it still serves, while /readyz fails; by default 0, and 2 with "
       "peers",
       set_drain},

      also_for_encode(choice("backend", "Encoder", backend_names(),
                             "What encodes, of those that `mjpegd info` says can run",
                             [](Config& c, const std::string& name) { c.backend.name = name; })),
      also_for_encode(count("threads", "Encoder", kMaxThreads,
                            "Encoder workers; by default, the CPUs that this process may use",
                            [](Config& c) -> auto& { return c.backend.threads; })),
      also_for_encode({"slice", "Encoder", single, "N",
                       "The most blocks of a JPEG that a worker takes at a time; see `mjpegd tune`",
                       set_slice}),
      also_for_encode({"tile", "Encoder", single, "WxH",
                       "What a worker takes at a time of a filter or a wavelet", set_tile}),
      also_for_encode({"gpu_block", "Encoder", single, "WxH",
                       "The threads that share such a tile on a GPU", set_gpu_block}),

      count("network_threads", "Limits", kMaxThreads,
            "Threads for connections; by default, the CPUs that this process may use",
            [](Config& c) -> auto& { return c.connections.threads; }),
      count("queue", "Limits", 1000, "Frames of a rendition that may wait for the encoder",
            [](Config& c) -> auto& { return c.hub.limits.queue; }),
      count("max_connections", "Limits", kMostCount, "On all ports together",
            [](Config& c) -> auto& { return c.connections.max_connections; }),
      count("max_streams", "Limits", kMostCount, "Named streams",
            [](Config& c) -> auto& { return c.hub.max_streams; }),
      count("max_renditions", "Limits", 1000, "Encodings of one stream, its own included",
            [](Config& c) -> auto& { return c.hub.limits.max_renditions; }),
      count("max_pixels", "Limits", FrameLimits().max_pixels,
            "In a frame that is sent, decoded, scaled or relayed",
            [](Config& c) -> auto& { return c.max_pixels; }),
      count("max_memory", "Limits", kMostBytes,
            "Bytes of all frames, work memory and packets together, such as 500M; by default half "
            "of the memory that this process may use, and at most 2G",
            [](Config& c) -> auto& { return c.max_memory; }),
      count("idle_timeout", "Limits", kMostCount,
            "Seconds that a producer may send, or a viewer read, nothing; and that a frame may "
            "take to arrive",
            [](Config& c) -> auto& { return c.connections.idle_timeout; }),

      choice("log_level", "Log", {"debug", "info", "warning", "error"},
             "The least to log, by default info",
             [](Config& c, const std::string& name) { c.log_level = name; }),
      choice("log_format", "Log", {"text", "json"}, "How a line looks",
             [](Config& c, const std::string& name) {
               c.log_format = name == "json" ? log::Format::json : log::Format::text;
             }),

      {"anyone", "Security", list, "RIGHT,...",
       "What any client may do with no token: view, publish or admin. Without it, only this "
       "machine may view and publish",
       add_anyones_rights},
      {"allow_host", "Security", list, "NAME",
       "A public name of this server that may be used with no token, or * for any",
       add_allowed_hosts},
      text("state_dir", "DIR",
           "Where masks and a made admin token are kept; by default systemd's state folder, or one "
           "under ~/.local/state/mjpegd",
           [](Config& c, std::string v) { c.state_dir = std::move(v); }),
      text("tls_cert", "FILE",
           "A PEM certificate chain, read again at SIGHUP. Both ports then speak TLS",
           [](Config& c, std::string v) { c.tls_cert = std::move(v); }),
      text("tls_key", "FILE", "Its private key",
           [](Config& c, std::string v) { c.tls_key = std::move(v); }),
      text("peers_ca", "FILE",
           "The authorities of the other nodes' certificates; by default the system's",
           [](Config& c, std::string v) { c.peers_ca = std::move(v); }),
      also_for_encode(
          text("source_ca", "FILE",
               "The authorities that TLS sources are verified by; by default the system's",
               [](Config& c, std::string v) { c.source_ca = std::move(v); })),
      also_for_encode(
          {"fingerprint", "Security", single, "HEX",
           "The SHA-256 that a TLS source's certificate must have; or any, which verifies nothing",
           [](Config& c, Text v, bool) { return set_fingerprint(c.fingerprint, v); }}),
      {"cors_origin", "Security", list, "ORIGIN",
       "A site whose pages may use the API, or * to let any read", add_cors_origin,
       /*for_encode=*/false, /*verbatim=*/true},
  };
  add_tokens(flags);
  add_options(flags);
  constexpr std::array<Text, 7> kOfStreams = {
      "demo", "segment_seconds", "max_disk", "min_free", "source_ca", "fingerprint", "anyone"};
  for (Flag& flag : flags) {
    flag.reloads = flag.apply_to_stream != nullptr ||
                   std::ranges::count(kOfStreams, flag.key) > 0 ||
                   flag.key.find("_token") != std::string::npos || find_option(flag.key) != nullptr;
  }
  return flags;
}

}  // namespace

std::span<const Flag> flag_table() {
  static const std::vector<Flag> flags = make_flags();
  return flags;
}

const Flag* find_flag(std::string_view key) {
  const auto found = std::ranges::find(flag_table(), key, &Flag::key);
  return found == flag_table().end() ? nullptr : &*found;
}

bool is_stream_token(std::string_view key) {
  if (key.ends_with("_file")) key.remove_suffix(Text("_file").size());
  return key == "view_token" || key == "publish_token";
}

std::vector<std::string> flag_keys() {
  std::vector<std::string> keys;
  for (const Flag& flag : flag_table()) keys.push_back(flag.key);
  return keys;
}

}  // namespace mjpegd
