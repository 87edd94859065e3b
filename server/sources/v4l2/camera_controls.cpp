#include "server/sources/v4l2/camera_controls.h"

#include <algorithm>
#include <iterator>

#include "server/log/log.h"

namespace mjpegd::v4l2 {
namespace {

/// An automatic mode must be off before the number that it governs can be set.
void put_modes_first(std::vector<ControlChange>& changes) {
  const auto is_number = [](const ControlChange& change) {
    return change.control.type == Control::Type::integer;
  };
  std::vector<ControlChange> sorted;
  std::ranges::remove_copy_if(changes, std::back_inserter(sorted), is_number);
  std::ranges::copy_if(changes, std::back_inserter(sorted), is_number);
  changes = std::move(sorted);
}

}  // namespace

void CameraControls::request(Fields changes, Reply reply) {
  constexpr std::size_t kMostRequests = 16;
  std::unique_lock lock(mutex_);
  const bool open = open_;
  if (open && requests_.size() < kMostRequests)
    return requests_.push_back({std::move(changes), std::move(reply)});
  lock.unlock();
  reply(open ? errors::unavailable("the camera has too many requests waiting: try again")
             : not_open());
}

void CameraControls::open(Device& device) {
  const auto warn = [&](const Error& error) { log::warn("stream {}: {}", stream_, error.message); };
  const std::vector<Control> controls =
      wanted_.empty() ? std::vector<Control>() : list_controls(device);
  std::vector<ControlChange> changes;
  for (const Field& field : wanted_) {
    const Result<ControlChange> parsed = parse_control(controls, field);
    parsed ? changes.push_back(*parsed) : warn(parsed.error());
  }
  put_modes_first(changes);
  for (const ControlChange& one : changes) {
    if (const Result<> set = set_control(device, one); !set) warn(set.error());
  }
  const std::scoped_lock lock(mutex_);
  open_ = true;
}

/// One at a time, so that frames are taken between them.
void CameraControls::answer(Device& device) {
  std::unique_lock lock(mutex_);
  if (requests_.empty()) return;
  const Request next = std::move(requests_.front());
  requests_.pop_front();
  lock.unlock();
  const Result<> changed = next.changes.empty() ? Result<>() : change(device, next.changes);
  next.reply(changed ? Result<std::vector<Control>>(list_controls(device)) : changed.error());
}

void CameraControls::close() {
  std::unique_lock lock(mutex_);
  open_ = false;
  const std::deque<Request> unanswered = std::exchange(requests_, {});
  lock.unlock();
  for (const Request& one : unanswered) one.reply(not_open());
}

Result<> CameraControls::change(Device& device, const Fields& changes) {
  const std::vector<Control> controls = list_controls(device);
  std::vector<ControlChange> parsed;
  for (const Field& field : changes) {
    const ControlChange one = TRY(parse_control(controls, field));
    parsed.push_back(one);
  }
  put_modes_first(parsed);
  for (const ControlChange& one : parsed) {
    TRY(set_control(device, one));
    log::info("stream {}: set {}={}", stream_, one.control.name, one.value);
    // A button does something once, so it is not pressed again at the next opening.
    if (one.control.type == Control::Type::button) continue;
    take_field(wanted_, one.control.name);
    wanted_.push_back({one.control.name, std::to_string(one.value)});
  }
  return {};
}

Error CameraControls::not_open() const {
  return errors::unavailable("stream {}'s camera is not open: its status says why", stream_);
}

}  // namespace mjpegd::v4l2
