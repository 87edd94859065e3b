#include "server/daemon/protections.h"

#include "server/log/log.h"

namespace mjpegd {
namespace {

void warn_of_kept(const std::string& stream, std::string_view key) {
  log::warn(
      R"({0}{1} has left the configuration, and holds until a restart: write {1} = "off" to remove it now)",
      stream.empty() ? "" : fmt::format("stream {}: ", stream), key);
}

/// What happened while it was private stays so.
void forget_private_past(const std::string& name, Hub& hub) {
  hub.events().forget(name);
  if (const std::shared_ptr<Stream> stream = hub.find(name); stream && !stream->status().live)
    stream->forget_frame();
}

}  // namespace

Result<Tokens::Loaded> read_tokens(const Config& config) {
  const Tokens::Digests daemons = TRY(Tokens::read(config.tokens));
  Tokens::Loaded loaded = {daemons};
  for (const auto& [name, secrets] : config.stream_tokens) {
    const Result<Tokens::Digests> own = Tokens::read(secrets);
    if (!own)
      return Error{own.error().code, config.fault("token", name, own.error().message).message};
    loaded.streams[name] = *own;
  }
  return loaded;
}

void retire_tokens(const Config& config, Tokens& tokens, Hub& hub) {
  std::vector<std::string> names = tokens.guarded_streams();
  names.emplace_back();  // The daemon's own tokens have no name.
  for (const std::string& name : names) {
    const auto own = config.stream_tokens.find(name);
    const TokenSecrets secrets = name.empty()                        ? config.tokens
                                 : own != config.stream_tokens.end() ? own->second
                                                                     : TokenSecrets();
    for (const Right right : kRightsWithTokens) {
      const Secret& secret = secrets[index_of(right)];
      if (!secret.empty() || !tokens.configured(name).has(right)) continue;
      const std::string key = fmt::format("{}_token", kRightNames[index_of(right)]);
      if (!secret.off) {
        warn_of_kept(name, key);
        continue;
      }
      if (right == Right::view && !name.empty()) forget_private_past(name, hub);
      tokens.remove(name, right);
      log::warn(name.empty()
                    ? fmt::format("there is no {} any more", key)
                    : fmt::format("stream {}: it has no {} of its own any more", name, key));
    }
  }
}

HubConfig with_kept_masks(const HubConfig& before, const Config& config) {
  HubConfig next = config.hub;
  const auto keep = [](const std::string& name, const RecipePatch& old, RecipePatch& keys) {
    const Mask* mask = old.find(&Recipe::mask);
    if (mask == nullptr || mask->empty() || keys.has(&Recipe::mask)) return false;
    keys.set(&Recipe::mask, *mask);
    warn_of_kept(name, "mask");
    return true;
  };
  keep("", before.defaults, next.defaults);
  for (const auto& [name, old] : before.named) {
    if (!keep(name, old, next.named[name]) && next.named[name].empty()) next.named.erase(name);
  }
  return next;
}

}  // namespace mjpegd
