#pragma once

#include <chrono>
#include <cstdint>
#include <memory>
#include <string>

#include "encoder/packet.h"
#include "proto/options.h"
#include "server/files/stop_flag.h"

namespace mjpegd {

struct RecordingLimits {
  std::chrono::seconds segment{600};
  std::uintmax_t max_bytes = 10'000'000'000;  ///< Of all the segments of one recording.

  bool operator==(const RecordingLimits&) const = default;
};

/// Where an --output's packets go. Its calls may block, since it has a thread to itself.
class Sink {
 public:
  Sink() = default;
  Sink(const Sink&) = delete;
  Sink& operator=(const Sink&) = delete;
  virtual ~Sink() = default;

  /// If it can't take this JPEG of a producer's, the output keys under which it can. Else none.
  [[nodiscard]] virtual Fields keys_needed_for(const Packet& /*passed*/) const { return {}; }

  /// The packet's `pts` rises from one to the next.
  virtual Result<> write(const Packet& packet, const Settings& settings) = 0;

  /// Completes what is open, after a failure, a long pause or the last packet. A later write()
  /// begins afresh.
  virtual Result<> finish() = 0;
};

struct SinkRequest {
  std::string url;
  RecordingLimits limits;
  bool time_lapse = false;  ///< Its packets' times are not those of the wall.
  const StopFlag& stop;     ///< It must outlive the sink.
};

/// A row of the table of sinks.
struct SinkKind {
  bool (*takes)(const std::string& url);
  /// Whether such a stream could be written, as far as that is known before its frames.
  Result<> (*check)(const Recipe& recipe);
  std::unique_ptr<Sink> (*open)(const SinkRequest& request);
  std::string_view urls;  ///< Completes "give ...".
};

/// Fails if no kind of sink takes the URL.
Result<const SinkKind*> find_sink_kind(const std::string& url);

// Each kind has a file of its own.
extern const SinkKind kRtpPush;
extern const SinkKind kRecorder;
extern const SinkKind kStills;

}  // namespace mjpegd
