#include "server/sinks/segments.h"

#include <fmt/chrono.h>

#include <algorithm>
#include <fstream>
#include <map>
#include <tuple>

namespace mjpegd {
namespace {

namespace fs = std::filesystem;

constexpr std::string_view kStampShape = "-00000000-000000-000";

std::string time_stamp(std::chrono::system_clock::time_point time) {
  return fmt::format("-{:%Y%m%d-%H%M%S}-{:03}",
                     fmt::gmtime(std::chrono::system_clock::to_time_t(time)),
                     time.time_since_epoch() / std::chrono::milliseconds(1) % 1000);
}

Error folder_error(const fs::path& folder, const std::error_code& error) {
  return {Error::Code::io, fmt::format("can't record in {}: {}", folder.string(), error.message())};
}

}  // namespace

Error frame_exceeds_disk(std::uintmax_t max_bytes) {
  return {Error::Code::does_not_fit,
          fmt::format("a frame does not fit in {} bytes of disk: raise --max-disk", max_bytes)};
}

Segments::Segments(Path recording)
    : recording_(std::move(recording)),
      folder_(recording_.has_parent_path() ? recording_.parent_path() : ".") {}

Result<> Segments::scan() {
  if (order_.empty()) {
    std::ifstream saved(side_file("order"));
    for (std::string name; std::getline(saved, name);) order_.push_back(name);
  }
  std::map<std::string, std::size_t> places;
  for (std::size_t i = 0; i < order_.size(); ++i) places[order_[i]] = i + 1;

  // The place comes first, and is 0 for those that are not listed. Then come time, name and size.
  std::vector<std::tuple<std::size_t, fs::file_time_type, std::string, std::uintmax_t>> found;
  try {
    for (const fs::directory_entry& entry : fs::directory_iterator(folder_)) {
      if (!is_segment(entry.path())) continue;
      std::error_code gone;
      const fs::file_time_type written = entry.last_write_time(gone);
      const std::uintmax_t bytes = entry.file_size(gone);
      const std::string name = entry.path().filename();
      if (!gone) found.emplace_back(places[name], written, name, bytes);
    }
  } catch (const fs::filesystem_error& error) {
    return folder_error(folder_, error.code());
  }
  std::ranges::sort(found);

  order_.clear();
  finished_.clear();
  finished_bytes_ = 0;
  for (const auto& [place, written, name, bytes] : found) {
    order_.push_back(name);
    finished_.push_back({name, bytes});
    finished_bytes_ += bytes;
  }
  return {};
}

std::vector<Segments::Path> Segments::files() const {
  std::vector<Path> all;
  all.reserve(finished_.size());
  for (const Segment& segment : finished_) all.push_back(folder_ / segment.name);
  return all;
}

Result<> Segments::prepare_folder() {
  std::error_code error;
  fs::create_directories(folder_, error);
  Result<> scanned = error ? folder_error(folder_, error) : scan();
  if (scanned) save_order();
  return scanned;
}

Result<Segments::Path> Segments::begin_segment(std::chrono::system_clock::time_point first_frame) {
  if (const Result<> prepared = prepare_folder(); !prepared) return prepared.error();
  return folder_ / add_name(first_frame);
}

Result<> Segments::add_finished(const Path& draft, std::chrono::system_clock::time_point time,
                                std::uintmax_t bytes) {
  std::string name = add_name(time);
  std::error_code error;
  fs::rename(draft, folder_ / name, error);
  if (error) return folder_error(folder_, error);
  finished_.push_back({std::move(name), bytes});
  finished_bytes_ += bytes;
  return {};
}

std::string Segments::add_name(std::chrono::system_clock::time_point time) {
  for (std::error_code unreadable;; time += std::chrono::milliseconds(1)) {
    std::string name =
        recording_.stem().string() + time_stamp(time) + recording_.extension().string();
    if (fs::exists(folder_ / name, unreadable)) continue;
    order_.push_back(name);
    std::ofstream(side_file("order"), std::ios::app) << name << '\n';
    return name;
  }
}

Result<> Segments::shrink_to(std::uintmax_t bytes, std::size_t count) {
  for (; finished_bytes_ > bytes || finished_.size() > count; finished_.pop_front()) {
    if (finished_.empty()) {
      return Error{Error::Code::io,
                   fmt::format("can't delete old segments of {}: check their permissions",
                               recording_.string())};
    }
    std::error_code error;
    fs::remove(folder_ / finished_.front().name, error);
    if (!error) finished_bytes_ -= finished_.front().bytes;
  }
  return {};
}

Segments::Path Segments::side_file(std::string_view suffix) const {
  return folder_ / fmt::format(".{}.{}", recording_.filename().string(), suffix);
}

bool Segments::is_segment(const Path& file) const {
  std::string stem = file.stem();
  const std::string own = recording_.stem();
  if (!stem.starts_with(own) || file.extension() != recording_.extension()) return false;
  std::ranges::replace_if(stem, [](char c) { return c >= '0' && c <= '9'; }, '0');
  return stem.substr(own.size()) == kStampShape;
}

/// A failure is not reported: the segment that follows will fail for the same reason, or else the
/// order is saved with the next.
void Segments::save_order() const {
  const Path draft = side_file("order.new");
  std::ofstream out(draft);
  for (const std::string& name : order_) out << name << '\n';
  out.close();
  std::error_code ignored;
  if (out) fs::rename(draft, side_file("order"), ignored);
  fs::remove(draft, ignored);
}

}  // namespace mjpegd
