#include "server/http/metrics.h"

#include <prometheus/metric_family.h>
#include <prometheus/text_serializer.h>
#include <sys/resource.h>
#include <unistd.h>

#include <cmath>
#include <fstream>
#include <sstream>

namespace mjpegd {
namespace {

using prometheus::ClientMetric;
using prometheus::MetricFamily;
using Labels = std::vector<ClientMetric::Label>;

/// Those whose names end in _total are counters.
class Families {
 public:
  void add(const std::string& name, const std::string& help, double value, Labels labels = {}) {
    const bool counter = name.ends_with("_total");
    ClientMetric& metric = add_metric(
        name, help, counter ? prometheus::MetricType::Counter : prometheus::MetricType::Gauge,
        std::move(labels));
    (counter ? metric.counter.value : metric.gauge.value) = value;
  }

  void add_delays(const Tally::Counts& counts, Labels labels) {
    ClientMetric::Histogram& histogram =
        add_metric("mjpegd_frame_delay_seconds", "From a frame's last byte to its JPEG",
                   prometheus::MetricType::Histogram, std::move(labels))
            .histogram;
    histogram.sample_sum = counts.delay_sum;
    for (std::size_t i = 0; i < counts.delays.size(); ++i) {
      histogram.sample_count += counts.delays[i];
      histogram.bucket.push_back({histogram.sample_count, i < Tally::kDelayBounds.size()
                                                              ? Tally::kDelayBounds[i]
                                                              : HUGE_VAL});
    }
  }

  [[nodiscard]] std::string text() const {
    std::ostringstream out;
    prometheus::TextSerializer().Serialize(out, families_);
    return out.str();
  }

 private:
  ClientMetric& add_metric(const std::string& name, const std::string& help,
                           prometheus::MetricType type, Labels labels) {
    auto family = std::ranges::find(families_, name, &MetricFamily::name);
    if (family == families_.end()) family = families_.insert(family, {name, help, type, {}});
    ClientMetric& metric = family->metric.emplace_back();
    metric.label = std::move(labels);
    return metric;
  }

  std::vector<MetricFamily> families_;
};

void add_stream(Families& all, const StreamStatus& stream) {
  const Labels labels = {{"stream", stream.name}};
  const Tally::Counts& counts = stream.counts;
  all.add("mjpegd_stream_live", "Whether frames are coming", stream.live ? 1 : 0, labels);
  all.add("mjpegd_viewers", "Viewers", stream.viewers(), labels);
  all.add("mjpegd_renditions", "Encodings of the stream", stream.renditions.size(), labels);
  all.add("mjpegd_frames_in_total", "Raw frames received", stream.frames_in, labels);
  all.add("mjpegd_frames_encoded_total", "JPEGs made", counts.frames_encoded, labels);
  all.add("mjpegd_frames_repeated_total", "JPEGs used again for an unchanged frame",
          counts.frames_repeated, labels);
  all.add("mjpegd_frames_dropped_total", "Frames that were wanted and not encoded",
          counts.frames_dropped, labels);
  all.add("mjpegd_encoded_bytes_total", "Bytes of the JPEGs made", counts.bytes_encoded, labels);
  all.add_delays(counts, labels);
}

void add_process(Families& all) {
  rusage usage{};
  getrusage(RUSAGE_SELF, &usage);
  const auto seconds = [](timeval time) { return time.tv_sec + time.tv_usec / 1e6; };
  all.add("process_cpu_seconds_total", "CPU time",
          seconds(usage.ru_utime) + seconds(usage.ru_stime));
  double mapped = 0;
  double resident = 0;
  if (std::ifstream("/proc/self/statm") >> mapped >> resident) {
    all.add("process_resident_memory_bytes", "Resident memory", resident * getpagesize());
  }
}

}  // namespace

std::string metrics_text(const Readings& readings) {
  Families all;
  all.add("mjpegd_info", "The version, and what is encoding", 1,
          {{"version", MJPEGD_VERSION}, {"backend", readings.backend}});
  all.add("mjpegd_connections", "Open connections", readings.connections.open);
  all.add("mjpegd_connections_refused_total", "Connections over the limit",
          readings.connections.refused);
  all.add("mjpegd_peers", "Other nodes that answer", readings.peers);
  all.add("mjpegd_relays", "Renditions that come from other nodes", readings.relays);
  if (readings.memory != nullptr) {
    all.add("mjpegd_frame_memory_bytes", "Memory of raw frames", readings.memory->used());
    all.add("mjpegd_frame_memory_limit_bytes", "Its limit", readings.memory->limit());
  }
  for (const StreamStatus& stream : readings.streams) add_stream(all, stream);
  for (const OutputStatus& output : readings.outputs) {
    const Labels labels = {{"stream", output.stream}, {"url", output.url}};
    all.add("mjpegd_output_up", "Whether the last frame was written", output.error.empty() ? 1 : 0,
            labels);
    all.add("mjpegd_output_frames_written_total", "Frames recorded or pushed",
            output.frames_written, labels);
    all.add("mjpegd_output_frames_dropped_total", "Frames that an output lost",
            output.frames_dropped, labels);
  }
  add_process(all);
  return all.text();
}

}  // namespace mjpegd
