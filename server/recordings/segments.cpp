#include "server/recordings/segments.h"

#include <algorithm>
#include <array>
#include <fstream>

#include "server/files/file_lock.h"
#include "server/log/log.h"
#include "server/recordings/recording_folder.h"

namespace mjpegd {
namespace {

namespace fs = std::filesystem;

Error cannot_record(const fs::path& recording, std::string_view why) {
  return errors::io("can't record to {}: {}", recording.string(), why);
}

}  // namespace

Segments::Segments(Recording& recording, std::uintmax_t max_bytes,
                   std::function<void(const Path&)> on_deleted)
    : recording_(recording), max_bytes_(max_bytes), on_deleted_(std::move(on_deleted)) {}

Result<> Segments::scan() {
  struct Found {
    Segment segment;
    double changed = 0;
    std::size_t place = 0;  ///< In the order, from 1. It is 0 if the file is not listed.
  };
  const Result<std::vector<SegmentName>> names = recording_.read_folder();
  if (!names) return cannot_record(recording_.path(), names.error().message);
  std::vector<Found> found;
  for (const SegmentName& name : *names) {
    const std::optional<FileStatus> status = link_status(recording_.path_of(name));
    if (status && status->regular) found.push_back({{name, status->disk_bytes}, status->changed});
  }

  const auto name_of = [](const Found& one) -> const SegmentName& { return one.segment.name; };
  const std::vector<SegmentName> order = read_order();
  for (std::size_t i = 0; i < order.size(); ++i) {
    const auto listed = std::ranges::lower_bound(found, order[i], {}, name_of);
    if (listed != found.end() && name_of(*listed) == order[i]) listed->place = i + 1;
  }
  std::erase_if(found,
                [&](const Found& one) { return one.place == 0 && !name_of(one).label().empty(); });
  std::ranges::stable_sort(found, {},
                           [](const Found& one) { return std::pair(one.place, one.changed); });

  finished_.clear();
  finished_bytes_ = 0;
  for (const Found& one : found) {
    finished_.push_back(one.segment);
    finished_bytes_ += one.segment.disk_bytes;
  }
  begun_since_scan_ = 0;
  // The names of files that are gone do no harm, and to rewrite the list takes a sync.
  constexpr std::size_t kSpareLines = 1000;
  if (!unsaved_.empty() || order.size() > 2 * found.size() + kSpareLines) save_order();
  return {};
}

bool Segments::needs_scan() const {
  constexpr std::size_t kMostBetweenScans = 100'000;
  return max_bytes_ > 0 || !unsaved_.empty() || begun_since_scan_ > kMostBetweenScans;
}

std::vector<Segments::Path> Segments::files() const {
  std::vector<Path> all;
  all.reserve(finished_.size());
  for (const Segment& segment : finished_) all.push_back(recording_.path_of(segment.name));
  return all;
}

SegmentName Segments::free_name(WallTime first_frame, std::string_view label) const {
  for (auto time = first_frame;; time += std::chrono::milliseconds(1)) {
    SegmentName name(time, label);
    if (!link_status(recording_.path_of(name))) return name;
  }
}

void Segments::note_begun(const SegmentName& name, std::shared_ptr<const GrowingIndex> index) {
  ++begun_since_scan_;
  recording_.note_begun(name, std::move(index));
  if (unsaved_.empty()) {
    std::ofstream order(side_file(recording_.path(), "order"), std::ios::app);
    if (order << recording_.path_of(name).filename().native() << '\n' << std::flush) return;
  }
  unsaved_.push_back(name);
}

void Segments::note_finished(const SegmentName& name, std::uintmax_t disk_bytes) {
  finished_.push_back({name, disk_bytes});
  finished_bytes_ += disk_bytes;
}

Result<> Segments::make_room(std::uintmax_t bytes) {
  if (max_bytes_ == 0) return {};
  if (bytes > max_bytes_)
    return errors::does_not_fit("a frame does not fit in {} bytes of disk: raise --max-disk",
                                max_bytes_);
  for (; finished_bytes_ > max_bytes_ - bytes; finished_.pop_front()) {
    if (finished_.empty())
      return cannot_record(recording_.path(),
                           "its old files can't be deleted; check their permissions");
    const Segment& oldest = finished_.front();
    const Path file = recording_.path_of(oldest.name);
    if (lock_holder(file) != LockHolder::nobody) continue;
    std::error_code error;
    if (fs::remove(file, error)) {
      log::info("deleted {} ({} bytes) to keep within --max-disk", file.string(),
                oldest.disk_bytes);
      if (on_deleted_) on_deleted_(file);
    }
    if (error) continue;
    finished_bytes_ -= oldest.disk_bytes;
    recording_.note_deleted(oldest.name);
  }
  return {};
}

std::vector<SegmentName> Segments::read_order() const {
  std::vector<SegmentName> order;
  std::ifstream saved(side_file(recording_.path(), "order"));
  for (std::string name; std::getline(saved, name);) {
    if (const auto known = recording_.name_of(name)) order.push_back(*known);
  }
  order.insert(order.end(), unsaved_.begin(), unsaved_.end());
  return order;
}

/// A failure is not reported: the segment that follows will fail for the same reason, or else the
/// order is saved at the next scan.
void Segments::save_order() {
  const Path draft = side_file(recording_.path(), "order.new");
  std::error_code error;
  fs::remove(draft, error);
  std::ofstream out(draft);
  for (const Segment& segment : finished_)
    out << recording_.path_of(segment.name).filename().native() << '\n';
  out.close();
  if (out && sync_files(std::array{draft})) {
    fs::rename(draft, side_file(recording_.path(), "order"), error);
    if (!error) unsaved_.clear();
  }
  fs::remove(draft, error);
}

}  // namespace mjpegd
