#include "server/config/config.h"

#include <fmt/core.h>
#include <set>

#include "server/config/flags.h"

namespace mjpegd {
namespace {

Result<> apply_layer(Config& config, const Layer& layer) {
  std::set<std::string> seen;
  for (const auto& [key, value, origin] : layer) {
    const Flag* flag = find_flag(key);
    const bool per_stream = flag != nullptr && flag->kind == Flag::Kind::per_stream;
    const bool first =
        seen.insert(per_stream ? fmt::format("{} {}", key, value.substr(0, value.find('='))) : key)
            .second;
    const Result<> applied =
        flag != nullptr
            ? flag->apply(config, value, first)
            : Error{Error::Code::bad_option,
                    fmt::format("unknown key {}: {}", quote(key), suggest(key, flag_keys()))};
    if (!applied)
      return Error{
          Error::Code::bad_option,
          fmt::format("{}{}{}", origin, origin.empty() ? "" : ": ", applied.error().message)};
    const std::string target = value.substr(0, value.find('='));
    if (per_stream) config.origins[{key, target}] = origin;
    if (key == "output")
      config.origins[{config.outputs[target].back().url.in_full(), target}] = origin;
    if (key == "set" || key == "control")
      config.origins[{key, target.substr(0, target.rfind('.'))}] = origin;
    if (key == "set" && is_stream_token(target.substr(target.rfind('.') + 1)))
      config.origins[{"token", target.substr(0, target.rfind('.'))}] = origin;
    if (!per_stream && key != "set")
      config.origins[{find_option(key) != nullptr ? "set" : key, ""}] = origin;
    if (!flag->reloads)
      config.fixed[key] = first ? value : fmt::format("{}\n{}", config.fixed[key], value);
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
      config.fingerprints);
  if (config.demo) names.insert("demo");
  return names;
}

}  // namespace

Error Config::fault(const std::string& key, const std::string& stream,
                    std::string_view message) const {
  const auto origin = origins.find({key, stream});
  const bool known = origin != origins.end() && !origin->second.empty();
  return {Error::Code::bad_option,
          fmt::format("{}{}{}", known ? origin->second + ": " : "",
                      stream.empty() ? "" : fmt::format("stream {}: ", stream), message)};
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
  for (const Layer& layer : layers) {
    if (const Result<> applied = apply_layer(config, layer); !applied) return applied.error();
  }
  config.hub.configured = named_streams(config);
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
    } else if (flag->kind == Flag::Kind::list || flag->kind == Flag::Kind::per_stream) {
      while (!value.empty()) layer.push_back({key, std::string(take_until(value, '\n')), name});
    } else if (!value.empty() || flag->verbatim) {
      layer.push_back({key, std::string(value), name});
    }
  }
  return layer;
}

}  // namespace mjpegd
