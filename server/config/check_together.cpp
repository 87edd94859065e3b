#include <fmt/core.h>

#include <filesystem>
#include <set>

#include "server/config/config.h"
#include "server/sinks/output.h"

namespace mjpegd {
namespace {

Result<> check_security(const Config& config) {
  if (config.tls_cert.empty() != config.tls_key.empty())
    return config.fault(config.tls_cert.empty() ? "tls_key" : "tls_cert", "",
                        "TLS needs both --tls-cert and --tls-key");
  for (const Right right : kRightsWithTokens) {
    const Right waived = config.anyone.has(Right::admin) ? Right::admin : right;
    if (config.anyone.has(waived) && config.guards().daemon_tokens.has(right))
      return config.fault(
          "anyone", "",
          fmt::format("--anyone {} and --{}-token contradict each other: leave one out",
                      kRightNames[index_of(waived)], kRightNames[index_of(right)]));
  }
  const bool guards_a_stream = std::ranges::any_of(config.stream_tokens, [&](const auto& entry) {
    return config.guards(entry.first).stream_tokens.any();
  });
  if (!config.peers.empty() && config.admin_token().empty() &&
      (guards_a_stream || !config.anyone.has(Right::admin)))
    return config.fault(
        "peers", "",
        fmt::format("nodes use the admin token with each other: give all the same --admin-token{}",
                    guards_a_stream ? ", since a stream has a token of its own"
                                    : ", or --anyone admin on a network that you trust"));
  for (const auto& [name, tokens] : config.stream_tokens) {
    if (config.listens.contains(name) && !tokens[index_of(Right::publish)].empty())
      return config.fault("listen", name,
                          "a port of its own takes no token: leave out listen or publish_token");
  }
  return {};
}

Result<> check_stream(const Options& options) {
  Result<> sound = check_settings(options.output.settings);
  // A JPEG may yet be turned upright.
  if (!sound || !options.input.size || options.input.jpeg) return sound;
  const auto [width, height] = *options.input.size;
  const Ratio aspect = options.input.pixel_aspect.value_or(Ratio());
  const auto placed =
      place_mask(options.output.mask, {.width = width, .height = height, .pixel_aspect = aspect});
  return placed ? Result<>() : placed.error();
}

Result<> check_producers(const Config& config) {
  if (const Result<> sound = check_stream(config.hub.defaults.options()); !sound)
    return config.fault("set", "", sound.error().message);
  for (const auto& [name, fields] : config.hub.named) {
    if (const Result<> sound = check_stream(config.hub.options_of(name)); !sound)
      return config.fault("set", name, sound.error().message);
  }
  if (config.demo && config.sources.contains("demo"))
    return config.fault("source", "demo", "it has two sources: give each its own name");
  for (const auto& [name, address] : config.listens) {
    if (config.sources.contains(name))
      return config.fault("listen", name, "it has a source and a port: give each its own name");
  }
  return {};
}

Result<> check_outputs(const Config& config) {
  std::set<std::string> seen;
  for (const auto& [name, targets] : config.outputs) {
    for (const OutputTarget& target : targets) {
      const std::string& url = target.url.in_full();
      std::error_code unresolved;
      const std::filesystem::path place =
          std::filesystem::weakly_canonical(std::filesystem::absolute(url), unresolved);
      if (!seen.insert(unresolved ? url : place.string()).second)
        return config.fault(
            url, name,
            fmt::format("{} is written twice: give each output its own", target.url.shown()));
      if (const Result<> fit = Output::check(target, config.hub.options_of(name).output); !fit)
        return config.fault(url, name, fit.error().message);
    }
  }
  return {};
}

}  // namespace

Result<> check_together(const Config& config) {
  for (const auto check : {check_security, check_producers, check_outputs}) TRY(check(config));
  return {};
}

}  // namespace mjpegd
