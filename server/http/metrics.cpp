#include <prometheus/metric_family.h>
#include <prometheus/text_serializer.h>
#include <sys/resource.h>
#include <unistd.h>

#include <fstream>
#include <map>
#include <sstream>

#include "server/http/handlers.h"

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

  void add_delays(const StreamCounters::Counts& counts, Labels labels) {
    ClientMetric::Histogram& histogram =
        add_metric("mjpegd_frame_delay_seconds", "From a frame's last byte to its JPEG",
                   prometheus::MetricType::Histogram, std::move(labels))
            .histogram;
    histogram.sample_sum = counts.delay_sum;
    for (std::size_t i = 0; i < counts.delays.size(); ++i) {
      histogram.sample_count += counts.delays[i];
      histogram.bucket.push_back({histogram.sample_count, i < StreamCounters::kDelayBounds.size()
                                                              ? StreamCounters::kDelayBounds[i]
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
  const StreamCounters::Counts& counts = stream.counts;
  all.add("mjpegd_stream_live", "Whether frames are coming", stream.live ? 1 : 0, labels);
  if (stream.moving)
    all.add("mjpegd_stream_moving", "Whether the scene moves, where that is measured",
            *stream.moving ? 1 : 0, labels);
  all.add("mjpegd_viewers", "Viewers", stream.viewers(), labels);
  all.add("mjpegd_renditions", "Encodings of the stream", stream.renditions.size(), labels);
  all.add("mjpegd_frames_in_total", "Frames received", stream.frames_in, labels);
  all.add("mjpegd_frames_encoded_total", "JPEGs made", counts.frames_encoded, labels);
  all.add("mjpegd_frames_repeated_total", "JPEGs used again for an unchanged frame",
          counts.frames_repeated, labels);
  all.add("mjpegd_frames_passed_total", "JPEGs that went out as they came", counts.frames_passed,
          labels);
  all.add("mjpegd_frames_dropped_total", "Frames that came damaged, or were wanted and not encoded",
          counts.frames_dropped, labels);
  all.add("mjpegd_encoded_bytes_total", "Bytes of the JPEGs made", counts.bytes_encoded, labels);
  all.add("mjpegd_sent_bytes_total", "Bytes of frames and patches sent to viewers and nodes",
          counts.bytes_sent, labels);
  all.add_delays(counts, labels);
}

void add_outputs(Families& all, const std::vector<OutputStatus>& outputs) {
  std::map<std::pair<std::string, std::string>, int> seen;
  for (const OutputStatus& output : outputs) {
    Labels labels = {{"stream", output.stream}, {"url", output.url}};
    // URLs that differ only in their hidden parts look alike, and a series must not come twice.
    if (const int index = ++seen[{output.stream, output.url}]; index > 1)
      labels.push_back({"index", std::to_string(index)});
    all.add("mjpegd_output_up",
            "Whether it has written or waits for an occasion, and is not failing",
            output.up() ? 1 : 0, labels);
    all.add("mjpegd_output_frames_written_total", "Frames recorded or pushed",
            output.frames_written, labels);
    all.add("mjpegd_output_frames_dropped_total", "Frames that an output lost",
            output.frames_dropped, labels);
    if (!output.waiting) continue;
    all.add("mjpegd_output_waiting", "Whether it waits for a movement or a trigger",
            *output.waiting ? 1 : 0, labels);
    all.add("mjpegd_output_held_seconds", "The frames that it has ready for the next occasion",
            output.seconds_held, labels);
  }
}

void add_replies(Families& all, const ReplyCounters& replies) {
  all.add("mjpegd_replies", "Open replies and requests to /encode", replies.open);
  all.add("mjpegd_replies_failed_total", "Those that ended in an error", replies.failed);
  all.add("mjpegd_reply_frames_in_total", "Raw frames that they received", replies.frames_in);
  all.add("mjpegd_reply_frames_encoded_total", "Frames encoded for them", replies.frames_encoded);
  all.add("mjpegd_reply_frames_dropped_total", "Frames that they ended without",
          replies.frames_dropped);
  all.add("mjpegd_reply_encoded_bytes_total", "Bytes encoded for them", replies.bytes_encoded);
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

Answer get_metrics(const Exchange& exchange) {
  const Service& service = exchange.service;
  const Engine& engine = service.hub.engine();
  Families all;
  all.add("mjpegd_info", "The version, and what is encoding", 1,
          {{"version", MJPEGD_VERSION}, {"backend", engine.backend.status()}});
  all.add("mjpegd_gpu_frames_moved_total", "Frames encoded on the CPU because a GPU failed",
          engine.backend.moved_frames());
  all.add("mjpegd_connections", "Open connections", service.connections.open);
  all.add("mjpegd_connections_refused_total", "Connections refused at the limit",
          service.connections.refused);
  all.add("mjpegd_wrong_tokens_total", "Tokens that were given and are none of the daemon's",
          service.wrong_tokens.total());
  all.add("mjpegd_peers", "Other nodes that answer",
          service.cluster.directory().reachable_nodes().size());
  all.add("mjpegd_relays", "Renditions that come from other nodes", service.cluster.relays());
  if (const auto& memory = engine.limits.memory) {
    all.add("mjpegd_frame_memory_bytes", "Memory of frames, work and packets", memory->used());
    all.add("mjpegd_frame_memory_limit_bytes", "Its limit", memory->limit());
  }
  all.add("mjpegd_viewers_cut_total", "Viewers cut to free their unread frames",
          service.unread_packets.viewers_cut());
  for (const StreamStatus& stream : service.hub.statuses()) {
    if (exchange.may(Right::view, stream.name)) add_stream(all, stream);
  }
  std::vector<OutputStatus> outputs = service.output_statuses();
  std::erase_if(outputs, [&](const OutputStatus& output) {
    return !exchange.may(Right::view, output.stream);
  });
  add_outputs(all, outputs);
  add_replies(all, service.replies);
  add_process(all);
  co_return Response{.content_type = "text/plain; version=0.0.4; charset=utf-8",
                     .text = all.text()};
}

}  // namespace mjpegd
