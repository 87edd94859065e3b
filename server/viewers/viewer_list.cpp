#include "server/viewers/viewer_list.h"

#include <fmt/core.h>

namespace mjpegd {

ViewerList::Listing::Listing(ViewerList& list, Entry entry)
    : list_(list), entry_(std::move(entry)) {
  const std::scoped_lock lock(list_.mutex_);
  entry_.id = fmt::format("{:x}", list_.next_id_++);
  registration_ = list_.listings_.insert(list_.listings_.end(), this);
}

ViewerList::Listing::~Listing() {
  const std::scoped_lock lock(list_.mutex_);
  list_.listings_.erase(registration_);
}

void ViewerList::Listing::count_frame(RateMeter::Clock::time_point now) {
  const std::scoped_lock lock(mutex_);
  frames_.add(1, now);
}

double ViewerList::Listing::frames_per_second() const {
  const std::scoped_lock lock(mutex_);
  return frames_.per_second(RateMeter::Clock::now());
}

std::vector<ViewerList::Entry> ViewerList::viewers_of(const std::string& stream) const {
  const std::scoped_lock lock(mutex_);
  std::vector<Entry> entries;
  for (const Listing* listing : listings_) {
    if (listing->entry().stream == stream)
      entries.emplace_back(listing->entry()).frames_per_second = listing->frames_per_second();
  }
  return entries;
}

}  // namespace mjpegd
