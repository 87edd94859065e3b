#include "server/recordings/segments.h"

#include <fmt/chrono.h>

#include <algorithm>
#include <array>
#include <fstream>

#include "server/files/file_lock.h"
#include "server/log/log.h"
#include "server/recordings/recording_folder.h"

namespace mjpegd {
namespace {

namespace fs = std::filesystem;

constexpr std::string_view kStampShape = "-00000000-000000-000";
/// Each is kept in memory, and few file systems can hold more in one folder.
constexpr std::size_t kMostSegments = 10'000'000;

std::string time_stamp(std::chrono::system_clock::time_point time) {
  return fmt::format("-{:%Y%m%d-%H%M%S}-{:03}",
                     fmt::gmtime(std::chrono::system_clock::to_time_t(time)),
                     time.time_since_epoch() / std::chrono::milliseconds(1) % 1000);
}

Error cannot_record(const fs::path& recording, std::string_view why) {
  return errors::io("can't record to {}: {}", recording.string(), why);
}

}  // namespace

Segments::Path Segments::path_of(const Path& recording, Stamp stamp) {
  return folder_of(recording) / fmt::format("{}-{:08}-{:06}-{:03}{}", recording.stem().string(),
                                            stamp / 1'000'000'000, stamp / 1000 % 1'000'000,
                                            stamp % 1000, recording.extension().string());
}

Segments::Segments(Path recording, std::uintmax_t max_bytes)
    : recording_(std::move(recording)),
      stem_(recording_.stem()),
      extension_(recording_.extension()),
      max_bytes_(max_bytes) {}

Result<> Segments::scan() {
  struct Found {
    Segment segment;
    double changed = 0;
    std::size_t place = 0;  ///< In the order, from 1. It is 0 if the file is not listed.
  };
  std::vector<Found> found;
  try {
    for (const fs::directory_entry& entry : fs::directory_iterator(folder_of(recording_))) {
      const std::optional<Stamp> stamp = stamp_of(entry.path().filename().native());
      const std::optional<FileStatus> status = stamp ? link_status(entry.path()) : std::nullopt;
      if (!status || !status->regular) continue;
      if (found.size() == kMostSegments)
        return cannot_record(
            recording_, fmt::format("it has over {} files; move some elsewhere", kMostSegments));
      found.push_back({{*stamp, status->disk_bytes}, status->changed});
    }
  } catch (const fs::filesystem_error& error) {
    return cannot_record(recording_, error.code().message());
  }

  const auto stamp = [](const Found& one) { return one.segment.stamp; };
  std::ranges::sort(found, {}, stamp);
  const std::vector<Stamp> order = read_order();
  for (std::size_t i = 0; i < order.size(); ++i) {
    const auto listed = std::ranges::lower_bound(found, order[i], {}, stamp);
    if (listed != found.end() && stamp(*listed) == order[i]) listed->place = i + 1;
  }
  std::ranges::sort(
      found, {}, [&](const Found& one) { return std::tuple(one.place, one.changed, stamp(one)); });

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
  for (const Segment& segment : finished_) all.push_back(path_of(recording_, segment.stamp));
  return all;
}

Segments::Path Segments::free_name(std::chrono::system_clock::time_point first_frame) const {
  for (auto time = first_frame;; time += std::chrono::milliseconds(1)) {
    Path file = folder_of(recording_) / (stem_ + time_stamp(time) + extension_);
    if (!link_status(file)) return file;
  }
}

void Segments::note_begun(const Path& file) {
  ++begun_since_scan_;
  const std::string name = file.filename();
  if (unsaved_.empty()) {
    std::ofstream order(side_file(recording_, "order"), std::ios::app);
    if (order << name << '\n' << std::flush) return;
  }
  unsaved_.push_back(stamp_of(name).value_or(0));
}

void Segments::note_finished(const Path& file, std::uintmax_t disk_bytes) {
  finished_.push_back({stamp_of(file.filename().native()).value_or(0), disk_bytes});
  finished_bytes_ += disk_bytes;
}

Result<> Segments::make_room(std::uintmax_t bytes) {
  if (max_bytes_ == 0) return {};
  if (bytes > max_bytes_)
    return errors::does_not_fit("a frame does not fit in {} bytes of disk: raise --max-disk",
                                max_bytes_);
  for (; finished_bytes_ > max_bytes_ - bytes; finished_.pop_front()) {
    if (finished_.empty())
      return cannot_record(recording_, "its old files can't be deleted; check their permissions");
    const Segment& oldest = finished_.front();
    const Path file = path_of(recording_, oldest.stamp);
    if (lock_holder(file) != LockHolder::nobody) continue;
    std::error_code error;
    if (fs::remove(file, error))
      log::info("deleted {} ({} bytes) to keep within --max-disk", file.string(),
                oldest.disk_bytes);
    if (!error) finished_bytes_ -= oldest.disk_bytes;
  }
  return {};
}

std::optional<Segments::Stamp> Segments::stamp_of(std::string_view name) const {
  if (name.size() != stem_.size() + kStampShape.size() + extension_.size() ||
      !name.starts_with(stem_) || !name.ends_with(extension_))
    return {};
  Stamp stamp = 0;
  for (std::size_t i = 0; i < kStampShape.size(); ++i) {
    const char c = name[stem_.size() + i];
    if (kStampShape[i] == '-' ? c != '-' : c < '0' || c > '9') return {};
    if (c != '-') stamp = 10 * stamp + (c - '0');
  }
  return stamp;
}

std::vector<Segments::Stamp> Segments::read_order() const {
  std::vector<Stamp> order;
  std::ifstream saved(side_file(recording_, "order"));
  for (std::string name; std::getline(saved, name);) {
    if (const std::optional<Stamp> stamp = stamp_of(name)) order.push_back(*stamp);
  }
  order.insert(order.end(), unsaved_.begin(), unsaved_.end());
  return order;
}

/// A failure is not reported: the segment that follows will fail for the same reason, or else the
/// order is saved at the next scan.
void Segments::save_order() {
  const Path draft = side_file(recording_, "order.new");
  std::error_code error;
  fs::remove(draft, error);
  std::ofstream out(draft);
  for (const Segment& segment : finished_)
    out << path_of(recording_, segment.stamp).filename().native() << '\n';
  out.close();
  if (out && sync_files(std::array{draft})) {
    fs::rename(draft, side_file(recording_, "order"), error);
    if (!error) unsaved_.clear();
  }
  fs::remove(draft, error);
}

}  // namespace mjpegd
