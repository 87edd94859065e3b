#include "server/media/recorder.h"

#include <fmt/core.h>
#include <algorithm>
#include <array>
#include <ctime>
#include <filesystem>
#include <map>

#include "proto/text.h"
#include "server/media/container_writer.h"

namespace mjpegd {
namespace {

namespace fs = std::filesystem;
using WallClock = std::chrono::system_clock;

constexpr std::string_view kStampShape = "-00000000-000000-000";

std::string time_stamp(WallClock::time_point time) {
  const std::time_t seconds = WallClock::to_time_t(time);
  std::tm parts{};
  std::array<char, 32> text{};
  std::strftime(text.data(), text.size(), "-%Y%m%d-%H%M%S-", gmtime_r(&seconds, &parts));
  return text.data() +
         std::to_string(1000 + time.time_since_epoch() / std::chrono::milliseconds(1) % 1000)
             .substr(1);
}

std::uintmax_t size_or_zero(const fs::path& file) {
  std::error_code missing;
  const std::uintmax_t size = fs::file_size(file, missing);
  return missing ? 0 : size;
}

class Recorder final : public PacketWriter {
 public:
  Recorder(const std::string& path, RecordingLimits limits) : path_(path), limits_(limits) {}

  Result<> write(const Packet& packet) override {
    if (segment_ && ends_segment(packet)) {
      if (Result<> finished = finish(); !finished) return finished;
    }
    if (!segment_) {
      if (Result<> begun = begin_segment(packet); !begun) return begun;
    }
    Result<> written = make_room(packet.bytes.size());
    if (written) written = segment_->write(packet);
    if (written) ++frames_;
    return written;
  }

  Result<> finish() override {
    if (!segment_) return {};
    Result<> finished = std::exchange(segment_, nullptr)->finish();
    std::error_code ignored;
    if (frames_ == 0) fs::remove(file_, ignored);  // Or a full disk would collect empty files.
    return finished;
  }

 private:
  /// A quarter of the limit at most, so that deleting one leaves most of the recording.
  [[nodiscard]] bool ends_segment(const Packet& packet) const {
    return packet.format != format_ || packet.codec != codec_ ||
           std::chrono::abs(packet.stamp.arrival - began_) >= limits_.segment ||
           size_or_zero(file_) + packet.bytes.size() > limits_.max_bytes / 4;
  }

  [[nodiscard]] bool is_segment(const fs::path& file) const {
    std::string stem = file.stem();
    const std::string own = path_.stem();
    if (!stem.starts_with(own) || file.extension() != path_.extension()) return false;
    std::ranges::replace_if(stem, [](char c) { return c >= '0' && c <= '9'; }, '0');
    return stem.substr(own.size()) == kStampShape;
  }

  Result<> begin_segment(const Packet& packet) {
    const fs::path folder = path_.has_parent_path() ? path_.parent_path() : ".";
    older_.clear();
    older_bytes_ = 0;
    try {
      fs::create_directories(folder);
      for (const fs::directory_entry& entry : fs::directory_iterator(folder)) {
        const fs::path& file = entry.path();
        if (is_segment(file) && entry.is_regular_file())
          older_bytes_ += older_[file] = size_or_zero(file);
      }
    } catch (const fs::filesystem_error& error) {
      return Error{Error::Code::io,
                   fmt::format("can't record in {}: {}", folder.string(), error.code().message())};
    }
    began_ = packet.stamp.arrival;
    auto named = began_;
    do {
      file_ = folder / fmt::format("{}{}{}", path_.stem().string(), time_stamp(named),
                                   path_.extension().string());
      named += std::chrono::milliseconds(1);
    } while (older_.contains(file_));
    format_ = packet.format;
    codec_ = packet.codec;
    frames_ = 0;
    segment_ = make_container_writer(file_, /*live=*/true);
    return {};
  }

  Result<> make_room(std::size_t bytes) {
    constexpr std::uintmax_t kHeaderBytes = 8192;
    constexpr std::uintmax_t kIndexBytesEach = 32;
    const std::uintmax_t needed =
        size_or_zero(file_) + bytes + kHeaderBytes + kIndexBytesEach * frames_;
    while (older_bytes_ + needed > limits_.max_bytes) {
      if (needed > limits_.max_bytes) {
        return Error{Error::Code::does_not_fit,
                     fmt::format("a frame does not fit in {} bytes of disk: raise --max-disk",
                                 limits_.max_bytes)};
      }
      if (older_.empty()) {
        return Error{Error::Code::io,
                     fmt::format("can't delete old segments of {}: check their permissions",
                                 path_.string())};
      }
      const auto oldest = older_.extract(older_.begin());
      std::error_code error;
      fs::remove(oldest.key(), error);
      if (!error) older_bytes_ -= oldest.mapped();
    }
    return {};
  }

  fs::path path_;
  RecordingLimits limits_;
  std::map<fs::path, std::uintmax_t> older_;  ///< Sizes of the finished segments.
  std::uintmax_t older_bytes_ = 0;

  std::unique_ptr<PacketWriter> segment_;
  fs::path file_;
  FrameFormat format_;
  Codec codec_ = Codec::jpeg;
  WallClock::time_point began_;
  std::uintmax_t frames_ = 0;
};

}  // namespace

Result<> check_recording_path(const std::string& path) {
  if (names_container(path) && path.find("://") == std::string::npos &&
      path.find('%') == std::string::npos)
    return {};
  return Error{Error::Code::bad_option,
               fmt::format("can't write to {}: give rtp://, rtsp://, or a .mkv, .mov or .avi file, "
                           "to whose name the time is added",
                           redact(path))};
}

std::unique_ptr<PacketWriter> make_recorder(const std::string& path, RecordingLimits limits) {
  return std::make_unique<Recorder>(path, limits);
}

}  // namespace mjpegd
