#pragma once

#include <chrono>
#include <cstdint>
#include <filesystem>
#include <functional>
#include <memory>
#include <optional>
#include <string>

#include "encoder/base/locator.h"
#include "encoder/packet.h"
#include "engine/keys/recipe_patch.h"
#include "server/files/stop_flag.h"

namespace mjpegd {

class Recording;
class Syncer;
struct Plan;

struct RecordingLimits {
  std::chrono::seconds segment{600};
  /// The disk space that all the files of one output may take. With 0, nothing is ever deleted.
  std::uintmax_t max_bytes = 0;
  /// What must stay free on the disk. If it is not set, that depends on the disk's size.
  std::optional<std::uintmax_t> min_free;

  bool operator==(const RecordingLimits&) const = default;
};

/// Where an --output's packets go. Its calls may block, since it has a thread to itself.
class Sink : NoCopy {
 public:
  static constexpr std::chrono::milliseconds kTendEvery{500};

  virtual ~Sink() = default;

  /// If it can't take this JPEG of a producer's, the output keys under which it can. Else none.
  [[nodiscard]] virtual RecipePatch keys_needed_for(const Packet& /*passed*/) const { return {}; }

  /// It goes into the names of the files that are begun from now on. It may be empty.
  // NOLINTNEXTLINE(performance-unnecessary-value-param): a sink that has files keeps it.
  virtual void set_label(std::string /*label*/) {}

  /// The packet's `pts` rises from one to the next. `producers_pts` is the one that it came with.
  /// `plan` is what made it, or null if that is not known.
  virtual Result<> write(const Packet& packet, const Settings& settings,
                         std::optional<std::int64_t> producers_pts, const Plan* plan) = 0;

  /// How many packets it may be given before a flush(), if so many are waiting.
  [[nodiscard]] virtual std::size_t largest_batch() const { return 1; }
  /// The packets that write() has taken count as written only once this has succeeded.
  virtual Result<> flush() { return {}; }

  /// It is called at the start, every `kTendEvery` while packets come, and less often while none
  /// do. It fails if it sees why packets can't be written, now or in the next file.
  virtual Result<> tend() { return {}; }

  /// Completes what is open, after a failure, a long pause or the last packet. A later write()
  /// begins afresh.
  virtual Result<> finish() = 0;
};

struct SinkRequest {
  std::string url;
  RecordingLimits limits;
  bool time_lapse = false;  ///< Its packets' times are not those of the wall.
  const StopFlag& stop;     ///< It must outlive the sink.
  Syncer& syncer;           ///< So must this.
  /// These may be null. They hear of each video segment, on the output's thread.
  std::function<void(const std::filesystem::path&)> on_closed;
  std::function<void(const std::filesystem::path&)> on_deleted;
  Recording* recording = nullptr;  ///< Set if it writes files. It must outlive the sink.
};

/// A row of the table of sinks.
struct SinkKind {
  bool (*takes)(const std::string& url);
  /// Whether such a stream could be written, as far as that is known before its frames.
  Result<> (*check)(const Recipe& recipe);
  std::unique_ptr<Sink> (*open)(const SinkRequest& request);
  std::string_view urls;      ///< Completes "give ...".
  bool writes_files = false;  ///< Its URL is a path.
  bool needs_ffmpeg = false;
};

/// Fails if no kind of sink takes the URL.
Result<const SinkKind*> find_sink_kind(const std::string& url);

/// Fails if that kind of sink needs a module that can't be loaded.
Result<> check_sink_module(const Locator& url);

// Each kind has a file of its own.
extern const SinkKind kRtpPush;
extern const SinkKind kRecorder;
extern const SinkKind kStills;

}  // namespace mjpegd
