#include "server/cli/configured_tokens.h"

#include <fmt/core.h>

#include "server/log/log.h"

namespace mjpegd {
namespace {

std::set<std::string> streams_with_a_table(const Config& config) {
  std::set<std::string> names;
  const auto add = [&](const auto&... maps) {
    (std::ranges::for_each(maps, [&](const auto& entry) { names.insert(entry.first); }), ...);
  };
  add(config.sources, config.listens, config.outputs, config.hub.named, config.stream_tokens);
  return names;
}

/// What happened while it was private stays so.
void forget_private_past(const std::string& name, Hub& hub) {
  hub.events().forget(name);
  if (const std::shared_ptr<Stream> stream = hub.find(name); stream && !stream->status().live)
    stream->forget_frame();
}

}  // namespace

Result<Tokens::Loaded> read_tokens(const Config& config) {
  const Result<Tokens::Digests> daemons = Tokens::read(config.tokens);
  if (!daemons) return daemons.error();
  Tokens::Loaded loaded = {*daemons};
  for (const auto& [name, secrets] : config.stream_tokens) {
    const Result<Tokens::Digests> own = Tokens::read(secrets);
    if (!own)
      return Error{own.error().code, config.fault("token", name, own.error().message).message};
    loaded.streams[name] = *own;
  }
  return loaded;
}

void retire_tokens(const Config& before, const Config& config, Tokens& tokens, Hub& hub) {
  for (std::size_t i = 0; i < config.tokens.size(); ++i) {
    if (config.tokens[i].empty() && !before.tokens[i].empty())
      log::warn(fmt::format("{}_token has been removed, and that takes a restart", kRightNames[i]));
  }
  const std::set<std::string> names = streams_with_a_table(config);
  for (const auto& [name, secrets] : before.stream_tokens) {
    if (!names.contains(name))
      log::warn(fmt::format(
          "stream {}: its table has been removed, but its tokens guard the name until a restart",
          name));
  }
  for (const std::string& name : names) {
    const auto own = config.stream_tokens.find(name);
    for (const Right right : {Right::publish, Right::view}) {
      if (own != config.stream_tokens.end() && !own->second[index_of(right)].empty()) continue;
      if (!tokens.has_own(name, right)) continue;
      if (right == Right::view) forget_private_past(name, hub);
      tokens.remove(name, right);
      log::warn(fmt::format("stream {}: it has no {} token of its own any more", name,
                            kRightNames[index_of(right)]));
    }
  }
}

}  // namespace mjpegd
