#include "server/daemon/overview.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "server/daemon/masks.h"

namespace mjpegd {
namespace {

std::string source_of(const Config& config, const std::string& name) {
  if (config.sources.contains(name)) return "source " + config.sources.at(name).shown();
  if (config.demo && name == "demo") return "source the built-in picture";
  if (config.listens.contains(name))
    return fmt::format("source whoever reaches {}, with no token",
                       to_string(config.listens.at(name)));
  return "no source, so it waits for a publisher";
}

std::string outputs_of(const Config& config, const std::string& name) {
  if (!config.outputs.contains(name)) return "no output";
  std::vector<std::string> places;
  for (const OutputTarget& target : config.outputs.at(name)) places.push_back(target.url.shown());
  return fmt::format("output {}", fmt::join(places, " and "));
}

std::string mask_of(const Mask& mask) {
  return mask.empty() ? "no mask" : "mask " + show_mask(mask);
}

std::string_view watchers(const Guards& guards) {
  if (guards.stream_tokens.has(Right::view)) return "watching takes its own view token";
  if (open_to_anyone(Right::view, guards)) return "anyone who reaches the server may watch";
  return always_takes_token(Right::view, guards)
             ? "watching takes the view token"
             : "this machine may watch, and others need a token or a link";
}

}  // namespace

std::vector<std::string> describe_streams(const Config& config,
                                          const std::vector<StreamRules>& kept_masks) {
  Masks masks;
  masks.restore(kept_masks);
  std::set<std::string> names = config.hub.configured;
  for (const StreamRules& rule : kept_masks) {
    if (!masks.of(rule.name, {}).empty()) names.insert(rule.name);
  }
  std::vector<std::string> lines;
  lines.reserve(names.size() + 1);
  for (const std::string& name : names) {
    lines.push_back(fmt::format("stream {}: {}; {}; {}; {}", name, source_of(config, name),
                                outputs_of(config, name),
                                mask_of(masks.of(name, Masks::Configured::in(config.hub, name))),
                                watchers(config.guards(name))));
  }
  lines.push_back(fmt::format("any {}stream that is published: {}; {}",
                              names.empty() ? "" : "other ", mask_of(config.hub.keys_of("").mask),
                              watchers(config.guards())));
  return lines;
}

}  // namespace mjpegd
