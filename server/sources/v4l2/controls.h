#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "encoder/base/text.h"
#include "server/sources/v4l2/device.h"

namespace mjpegd::v4l2 {

/// A setting of a camera, such as its brightness.
struct Control {
  enum class Type : std::uint8_t { integer, toggle, menu, button };

  std::string name;  ///< As v4l2-ctl spells it.
  std::uint32_t id = 0;
  Type type = Type::integer;
  bool wide = false;  ///< Its value has 64 bits.
  std::int64_t least = 0;
  std::int64_t most = 0;
  std::int64_t step = 1;
  std::int64_t usual = 0;
  std::optional<std::int64_t> value;  ///< Nothing if it can't be read.
  std::map<std::int64_t, std::string> menu;
  bool read_only = false;
  bool inactive = false;  ///< An automatic mode has taken it over.

  [[nodiscard]] std::string_view type_name() const;
  /// Completes "give ...".
  [[nodiscard]] std::string values() const;
};

/// Those that hold one number, with their values.
std::vector<Control> list_controls(Device& device);

struct ControlChange {
  Control control;
  std::int64_t value = 0;
};

/// Checks a name and a value: a number, a switch, or a label of a menu.
Result<ControlChange> parse_control(const std::vector<Control>& controls, const Field& field);

Result<> set_control(Device& device, const ControlChange& change);

}  // namespace mjpegd::v4l2
