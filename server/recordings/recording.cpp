#include "server/recordings/recording.h"

#include <algorithm>
#include <utility>

#include "server/files/disk.h"
#include "server/files/packet_writer.h"
#include "server/log/errors.h"

namespace mjpegd {
namespace {

/// Each is kept in memory, and few file systems can hold more in one folder.
constexpr std::size_t kMostSegments = 10'000'000;
constexpr std::size_t kMostRememberedSpans = 131'072;

}  // namespace

void GrowingIndex::add(Place place) {
  const std::scoped_lock lock(mutex_);
  places_.push_back(place);
}

std::size_t GrowingIndex::size() const {
  const std::scoped_lock lock(mutex_);
  return places_.size();
}

GrowingIndex::Place GrowingIndex::at(std::size_t frame) const {
  const std::scoped_lock lock(mutex_);
  return places_[frame];
}

Recording::Recording(Path path)
    : path_(std::move(path)),
      stem_(path_.stem()),
      extension_(path_.extension()),
      holds_stills_(names_stills(path_)) {}

std::optional<SegmentName> Recording::name_of(std::string_view file) const {
  return SegmentName::parse(file, stem_, extension_);
}

Result<std::vector<SegmentName>> Recording::read_folder() const try {
  std::vector<SegmentName> names;
  for (const auto& entry : std::filesystem::directory_iterator(folder_of(path_))) {
    const std::string_view whole = entry.path().native();
    std::optional<SegmentName> name = name_of(whole.substr(whole.rfind('/') + 1));
    if (!name) continue;
    if (names.size() == kMostSegments)
      return errors::io("it has over {} files; move some elsewhere", kMostSegments);
    names.push_back(std::move(*name));
  }
  std::ranges::sort(names);
  return names;
} catch (const std::filesystem::filesystem_error& error) {
  return errors::io(error.code().message());
}

void Recording::insert(const SegmentName& name) {
  const auto place = std::ranges::lower_bound(names_, name);
  if (place == names_.end() || *place != name) names_.insert(place, name);
}

void Recording::note_begun(const SegmentName& name, std::shared_ptr<const GrowingIndex> index) {
  const std::scoped_lock lock(mutex_);
  if (in_use_ && names_.size() < kMostSegments) insert(name);
  if (begun_meanwhile_) begun_meanwhile_->push_back(name);
  open_name_ = name;
  open_index_ = std::move(index);
}

void Recording::note_closed() {
  const std::scoped_lock lock(mutex_);
  open_index_.reset();
}

void Recording::note_deleted(const SegmentName& name) {
  const std::scoped_lock lock(mutex_);
  const auto place = std::ranges::lower_bound(names_, name);
  if (place != names_.end() && *place == name) names_.erase(place);
}

Result<> Recording::refresh() {
  constexpr std::chrono::seconds kLeastPause{1};
  constexpr int kPausePerReading = 100;
  constexpr double kCoarsestFileTime = 2;
  const std::scoped_lock refreshing(refresh_mutex_);
  const Clock::time_point began = Clock::now();
  if (refresh_at_ && began < *refresh_at_) return {};
  const std::optional<FileStatus> folder = file_status(folder_of(path_));
  if (refresh_at_ && folder && folder->changed == folder_changed_) return {};
  {
    const std::scoped_lock lock(mutex_);
    begun_meanwhile_.emplace();
  }
  const std::chrono::duration<double> now = std::chrono::system_clock::now().time_since_epoch();
  const Result<std::vector<SegmentName>> found =
      folder ? read_folder() : std::vector<SegmentName>();
  std::deque<SegmentName> names;
  if (found) names.assign(found->begin(), found->end());

  const std::scoped_lock lock(mutex_);
  const std::vector<SegmentName> begun = *std::exchange(begun_meanwhile_, std::nullopt);
  if (!found)
    return errors::unavailable("the folder of the recordings can't be read: {}",
                               found.error().message);
  names_.swap(names);
  for (const SegmentName& name : begun) insert(name);
  in_use_ = true;
  // A folder that has only just changed can change again and keep its time.
  const bool settled = folder && now.count() - folder->changed > kCoarsestFileTime;
  folder_changed_ = settled ? folder->changed : -1;
  refresh_at_ =
      began + std::max<Clock::duration>(kLeastPause, kPausePerReading * (Clock::now() - began));
  return {};
}

std::optional<SegmentName> Recording::last_begun_by(WallTime time) const {
  const std::scoped_lock lock(mutex_);
  const auto later = std::ranges::upper_bound(names_, time, {}, &SegmentName::time);
  return later == names_.begin() ? std::nullopt : std::optional(*std::prev(later));
}

std::optional<SegmentName> Recording::after(const SegmentName& name) const {
  const std::scoped_lock lock(mutex_);
  const auto later = std::ranges::upper_bound(names_, name);
  return later == names_.end() ? std::nullopt : std::optional(*later);
}

std::optional<SegmentName> Recording::before(const SegmentName& name) const {
  const std::scoped_lock lock(mutex_);
  const auto same = std::ranges::lower_bound(names_, name);
  return same == names_.begin() ? std::nullopt : std::optional(*std::prev(same));
}

std::shared_ptr<const GrowingIndex> Recording::growing(const SegmentName& name) const {
  const std::scoped_lock lock(mutex_);
  return name == open_name_ ? open_index_ : nullptr;
}

std::optional<Span> Recording::recall(const SegmentName& name, std::uint64_t bytes) const {
  const std::scoped_lock lock(spans_mutex_);
  const auto found = spans_.find(name);
  if (found == spans_.end() || found->second.bytes != bytes) return {};
  return found->second;
}

void Recording::remember(const SegmentName& name, const Span& span) {
  const std::scoped_lock lock(spans_mutex_);
  if (spans_.size() == kMostRememberedSpans) spans_.erase(spans_.begin());
  spans_[name] = span;
}

}  // namespace mjpegd
