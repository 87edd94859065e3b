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

void ViewerList::Listing::count_frame() {
  const std::scoped_lock lock(mutex_);
  frames_.add(1, RateMeter::Clock::now());
}

ViewerList::Entry ViewerList::Listing::read() const {
  Entry entry = entry_;
  const std::scoped_lock lock(mutex_);
  entry.frames_per_second = frames_.per_second(RateMeter::Clock::now());
  return entry;
}

std::vector<ViewerList::Entry> ViewerList::viewers_of(const std::string& stream) const {
  const std::scoped_lock lock(mutex_);
  std::vector<Entry> entries;
  for (const Listing* listing : listings_) {
    if (listing->entry_.stream == stream) entries.push_back(listing->read());
  }
  return entries;
}

}  // namespace mjpegd
