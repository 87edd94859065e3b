#include "server/log/events.h"

#include <algorithm>
#include <map>

namespace mjpegd {

bool Event::is_routine() const {
  return type == kMotionBegan || type == kMotionEnded || type == kRecordingClosed ||
         type == kRecordingDeleted;
}

std::int64_t Event::id_at(std::chrono::system_clock::time_point time) {
  return time.time_since_epoch() / std::chrono::microseconds(1);
}

EventLog::Listener::Listener(EventLog& log, std::function<void()> wake) : log_(log) {
  const std::scoped_lock lock(log_.mutex_);
  registration_ = log_.listeners_.insert(log_.listeners_.end(), std::move(wake));
}

EventLog::Listener::~Listener() {
  const std::scoped_lock lock(log_.mutex_);
  log_.listeners_.erase(registration_);
}

void EventLog::add(Event event) {
  const std::scoped_lock lock(mutex_);
  event.id = last_id_ = std::max(last_id_ + 1, Event::id_at(event.time));
  const bool routine = event.is_routine();
  events_.push_back(std::move(event));
  for (const std::function<void()>& wake : listeners_) wake();

  const auto rival = [routine](const Event& one) { return one.is_routine() == routine; };
  if (static_cast<std::size_t>(std::ranges::count_if(events_, rival)) <= kMostEvents) return;
  std::map<std::string_view, int> counts;
  for (const Event& one : events_) counts[one.stream] += rival(one) ? 1 : 0;
  events_.erase(std::ranges::max_element(
      events_, {}, [&](const Event& one) { return rival(one) ? counts[one.stream] : 0; }));
}

void EventLog::forget(const std::string& stream) {
  const std::scoped_lock lock(mutex_);
  std::erase_if(events_, [&](const Event& event) { return event.stream == stream; });
}

std::vector<Event> EventLog::all(std::int64_t after) const {
  const std::scoped_lock lock(mutex_);
  return {std::ranges::upper_bound(events_, after, {}, &Event::id), events_.end()};
}

std::int64_t EventLog::last_id() const {
  const std::scoped_lock lock(mutex_);
  return last_id_;
}

std::size_t EventLog::listeners() const {
  const std::scoped_lock lock(mutex_);
  return listeners_.size();
}

}  // namespace mjpegd
