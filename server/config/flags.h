#pragma once

#include <functional>
#include <span>
#include <string>

#include "server/config/config.h"

namespace mjpegd {

/// A row of the table behind flags, variables and the file's top-level keys. The options of
/// engine/keys/recipe_patch.h are rows too.
struct Flag {
  enum class Kind : std::uint8_t {
    single,
    toggle,
    list,        ///< It may be repeated. A layer that has it replaces the earlier layers' list.
    per_stream,  ///< NAME=VALUE, and a list for each stream.
    stream_key,  ///< NAME.KEY=VALUE. It may be repeated, and all layers add up.
  };

  std::string key;
  std::string group;  ///< Its heading in the help, and no more.
  Kind kind;
  std::string value_name;
  std::string help;
  /// `first` is whether this layer has not yet had the key.
  std::function<Result<>(Config& config, std::string_view value, bool first)> apply;

  /// It also bears on `encode`, and not only on the daemon.
  bool for_encode = false;
  /// Its value is taken as it is written: an empty variable counts, and the file must give a
  /// string.
  bool verbatim = false;
  bool reloads = false;  ///< SIGHUP applies a change to it.
  /// A flag that is about one stream has this in place of `apply`. `first` is for that stream.
  Result<> (*apply_to_stream)(Config& config, const Setting& setting, bool first) = nullptr;

  [[nodiscard]] bool repeats() const { return kind != Kind::single && kind != Kind::toggle; }
};

std::span<const Flag> flag_table();

/// Null if there is none.
const Flag* find_flag(std::string_view key);

std::vector<std::string> flag_keys();

/// Whether it is a token that a stream may have of its own. Such a key goes through `set`.
bool is_stream_token(std::string_view key);

}  // namespace mjpegd
