#include "server/sources/v4l2/controls.h"

#include <linux/videodev2.h>

#include <algorithm>
#include <array>
#include <cctype>
#include <cerrno>

#include "engine/keys/values.h"
#include "server/log/errors.h"

namespace mjpegd::v4l2 {
namespace {

constexpr std::size_t kMostControls = 512;
constexpr std::int64_t kMostMenuItems = 256;

/// "Exposure Time, Absolute" becomes exposure_time_absolute.
std::string plain_name(std::string_view label) {
  std::string name;
  for (const char c : lower(label)) {
    const bool kept = std::isalnum(static_cast<unsigned char>(c)) != 0;
    if (kept || (!name.empty() && name.back() != '_')) name += kept ? c : '_';
  }
  if (name.ends_with('_')) name.pop_back();
  return name;
}

std::optional<Control::Type> type_of(const v4l2_query_ext_ctrl& query) {
  if ((query.flags & V4L2_CTRL_FLAG_DISABLED) != 0 || query.nr_of_dims > 0) return {};
  switch (query.type) {
    case V4L2_CTRL_TYPE_INTEGER:
    case V4L2_CTRL_TYPE_INTEGER64:
      return Control::Type::integer;
    case V4L2_CTRL_TYPE_BOOLEAN:
      return Control::Type::toggle;
    case V4L2_CTRL_TYPE_MENU:
    case V4L2_CTRL_TYPE_INTEGER_MENU:
      return Control::Type::menu;
    case V4L2_CTRL_TYPE_BUTTON:
      return Control::Type::button;
    default:
      return {};
  }
}

std::map<std::int64_t, std::string> read_menu(Device& device, const v4l2_query_ext_ctrl& query) {
  std::map<std::int64_t, std::string> menu;
  for (std::int64_t index = query.minimum;
       index <= std::min<std::int64_t>(query.maximum, query.minimum + kMostMenuItems); ++index) {
    v4l2_querymenu item = {.id = query.id, .index = static_cast<std::uint32_t>(index)};
    if (device.call(VIDIOC_QUERYMENU, &item) != 0) continue;
    menu[index] = query.type == V4L2_CTRL_TYPE_MENU ? driver_text(item.name, sizeof item.name)
                                                    : std::to_string(item.value);
  }
  return menu;
}

int exchange_value(Device& device, unsigned long request, const Control& control,
                   std::int64_t& value) {
  v4l2_ext_control one = {.id = control.id};
  if (control.wide) one.value64 = value;
  if (!control.wide) one.value = static_cast<std::int32_t>(value);
  v4l2_ext_controls all{};
  all.which = V4L2_CTRL_ID2WHICH(control.id);
  all.count = 1;
  all.controls = &one;
  const int error = device.call(request, &all);
  value = control.wide ? one.value64 : one.value;
  return error;
}

std::optional<std::int64_t> parse_value(const Control& control, const std::string& text) {
  if (control.type == Control::Type::button) return 1;
  if (control.type == Control::Type::toggle) {
    if (const std::optional<bool> on = parse_switch(lower(text))) return *on ? 1 : 0;
  }
  const std::optional<std::int64_t> number = parse_integer(text, control.least, control.most);
  if (control.type != Control::Type::menu || (number && control.menu.contains(*number)))
    return number;
  for (const auto& [index, label] : control.menu) {
    if (plain_name(label) == plain_name(text)) return index;
  }
  return {};
}

}  // namespace

std::string_view Control::type_name() const {
  constexpr std::array<std::string_view, 4> kNames = {"integer", "switch", "menu", "button"};
  return kNames[static_cast<std::size_t>(type)];
}

std::string Control::values() const {
  if (type == Type::toggle) return "0 or 1";
  if (type == Type::button) return "1 to press it";
  if (type == Type::integer) return fmt::format("{} to {}", least, most);
  std::string items;
  for (const auto& [index, label] : menu)
    items += fmt::format("{}{} ({})", items.empty() ? "" : ", ", index, label);
  return items;
}

std::vector<Control> list_controls(Device& device) {
  std::vector<Control> controls;
  v4l2_query_ext_ctrl query{};
  for (std::size_t asked = 0; asked < kMostControls; ++asked) {
    query = {.id = query.id | V4L2_CTRL_FLAG_NEXT_CTRL};
    if (device.call(VIDIOC_QUERY_EXT_CTRL, &query) != 0) break;
    const std::optional<Control::Type> type = type_of(query);
    if (!type) continue;
    Control control = {.name = plain_name(driver_text(
                           reinterpret_cast<const std::uint8_t*>(query.name), sizeof query.name)),
                       .id = query.id,
                       .type = *type,
                       .wide = query.type == V4L2_CTRL_TYPE_INTEGER64,
                       .least = query.minimum,
                       .most = query.maximum,
                       .step = static_cast<std::int64_t>(query.step),
                       .usual = query.default_value,
                       .read_only = (query.flags & V4L2_CTRL_FLAG_READ_ONLY) != 0,
                       .inactive = (query.flags & V4L2_CTRL_FLAG_INACTIVE) != 0};
    if (*type == Control::Type::menu) control.menu = read_menu(device, query);
    if (std::int64_t value = 0; exchange_value(device, VIDIOC_G_EXT_CTRLS, control, value) == 0)
      control.value = value;
    controls.push_back(std::move(control));
  }
  return controls;
}

Result<ControlChange> parse_control(const std::vector<Control>& controls, const Field& field) {
  const auto found = std::ranges::find(controls, plain_name(field.key), &Control::name);
  if (found == controls.end()) {
    std::vector<std::string> names(controls.size());
    std::ranges::transform(controls, names.begin(), &Control::name);
    const std::string meant = nearest_word(field.key, names);
    return errors::bad_option(
        "the camera has no control {}: {}", quote(field.key),
        meant.empty() ? "`mjpegd cameras` lists them" : fmt::format("did you mean {}?", meant));
  }
  if (found->read_only) return errors::bad_option("{} can only be read: leave it out", found->name);
  if (const std::optional<std::int64_t> value = parse_value(*found, field.value))
    return ControlChange{*found, *value};
  return errors::bad_option("{} can't be {}: give {}", found->name, quote(field.value),
                            found->values());
}

Result<> set_control(Device& device, const ControlChange& change) {
  std::int64_t value = change.value;
  const int error = exchange_value(device, VIDIOC_S_EXT_CTRLS, change.control, value);
  if (error == 0) return {};
  if (error == EACCES)
    return errors::bad_option("the camera sets {} by itself: turn its automatic mode off",
                              change.control.name);
  if (error == EBUSY)
    return errors::bad_option("{} can't change while the camera captures: give it with --control",
                              change.control.name);
  return device.failure(fmt::format("set {} of", change.control.name), error);
}

}  // namespace mjpegd::v4l2
