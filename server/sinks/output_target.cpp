#include "server/sinks/output_target.h"

#include "server/log/errors.h"
#include "server/stream/viewer_keys.h"

namespace mjpegd {
namespace {

std::size_t start_of_keys(std::string_view text) {
  for (std::size_t mark = text.rfind('#'); mark != 0 && mark != std::string_view::npos;
       mark = text.rfind('#', mark - 1)) {
    const std::size_t equals = text.find('=', mark);
    if (equals != std::string_view::npos &&
        find_option(text.substr(mark + 1, equals - mark - 1)) != nullptr)
      return mark;
  }
  return text.size();
}

}  // namespace

Fields OutputTarget::shown_keys() const {
  Fields shown = keys.fields();
  const Options own = {.playback_rate = playback_rate, .occasions = occasions};
  const auto show = [&](const char* key) { shown.push_back({key, find_option(key)->show(own)}); };
  if (playback_rate) show("playback_rate");
  if (!has_occasions()) return shown;
  show("when");
  show("before");
  if (occasions.when == Occasions::When::motion) show("after");
  return shown;
}

Result<OutputTarget> parse_output_target(std::string_view text) {
  const Locator url(std::string(text.substr(0, start_of_keys(text))));
  text.remove_prefix(std::min(url.in_full().size() + 1, text.size()));
  const bool may_be_login = url.is_url() && text.find('@') != std::string_view::npos;
  Fields fields;
  while (!text.empty()) {
    std::string_view value = take_until(text, '&');
    const std::string_view key = take_until(value, '=');
    fields.push_back({std::string(key), percent_decoded(value)});
  }
  const Result<Options> recording = read_options_of(Option::Side::recording, fields);
  std::erase_if(fields, [](const Field& field) {
    const Option* option = find_option(field.key);
    return option != nullptr && option->side == Option::Side::recording;
  });
  const Result<RecipePatch> keys = recording ? parse_viewer_keys(fields) : recording.error();
  // The error would quote what follows the #.
  if (!keys && may_be_login)
    return errors::bad_option(
        "the keys after an output's # are wrong: check them, and write a # in a password as %23");
  if (!keys) return keys.error();
  return OutputTarget{url, *keys, recording->playback_rate, recording->occasions};
}

}  // namespace mjpegd
