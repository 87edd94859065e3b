// Writes each frame to a JPEG file of its own.

#include <algorithm>
#include <utility>
#include <vector>

#include "server/files/file.h"
#include "server/files/packet_writer.h"
#include "server/log/errors.h"
#include "server/recordings/framing.h"
#include "server/recordings/recording_folder.h"
#include "server/recordings/segments.h"
#include "server/sinks/sink.h"
#include "server/sinks/syncer.h"

namespace mjpegd {
namespace {

/// A picture gets its name only once the disk has all of it, so that neither a program that watches
/// the folder nor a power cut finds half of one. The pictures that come during one sync share the
/// next, so a slow sync costs no frames.
class Stills final : public Sink {
 public:
  explicit Stills(const SinkRequest& request)
      : path_(request.url),
        max_bytes_(request.limits.max_bytes),
        syncer_(request.syncer),
        folder_(path_, request.limits.min_free),
        recording_(*request.recording),
        files_(recording_, max_bytes_) {}

  void set_label(std::string label) override { label_ = std::move(label); }

  Result<> write(const Packet& packet, const Settings& settings,
                 std::optional<std::int64_t> producers_pts, const Plan* plan) override {
    const std::string picture = with_recorded_comment(packet, producers_pts, plan);
    Result<> going = check({.settings = settings});
    if (going && drafts_.empty()) going = prepare_folder();
    if (going) going = files_.make_room(draft_bytes_ + picture.size());
    if (going) going = folder_.check_room(picture.size());
    return going ? write_draft(picture, packet.stamp.arrival) : going;
  }

  /// The drafts of a batch can't be deleted to make room, so they must stay a small part of the
  /// limit.
  [[nodiscard]] std::size_t largest_batch() const override {
    return max_bytes_ > 0 && draft_bytes_ > max_bytes_ / 4 ? drafts_.size() : kMostDrafts;
  }

  Result<> flush() override {
    const std::vector<Draft> drafts = std::exchange(drafts_, {});
    draft_bytes_ = 0;
    std::vector<Segments::Path> paths;
    paths.reserve(drafts.size());
    for (std::size_t i = 0; i < drafts.size(); ++i) paths.push_back(draft_path(i));
    Result<> going = sync_files(paths);
    for (std::size_t i = 0; i < drafts.size(); ++i) {
      if (going) going = name_draft(paths[i], drafts[i]);
      if (!going) remove_draft(i);
    }
    return going;
  }

  Result<> tend() override {
    if (syncer_.due(Clock::now())) sync_names();
    // A folder that was removed comes back only when there is a frame for it.
    const Result<> prepared = folder_.ever_claimed() ? Result<>() : prepare_folder();
    return prepared ? folder_.check() : prepared;
  }

  Result<> finish() override {
    sync_names();
    return {};
  }

  static Result<> check(const Recipe& recipe) {
    if (recipe.settings.codec == Codec::jpeg) return {};
    return errors::bad_option("a .jpg file holds JPEG: add #codec=jpeg to its path");
  }

 private:
  using Clock = std::chrono::steady_clock;

  struct Draft {
    std::chrono::system_clock::time_point arrival;
    std::string label;
    std::uintmax_t disk_bytes = 0;
  };

  static constexpr std::size_t kMostDrafts = 256;
  /// Others may add or remove files, but to list the folder for each frame would take too long.
  static constexpr std::chrono::minutes kRescanEvery{10};

  Result<> prepare_folder() {
    const bool newly_claimed = TRY(folder_.claim());
    if (newly_claimed) {
      for (std::size_t i = 0; i < kMostDrafts; ++i) remove_draft(i);  // A kill may have left them.
      rescan_at_ = {};
    }
    if (Clock::now() < rescan_at_ || !files_.needs_scan()) return {};
    Result<> scanned = files_.scan();
    if (scanned) rescan_at_ = Clock::now() + kRescanEvery;
    return scanned;
  }

  [[nodiscard]] Segments::Path draft_path(std::size_t index) const {
    return side_file(path_, fmt::format("draft{}", index));
  }

  void remove_draft(std::size_t index) const {
    std::error_code ignored;
    std::filesystem::remove(draft_path(index), ignored);
  }

  Result<> write_draft(std::string_view picture, WallTime arrival) {
    const Segments::Path path = draft_path(drafts_.size());
    const Result<std::unique_ptr<OutputFile>> file = OutputFile::create(path);
    Result<> going = file ? (*file)->write(bytes_of(picture)) : file.error();
    if (going) going = (*file)->close();
    // Some file systems count a new file's blocks only later.
    const std::uintmax_t disk_bytes = std::max<std::uintmax_t>(
        file_status(path).value_or(FileStatus()).disk_bytes, picture.size());
    if (going) going = files_.make_room(draft_bytes_ + disk_bytes);
    if (!going) {
      remove_draft(drafts_.size());
      return going;
    }
    drafts_.push_back({arrival, label_, disk_bytes});
    draft_bytes_ += disk_bytes;
    return {};
  }

  Result<> name_draft(const Segments::Path& path, const Draft& draft) {
    const SegmentName name = files_.free_name(draft.arrival, draft.label);
    const Segments::Path named = recording_.path_of(name);
    if (!rename_to_new(path, named)) return file_error("create", named.string());
    files_.note_begun(name);
    files_.note_finished(name, draft.disk_bytes);
    has_new_names_ = true;
    return {};
  }

  void sync_names() {
    if (!std::exchange(has_new_names_, false)) return;
    syncer_.add([folder = folder_of(path_)] {
      sync_folder(folder);
      return Result<>();
    });
  }

  const Segments::Path path_;
  const std::uintmax_t max_bytes_;
  Syncer& syncer_;
  RecordingFolder folder_;
  Recording& recording_;
  Segments files_;
  std::string label_;
  std::vector<Draft> drafts_;
  std::uintmax_t draft_bytes_ = 0;
  bool has_new_names_ = false;
  Clock::time_point rescan_at_;
};

}  // namespace

const SinkKind kStills = {.takes =
                              [](const std::string& path) {
                                return names_one_picture(path) &&
                                       path.find("://") == std::string::npos;
                              },
                          .check = Stills::check,
                          .open = [](const SinkRequest& request) -> std::unique_ptr<Sink> {
                            return std::make_unique<Stills>(request);
                          },
                          .urls = "a .jpg file for stills",
                          .writes_files = true};

}  // namespace mjpegd
