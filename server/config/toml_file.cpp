#include "server/config/toml_file.h"

#include <toml++/toml.h>

#include "engine/keys/values.h"
#include "proto/hello.h"
#include "server/config/flags.h"
#include "server/config/toml_depth.h"
#include "server/log/errors.h"

namespace mjpegd {
namespace {

class TomlReader {
 public:
  explicit TomlReader(std::string path) : path_(std::move(path)) {}

  Result<Layer> read(const toml::table& root) {
    for (const auto& [name, node] : root) {
      const std::string key = with_underscores(name.str());
      const Flag* flag = find_flag(key);
      TRY(node.is_table() ? add_streams(key, node)
                          : add({key}, node, flag == nullptr || flag->repeats()));
    }
    return std::move(layer_);
  }

  [[nodiscard]] Error fault(const toml::source_region& where, std::string_view message) const {
    return errors::bad_option("{}:{}: {}", path_, where.begin.line, one_line(message));
  }

 private:
  Result<> add_streams(std::string_view table, const toml::node& streams) {
    if (table != "streams") {
      return fault(
          streams.source(),
          fmt::format("there is no table {}: only [streams.NAME], and flags above the first table",
                      quote(table)));
    }
    for (const auto& [name, stream] : *streams.as_table()) {
      if (!stream.is_table())
        return fault(
            stream.source(),
            fmt::format("{} belongs to no stream: put it under [streams.NAME]", quote(name.str())));
      if (const Result<> named = check_stream_name(name.str()); !named)
        return fault(stream.source(), named.error().message);
      for (const auto& [key, node] : *stream.as_table())
        TRY(add_to_stream(std::string(name.str()), with_underscores(key.str()), node));
    }
    return {};
  }

  Result<> add_to_stream(const std::string& name, const std::string& key, const toml::node& node) {
    if (key == "controls" && node.is_table()) return add_controls(name, *node.as_table());
    if (node.is_table() && check_stream_name(key))
      return fault(
          node.source(),
          fmt::format("a name with a dot needs quotes, as in [streams.\"{}.{}\"]", name, key));
    const Flag* flag = find_flag(key);
    if (flag != nullptr && flag->kind == Flag::Kind::per_stream)
      return add({.key = key, .stream = name}, node, key == "output");
    if (flag != nullptr && find_option(key) == nullptr && !is_stream_token(key) &&
        key != "fingerprint") {
      return fault(node.source(),
                   fmt::format("{} is not a stream's key: move it above the first table", key));
    }
    if (node.is_table())
      return fault(node.source(), fmt::format("unknown key {}: see the options", quote(key)));
    return add({.key = "set", .stream = name, .stream_key = key}, node, false);
  }

  Result<> add_controls(const std::string& stream, const toml::table& controls) {
    for (const auto& [name, node] : controls) {
      const Setting control = {
          .key = "control", .stream = stream, .stream_key = std::string(name.str())};
      TRY(add(control, node, false));
    }
    return {};
  }

  /// Gives the setting the node's value and place. With `many`, the node may be an array of values.
  Result<> add(Setting setting, const toml::node& node, bool many) {
    if (many && node.is_array()) {
      for (const toml::node& item : *node.as_array()) TRY(add(setting, item, false));
      return {};
    }
    const std::string& written = setting.stream_key.empty() ? setting.key : setting.stream_key;
    std::string& value = setting.value;
    if (const auto* text = node.as_string()) {
      value = text->get();
    } else if (const auto* integer = node.as_integer()) {
      value = std::to_string(integer->get());
    } else if (const auto* real = node.as_floating_point()) {
      value = show_decimal(real->get());
    } else if (const auto* on = node.as_boolean()) {
      value = on->get() ? "on" : "off";
    } else {
      return fault(node.source(),
                   fmt::format("{} takes one string, number or switch", quote(written)));
    }
    // Otherwise `token = false` would make "off" the token.
    const Flag* flag = find_flag(written);
    if (flag != nullptr && flag->verbatim && !node.is_string())
      return fault(node.source(), fmt::format("{} takes a string: put it in quotes", written));
    setting.origin = fmt::format("{}:{}", path_, node.source().begin.line);
    layer_.push_back(std::move(setting));
    return {};
  }

  std::string path_;
  Layer layer_;
};

/// A description of toml++'s may go on to quote the file, which holds tokens and URLs. Only the
/// single letters that it expected may stay in quotes.
std::string_view before_excerpt(std::string_view description) {
  description = description.substr(0, description.find(", saw"));
  std::size_t mark = description.find('\'');
  while (mark != std::string_view::npos && description.find('\'', mark + 1) == mark + 2)
    mark = description.find('\'', mark + 3);
  return trimmed(description.substr(0, mark));
}

}  // namespace

Result<Layer> toml_layer(std::string_view text, const std::string& path) {
  TomlReader reader(path);
  if (text.find('\0') != std::string_view::npos)
    return errors::bad_option("{} is not text in UTF-8: save it as that", path);
  if (const std::optional<std::size_t> line = find_deep_nesting(text)) {
    return errors::bad_option(
        "{}:{}: this is nested over {} deep: write tables as [streams.NAME], and put a name that "
        "has dots in quotes",
        path, *line, kMaxTomlDepth);
  }
  try {
    return reader.read(toml::parse(text));
  } catch (const toml::parse_error& error) {
    return reader.fault(
        error.source(),
        fmt::format("this is not TOML ({}): write key = value, with text in straight quotes",
                    before_excerpt(error.description())));
  }
}

}  // namespace mjpegd
