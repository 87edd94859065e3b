#include "server/config/config.h"

#include <unistd.h>

#include <set>

#include "proto/hello.h"
#include "server/config/flags.h"
#include "server/config/toml_file.h"
#include "server/files/file.h"
#include "server/log/errors.h"

namespace mjpegd {
namespace {

/// Takes the stream's name, and its key, out of what a flag says of one stream.
Result<> split_stream(const Flag& flag, Setting& setting) {
  std::string_view value = setting.value;
  std::string_view name = take_until(value, '=');
  const std::size_t dot = name.rfind('.');
  const bool keyed = flag.kind == Flag::Kind::stream_key;
  if (keyed && dot != std::string_view::npos) {
    setting.stream_key = name.substr(dot + 1);
    name = name.substr(0, dot);
    TRY(check_stream_name(name));
  } else if (keyed || !check_stream_name(name)) {
    name = {};
  }
  setting.stream = name;
  setting.value = std::string(value);
  return {};
}

/// `seen` has the keys that this layer has had, each with its stream if it is about one.
Result<> apply_setting(Config& config, Setting setting, std::set<std::string>& seen) {
  const std::string& key = setting.key;
  const Flag* flag = find_flag(key);
  if (flag == nullptr)
    return errors::bad_option("unknown key {}: {}", quote(key), suggest(key, flag_keys()));
  if (flag->apply_to_stream == nullptr) {
    const bool first = seen.insert(key).second;
    config.origins[{find_option(key) != nullptr ? "set" : key, ""}] = setting.origin;
    if (!flag->reloads) config.fixed[key] = (first ? "" : config.fixed[key] + "\n") + setting.value;
    return flag->apply(config, setting.value, first);
  }

  TRY(setting.stream.empty() ? split_stream(*flag, setting) : Result<>());
  // What was typed is not repeated: without its NAME=, it is a URL that may hold a password.
  if (setting.stream.empty() || (flag->kind == Flag::Kind::per_stream && setting.value.empty()))
    return errors::bad_option("{} takes {}, with a name of letters, digits, . _ and -", key,
                              flag->value_name);
  config.origins[{key, setting.stream}] = setting.origin;
  return flag->apply_to_stream(config, setting, seen.insert(key + " " + setting.stream).second);
}

Result<> apply_layer(Config& config, const Layer& layer) {
  std::set<std::string> seen;
  for (const Setting& setting : layer) {
    if (const Result<> applied = apply_setting(config, setting, seen); !applied)
      return errors::bad_option("{}{}{}", setting.origin, setting.origin.empty() ? "" : ": ",
                                applied.error().message);
  }
  for (const std::string& key : seen) {
    if (!key.ends_with("_token") || !seen.contains(key + "_file")) continue;
    config.warnings.push_back(fmt::format(
        "both {0} and {0}_file are given, and only one of them holds: leave the other out", key));
  }
  return {};
}

RightSet rights_with_a_token(const TokenSecrets& secrets) {
  RightSet rights;
  for (const Right right : kRightsWithTokens) {
    if (!secrets[index_of(right)].empty()) rights.add(right);
  }
  return rights;
}

std::set<std::string> named_streams(const Config& config) {
  std::set<std::string> names;
  const auto add = [&](const auto&... maps) {
    (std::ranges::for_each(maps, [&](const auto& entry) { names.insert(entry.first); }), ...);
  };
  add(config.sources, config.listens, config.outputs, config.hub.named, config.stream_tokens,
      config.fingerprints, config.playback);
  if (config.demo) names.insert("demo");
  return names;
}

}  // namespace

Error Config::fault(const std::string& key, const std::string& stream,
                    std::string_view message) const {
  const auto origin = origins.find({key, stream});
  const bool known = origin != origins.end() && !origin->second.empty();
  return errors::bad_option("{}{}{}", known ? origin->second + ": " : "",
                            stream.empty() ? "" : fmt::format("stream {}: ", stream), message);
}

Guards Config::guards(const std::string& stream) const {
  const auto own = stream_tokens.find(stream);
  return {rights_with_a_token(tokens),
          own == stream_tokens.end() ? RightSet() : rights_with_a_token(own->second), anyone};
}

std::size_t default_max_memory(std::size_t usable_bytes) {
  return std::min<std::size_t>(usable_bytes / 2, 2'000'000'000);
}

Result<Config> make_config(std::span<const Layer> layers) {
  Config config;
  for (const Layer& layer : layers) TRY(apply_layer(config, layer));
  config.hub.configured = named_streams(config);
  return config;
}

Result<Config> load_config(const Layer& defaults, const std::string& file,
                           std::span<const Layer> above) {
  const Result<std::string> text =
      file.empty() ? std::string() : read_small_file(file, kMaxConfigBytes);
  const Layer from_file = TRY(text ? toml_layer(*text, file) : text.error());
  std::vector<std::string> warnings;
  std::vector<Layer> layers = {defaults, from_file, environment_layer(environ, warnings)};
  layers.insert(layers.end(), above.begin(), above.end());
  Config config = TRY(make_config(layers));
  config.backend.warn = log::warn;
  config.warnings.insert(config.warnings.end(), warnings.begin(), warnings.end());
  return config;
}

Layer environment_layer(const char* const* environment, std::vector<std::string>& warnings) {
  constexpr std::string_view kPrefix = "MJPEGD_";
  Layer layer;
  for (; *environment != nullptr; ++environment) {
    std::string_view value = *environment;
    const std::string name(take_until(value, '='));
    if (!name.starts_with(kPrefix) || name == "MJPEGD_CONFIG") continue;
    const std::string key = lower(name.substr(kPrefix.size()));
    const Flag* flag = find_flag(key);
    if (flag == nullptr) {
      const std::string meant = nearest_word(key, flag_keys());
      if (!meant.empty())
        warnings.push_back(fmt::format("{} is ignored: did you mean the key {}?", name, meant));
    } else if (flag->repeats()) {
      while (!value.empty()) layer.push_back({key, std::string(take_until(value, '\n')), name});
    } else if (!value.empty() || flag->verbatim) {
      layer.push_back({key, std::string(value), name});
    }
  }
  return layer;
}

}  // namespace mjpegd
