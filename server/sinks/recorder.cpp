// Records a stream in segments, and deletes the oldest to keep within the limit on disk space.

#include <fmt/core.h>

#include <optional>
#include <system_error>
#include <utility>

#include "server/log/log.h"
#include "server/media/container_writer.h"
#include "server/sinks/segment_repair.h"
#include "server/sinks/segments.h"
#include "server/sinks/sink.h"

namespace mjpegd {
namespace {

class Recorder final : public Sink {
 public:
  explicit Recorder(const SinkRequest& request)
      : limits_(request.limits), time_lapse_(request.time_lapse), segments_(request.url) {
    if (!segments_.scan() || segments_.files().empty()) return;
    try {
      repair_.emplace(segments_.files(), segments_.side_file("mending"), files_mutex_);
    } catch (const std::system_error& error) {
      log::warn(fmt::format(
          "there is no thread to check the old segments of {} ({}): the next start will",
          request.url, error.what()));
    }
  }

  Result<> write(const Packet& packet, const Settings& /*settings*/) override {
    std::uintmax_t bytes_so_far = 0;
    if (open_) {
      // The system lets a deleted file be written for ever, so its name is looked at for each
      // frame.
      std::error_code gone;
      bytes_so_far = std::filesystem::file_size(open_->file, gone);
      if (gone) {
        log::warn(fmt::format("{} was removed while it was being written: starting a new segment",
                              open_->file.string()));
        std::ignore = finish();  // It may only have been moved, and then it needs its end.
      } else if (ends_segment(packet, bytes_so_far)) {
        if (Result<> finished = finish(); !finished) return finished;
      }
    }
    if (!open_) {
      if (Result<> begun = begin_segment(packet); !begun) return begun;
      bytes_so_far = 0;
    }
    Result<> written = make_room(bytes_so_far + packet.bytes.size());
    if (written) written = open_->writer->write(packet);
    if (written) ++open_->frames;
    return written;
  }

  Result<> finish() override {
    if (!open_) return {};
    const OpenSegment segment = *std::exchange(open_, std::nullopt);
    Result<> finished = segment.writer->finish();
    std::error_code ignored;
    // Or a full disk would collect empty files.
    if (segment.frames == 0) std::filesystem::remove(segment.file, ignored);
    return finished;
  }

 private:
  struct OpenSegment {
    std::filesystem::path file;
    std::unique_ptr<PacketWriter> writer;
    FrameFormat format;
    Codec codec = Codec::jpeg;
    std::chrono::system_clock::duration began;
    std::uintmax_t frames = 0;
  };

  /// A segment takes a quarter of the limit at most, so that deleting one leaves most of the
  /// recording.
  [[nodiscard]] bool ends_segment(const Packet& packet, std::uintmax_t bytes_so_far) const {
    return packet.format != open_->format || packet.codec != open_->codec ||
           std::chrono::abs(time_of(packet) - open_->began) >= limits_.segment ||
           bytes_so_far + packet.bytes.size() > limits_.max_bytes / 4;
  }

  /// The segments of a time-lapse go by their playing time, or each would have only a few frames.
  [[nodiscard]] std::chrono::system_clock::duration time_of(const Packet& packet) const {
    return time_lapse_ ? std::chrono::microseconds(packet.stamp.pts.value_or(0))
                       : packet.stamp.arrival.time_since_epoch();
  }

  Result<> begin_segment(const Packet& packet) {
    const Result<std::filesystem::path> file = segments_.begin_segment(packet.stamp.arrival);
    if (!file) return file.error();
    open_ = {*file, make_container_writer(ContainerTarget::file(*file, /*live=*/true)),
             packet.format, packet.codec, time_of(packet)};
    return {};
  }

  /// For the open segment to grow to `bytes`, and then to be finished.
  Result<> make_room(std::uintmax_t bytes) {
    constexpr std::uintmax_t kHeaderBytes = 8192;
    constexpr std::uintmax_t kIndexBytesEach = 32;
    const std::uintmax_t needed = bytes + kHeaderBytes + kIndexBytesEach * open_->frames;
    if (needed > limits_.max_bytes) return frame_exceeds_disk(limits_.max_bytes);
    const std::scoped_lock lock(files_mutex_);
    return segments_.shrink_to(limits_.max_bytes - needed);
  }

  const RecordingLimits limits_;
  const bool time_lapse_;
  Segments segments_;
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
                            .urls = "a .mkv, .mov or .avi file"};

}  // namespace mjpegd
