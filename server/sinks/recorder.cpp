// Records a stream in segments.

#include <optional>
#include <system_error>
#include <utility>

#include "server/log/log.h"
#include "server/modules/modules.h"
#include "server/recordings/framing.h"
#include "server/recordings/recording_folder.h"
#include "server/recordings/segment_repair.h"
#include "server/recordings/segments.h"
#include "server/sinks/sink.h"
#include "server/sinks/syncer.h"

namespace mjpegd {
namespace {

class Recorder final : public Sink {
 public:
  explicit Recorder(const SinkRequest& request)
      : path_(request.url),
        limits_(request.limits),
        time_lapse_(request.time_lapse),
        syncer_(request.syncer),
        folder_(path_, limits_.min_free),
        on_closed_(request.on_closed),
        recording_(*request.recording),
        segments_(recording_, limits_.max_bytes, request.on_deleted) {}

  void set_label(std::string label) override { label_ = std::move(label); }

  Result<> write(const Packet& bare, const Settings& /*settings*/,
                 std::optional<std::int64_t> producers_pts, const Plan* plan) override {
    const std::string picture = with_recorded_comment(bare, producers_pts, plan);
    Packet packet = bare;
    packet.bytes = bytes_of(picture);
    leave_if_taken_away();
    Result<> going = open_ && ends_segment(packet) ? finish() : Result<>();
    if (going && !open_) going = prepare_folder();
    if (going) going = make_room(packet);
    if (going && !open_) going = begin_segment(packet);
    if (going) going = open_->writer->write(packet);
    if (!going) return going;
    ++open_->frames;
    open_->unsynced = true;
    open_->bytes = open_->status().size;
    // Each container has written the frame last, but for a few bytes that SegmentFile allows for.
    open_->index->add({open_->bytes - picture.size(), picture.size()});
    return {};
  }

  Result<> tend() override {
    leave_if_taken_away();
    if (open_ && open_->unsynced && syncer_.due(Syncer::Clock::now())) {
      sync(*open_, /*then_close=*/false);
      open_->unsynced = false;
    }
    // A folder that was removed comes back only when there is a frame for it.
    if (!folder_.ever_claimed()) {
      TRY(prepare_folder());
    } else if (open_) {
      TRY(folder_.claim());
    }
    return folder_.check();
  }

  Result<> finish() override {
    if (!open_) return {};
    OpenSegment segment = *std::exchange(open_, std::nullopt);
    Result<> finished = segment.writer->finish();
    recording_.note_closed();
    const bool is_there = names_file(segment.path, segment.id);
    if (is_there) {
      std::error_code ignored;
      // Or a full disk would collect empty files.
      if (segment.frames == 0) std::filesystem::remove(segment.path, ignored);
      if (segment.frames > 0) segments_.note_finished(segment.name, segment.status().disk_bytes);
    }
    unlock_file(segment.file->descriptor());
    sync(segment, /*then_close=*/true);
    if (!is_there || segment.frames == 0) {
      recording_.note_deleted(segment.name);
    } else if (on_closed_) {
      on_closed_(segment.path);
    }
    return finished;
  }

 private:
  struct OpenSegment {
    SegmentName name;
    std::filesystem::path path;
    std::shared_ptr<OutputFile> file;  ///< The syncer shares it.
    std::unique_ptr<PacketWriter> writer;
    std::shared_ptr<GrowingIndex> index;  ///< Playback shares it.
    std::chrono::system_clock::duration began;
    FileId id;
    std::uintmax_t frames = 0;
    std::uintmax_t bytes = 0;
    bool unsynced = false;
    bool name_synced = false;

    [[nodiscard]] FileStatus status() const {
      return file_status(file->descriptor()).value_or(FileStatus());
    }
  };

  /// The system lets a file be written for ever after its name has gone, or has been given to
  /// another file, so the name is looked at for each frame.
  void leave_if_taken_away() {
    if (!open_) return;
    const std::optional<FileStatus> named = file_status(open_->path);
    const bool same = named && named->id == open_->id;
    if (same && named->size >= open_->bytes) return;
    log::warn("{} was {} while it was being written: starting a new segment", open_->path.string(),
              same    ? "cut short"
              : named ? "replaced"
                      : "removed or renamed");
    // A file that was only moved needs its end, but one that was rewritten is not ours any more.
    if (same) open_.reset();
    recording_.note_closed();
    std::ignore = finish();
  }

