#include <boost/json/value.hpp>
#include <future>

#include "server/http/handlers.h"
#include "server/http/json.h"
#include "server/http/location.h"
#include "server/log/errors.h"
#include "server/net/json_fields.h"
#include "server/net/wakeup.h"

namespace mjpegd {
namespace {

std::string controls_json(std::span<const v4l2::Control> controls) {
  namespace json = boost::json;
  json::object all;
  for (const v4l2::Control& control : controls) {
    json::object object = {{"type", control.type_name()},
                           {"value", control.value ? json::value(*control.value) : json::value()},
                           {"min", control.least},
                           {"max", control.most},
                           {"step", control.step},
                           {"default", control.usual},
                           {"read_only", control.read_only},
                           {"inactive", control.inactive}};
    json::object menu;
    for (const auto& [value, label] : control.menu) menu[std::to_string(value)] = label;
    if (!menu.empty()) object["menu"] = std::move(menu);
    all[control.name] = std::move(object);
  }
  return document(all);
}

}  // namespace

Answer serve_controls(const Exchange& exchange) {
  constexpr std::chrono::seconds kControlsTimeout{5};
  const bool patches = exchange.request.method == "PATCH";
  Result<std::string> body;
  if (patches) body = co_await exchange.read_json();
  if (!body) co_return error_response(body.error());
  const Result<Fields> changes = patches ? parse_json_fields(*body) : Fields();
  if (!changes) co_return error_response(changes.error());
  const LocalOrForwarded found = co_await find_or_forward(exchange, Priority::stream, *body);
  if (!found.stream) co_return found.answer;
  const auto camera = exchange.service.camera(found.stream->name());
  if (!camera) {
    co_return error_response(
        404, "not_found",
        fmt::format("stream {} has no controls, since its source is no V4L2 camera",
                    found.stream->name()));
  }

  using Controls = Result<std::vector<v4l2::Control>>;
  Wakeup answered(exchange.connection.executor());
  const auto promise = std::make_shared<std::promise<Controls>>();
  std::future<Controls> answer = promise->get_future();
  camera->request(*changes, [promise, notify = answered.notifier()](Controls controls) {
    promise->set_value(std::move(controls));
    notify();
  });
  const bool in_time = co_await answered.wait(Wakeup::Clock::now() + kControlsTimeout);
  if (!in_time) {
    co_return error_response(errors::unavailable(
        "the camera did not answer in {} s: read its controls again", kControlsTimeout.count()));
  }
  const Controls controls = answer.get();
  co_return controls ? json_response(controls_json(*controls)) : error_response(controls.error());
}

}  // namespace mjpegd
