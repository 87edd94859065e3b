#include "server/log/events.h"

#include <algorithm>
#include <map>

namespace mjpegd {

void EventLog::add(Event event) {
  const std::scoped_lock lock(mutex_);
  events_.push_back(std::move(event));
  if (events_.size() <= kMostEvents) return;
  std::map<std::string_view, int> counts;
  for (const Event& one : events_) ++counts[one.stream];
  events_.erase(
      std::ranges::max_element(events_, {}, [&](const Event& one) { return counts[one.stream]; }));
}

void EventLog::forget(const std::string& stream) {
  const std::scoped_lock lock(mutex_);
  std::erase_if(events_, [&](const Event& event) { return event.stream == stream; });
}

std::vector<Event> EventLog::all() const {
  const std::scoped_lock lock(mutex_);
  return {events_.begin(), events_.end()};
}

}  // namespace mjpegd