  /// A segment takes a quarter of the limit at most, so that deleting one leaves most of the
  /// recording.
  [[nodiscard]] bool ends_segment(const Packet& packet) const {
    return packet.format != open_->index->format || packet.codec != open_->index->codec ||
           open_->writer->outrun() ||
           std::chrono::abs(time_of(packet) - open_->began) >= limits_.segment ||
           (limits_.max_bytes > 0 && open_->bytes + packet.bytes.size() > limits_.max_bytes / 4);
  }

  /// The segments of a time-lapse go by their playing time, or each would have only a few frames.
  [[nodiscard]] std::chrono::system_clock::duration time_of(const Packet& packet) const {
    return time_lapse_ ? std::chrono::microseconds(packet.stamp.pts.value_or(0))
                       : packet.stamp.arrival.time_since_epoch();
  }

  Result<> prepare_folder() {
    const bool first = !folder_.ever_claimed();
    TRY(folder_.claim());
    Result<> going = folder_.check_writable();
    if (going && (first || segments_.needs_scan())) going = segments_.scan();
    if (going && first) start_repair();
    return going;
  }

  void start_repair() try {
    if (std::vector<std::filesystem::path> files = segments_.files(); !files.empty())
      repair_.emplace(std::move(files), side_file(path_, "mending"), folder_, files_mutex_);
  } catch (const std::system_error& error) {
    log::warn("there is no thread to check the old segments of {} ({}): the next start will",
              path_.string(), error.what());
  }

  /// For the segment to take the packet, and then to be finished.
  Result<> make_room(const Packet& packet) {
    constexpr std::uintmax_t kHeaderAndLastBlockBytes = 8192;
    constexpr std::uintmax_t kIndexBytesEach = 32;
    const std::uintmax_t more = packet.bytes.size() + kHeaderAndLastBlockBytes +
                                (open_ ? kIndexBytesEach * open_->frames : 0);
    const std::scoped_lock lock(files_mutex_);
    const Result<> made = segments_.make_room(more + (open_ ? open_->bytes : 0));
    return made ? folder_.check_room(more) : made;
  }

  Result<> begin_segment(const Packet& packet) {
    const SegmentName name = segments_.free_name(packet.stamp.arrival, label_);
    const std::filesystem::path path = recording_.path_of(name);
    const std::shared_ptr<OutputFile> file = TRY(OutputFile::create(path));
    auto writer = TRY(open_container(ContainerTarget::in_file(*file, path, /*live=*/true)));
    // This keeps it from being mended or deleted even if the folder's lock file is removed.
    lock_file(file->descriptor());
    const auto index = std::make_shared<GrowingIndex>(packet.format, packet.codec);
    segments_.note_begun(name, index);
    open_ = {name, path, file, std::move(writer), index, time_of(packet)};
    open_->id = open_->status().id;
    return {};
  }

  void sync(OpenSegment& segment, bool then_close) {
    const bool with_name = !std::exchange(segment.name_synced, true);
    syncer_.add([file = segment.file, folder = folder_of(path_), with_name, then_close] {
      const Result<> synced = file->sync();
      if (with_name) sync_folder(folder);
      return synced && then_close ? file->close() : synced;
    });
  }

  const std::filesystem::path path_;
  const RecordingLimits limits_;
  const bool time_lapse_;
  Syncer& syncer_;
  RecordingFolder folder_;
  const std::function<void(const std::filesystem::path&)> on_closed_;
  Recording& recording_;
  Segments segments_;
  std::string label_;
  std::optional<OpenSegment> open_;
  std::mutex files_mutex_;
  std::optional<SegmentRepair> repair_;
};

}  // namespace

const SinkKind kRecorder = {.takes =
                                [](const std::string& path) {
                                  return names_container(path) &&
                                         path.find("://") == std::string::npos;
                                },
                            .check = [](const Recipe&) { return Result<>(); },
                            .open = [](const SinkRequest& request) -> std::unique_ptr<Sink> {
                              return std::make_unique<Recorder>(request);
                            },
                            .urls = "a .mkv, .mov or .avi file",
                            .writes_files = true,
                            .needs_ffmpeg = true};

}  // namespace mjpegd
