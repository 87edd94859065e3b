#include "server/sinks/output_health.h"

#include <utility>

#include "server/log/log.h"

namespace mjpegd {
namespace {

/// An error of input or output reads "what failed: the cause; the cure", and any other starts with
/// its cause.
std::string cause_of(const Error& error) {
  std::string_view text = error.message;
  if (error.code != Error::Code::io) return std::string(text.substr(0, text.find(": ")));
  if (const std::size_t colon = text.rfind(": "); colon != std::string_view::npos)
    text.remove_prefix(colon + 2);
  text = text.substr(0, text.find(';'));
  // The system starts its reasons with a capital, but a name such as AVI keeps its own.
  const bool is_name = text.size() < 2 || (text[1] >= 'A' && text[1] <= 'Z');
  return is_name ? std::string(text) : lower(text.substr(0, 1)).append(text.substr(1));
}

}  // namespace

void OutputHealth::report(Fault fault, const Result<>& outcome, WallClock::time_point since) {
  const std::scoped_lock lock(mutex_);
  faults_[static_cast<std::size_t>(fault)] =
      outcome ? std::nullopt : std::optional(outcome.error());
  const Error* error = shown();
  if (error == nullptr) {
    cause_.clear();
    if (!std::exchange(failing_since_, std::nullopt)) return;
    const std::string message = fmt::format("writing to {} again", url_);
    log::info("stream {}: {}", stream_, message);
    events_.add({Event::kOutputRecovered, stream_, message});
    return;
  }
  if (std::string cause = cause_of(*error); cause != cause_) {
    cause_ = std::move(cause);
    log::warn("stream {}: {}; retrying", stream_, error->message);
  }
  if (failing_since_) return;
  failing_since_ = since;
  events_.add(
      {Event::kOutputFailed, stream_, fmt::format("{} is failing: {}", url_, error->message)});
}

bool OutputHealth::has(Fault fault) const {
  const std::scoped_lock lock(mutex_);
  return faults_[static_cast<std::size_t>(fault)].has_value();
}

void OutputHealth::describe(OutputStatus& status) const {
  const std::scoped_lock lock(mutex_);
  if (const Error* error = shown()) status.error = error->message;
  status.cause = cause_;
  status.failing_since = failing_since_;
}

const Error* OutputHealth::shown() const {
  for (const std::optional<Error>& fault : faults_) {
    if (fault) return &*fault;
  }
  return nullptr;
}

}  // namespace mjpegd
