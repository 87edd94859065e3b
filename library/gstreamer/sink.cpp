// The element mjpegdsink.

#include <gst/base/gstbasesink.h>

#include <array>
#include <chrono>
#include <cstring>
#include <optional>
#include <utility>
#include <vector>

#include "library/gstreamer/daemon_link.h"
#include "library/gstreamer/elements.h"
#include "library/gstreamer/raw_video.h"

namespace mjpegd::gst {
namespace {

/// What the caps say of the buffers.
struct Input {
  std::string keys;
  std::optional<GstVideoInfo> raw;  ///< Not set for JPEGs.
  std::array<mjpegd_plane_shape, MJPEGD_MAX_PLANES> shapes{};
};

/// Appends the rows of a plane to `pieces`, without their padding.
void add_rows(const mjpegd_plane& plane, const mjpegd_plane_shape& shape,
              std::vector<GOutputVector>& pieces) {
  if (plane.stride < shape.row_bytes ||
      plane.size < plane.stride * (shape.rows - 1) + shape.row_bytes)
    throw LinkError{"bad_frame", MappedFrame::kUnreadable};
  if (plane.stride == shape.row_bytes)
    return pieces.push_back({plane.data, shape.rows * shape.row_bytes});
  for (std::size_t y = 0; y < shape.rows; ++y)
    pieces.push_back({static_cast<const char*>(plane.data) + y * plane.stride, shape.row_bytes});
}

GstResourceError kind_of(const LinkError& error) {
  if (error.code == "unauthorized" || error.code == "forbidden")
    return GST_RESOURCE_ERROR_NOT_AUTHORIZED;
  if (error.code == "bad_option") return GST_RESOURCE_ERROR_SETTINGS;
  return error.code == "unavailable" ? GST_RESOURCE_ERROR_BUSY : GST_RESOURCE_ERROR_WRITE;
}

class Publisher : public Element<Publisher, GstBaseSink, GstBaseSinkClass> {
 public:
  explicit Publisher(GstBaseSink* element) : Element(element) {}
  static void describe(GstBaseSinkClass* type);

 private:
  bool set_caps(GstCaps* caps) {
    Input input = {.keys = "format=mjpeg"};
    const GstStructure* kind = gst_caps_get_structure(caps, 0);
    int frames = 0;
    int seconds = 0;
    if (gst_structure_has_name(kind, "video/x-raw") != FALSE) {
      if (gst_video_info_from_caps(&input.raw.emplace(), caps) == FALSE) return false;
      input.keys = input_keys(*input.raw);
      if (mjpegd_plane_shapes(input.keys.c_str(), input.shapes.data()) < 0) return false;
    } else if (gst_structure_get_fraction(kind, "framerate", &frames, &seconds) != FALSE &&
               frames > 0) {
      input.keys += " rate=" + std::to_string(frames) + "/" + std::to_string(seconds);
    }
    // Other frames need another hello. The stream and its viewers stay meanwhile.
    const bool same = std::exchange(input_, input).keys == input.keys && !deinterlaces_;
    deinterlaces_ = false;
    return same || finish() != GST_FLOW_ERROR;
  }

  GstFlowReturn render(GstBuffer* buffer) {
    if (input_.raw && needs_tone_mapping(*input_.raw, text("options")))
      return report({"bad_option", kHdrRefusal});
    // Mixed video may turn interlaced at any frame, and only a new hello can tell the daemon.
    if (input_.raw && !deinterlaces_ && is_interlaced(*input_.raw, buffer)) {
      deinterlaces_ = true;
      if (const GstFlowReturn flow = finish(); flow != GST_FLOW_OK) return flow;
    }
    if (!link_ && std::chrono::steady_clock::now() < retry_at_) return GST_FLOW_OK;
    return reporting([&] {
      try {
        send(buffer);
      } catch (const LinkError& error) {
        // The daemon times out a pipeline that was paused for long.
        if (error.state != MJPEGD_CLIENT_TIMED_OUT) throw;
        link_.reset();
        send(buffer);
      }
    });
  }

  GstFlowReturn finish() {
    const GstFlowReturn flow = reporting([&] {
      try {
        if (link_) link_->finish();
      } catch (const LinkError& error) {
        // A connection that has timed out has lost no frame.
        if (error.state != MJPEGD_CLIENT_TIMED_OUT) throw;
      }
    });
    link_.reset();
    return flow;
  }

  void connect() {
    const std::string stream = text("stream");
    const std::string token = text("token");
    if ((stream + token).find_first_of(" \t\r\n") != std::string::npos)
      throw LinkError{"bad_option", "stream and token must each be one word, with no blanks"};
    const std::string keys = input_.keys + (deinterlaces_ ? " deinterlace=on " : " ") +
                             text("options") + " name=" + stream +
                             (token.empty() ? "" : " token=" + token);
    link_.emplace(Daemon{text("host"), number("port"), flag("tls"), text("tls-ca")}, keys,
                  cancellable_.get());
  }

  void send(GstBuffer* buffer) {
    if (!link_) connect();
    if (!input_.raw) {
      std::string jpeg(gst_buffer_get_size(buffer), '\0');
      if (gst_buffer_extract(buffer, 0, jpeg.data(), jpeg.size()) == 0) return;
      return link_->write(
          std::array{marker(buffer, jpeg.size()), GOutputVector{jpeg.data(), jpeg.size()}});
    }
    const MappedFrame frame(*input_.raw, buffer);
    if (frame.planes().empty()) throw LinkError{"bad_frame", MappedFrame::kUnreadable};
    std::vector<GOutputVector> pieces = {marker(buffer, 0)};
    for (std::size_t p = 0; p < frame.planes().size(); ++p)
      add_rows(frame.planes()[p], input_.shapes[p], pieces);
    link_->write(pieces);
  }

  GOutputVector marker(GstBuffer* buffer, std::size_t jpeg_size) const {
    // A source such as filesrc counts bytes, so its buffers have no running time.
    const GstClockTime time = element_->segment.format == GST_FORMAT_TIME
                                  ? gst_segment_to_running_time(&element_->segment, GST_FORMAT_TIME,
                                                                GST_BUFFER_PTS(buffer))
                                  : GST_CLOCK_TIME_NONE;
    const auto pts = static_cast<std::int64_t>(time / GST_USECOND);
    const char* line =
        mjpegd_frame_marker(GST_CLOCK_TIME_IS_VALID(time) ? &pts : nullptr, jpeg_size, nullptr);
    if (line == nullptr) throw LinkError{"out_of_memory", mjpegd_last_error()};
    return {line, std::strlen(line)};
  }

  /// Runs `step`, again after each pause that interrupts it, and posts its failure on the bus.
  template <class Step>
  GstFlowReturn reporting(const Step& step) {
    while (true) {
      try {
        step();
        return GST_FLOW_OK;
      } catch (const LinkError& error) {
        return report(error);
      } catch (const Cancelled&) {
        if (const GstFlowReturn flow = gst_base_sink_wait_preroll(element_); flow != GST_FLOW_OK)
          return flow;
      }
    }
  }

  GstFlowReturn report(const LinkError& error) {
    link_.reset();
    const bool retry = flag("reconnect") && error.state != MJPEGD_CLIENT_REFUSED;
    if (retry) retry_at_ = std::chrono::steady_clock::now() + std::chrono::seconds(1);
    gst_element_message_full(GST_ELEMENT(element_), retry ? GST_MESSAGE_WARNING : GST_MESSAGE_ERROR,
                             GST_RESOURCE_ERROR, kind_of(error), g_strdup(error.message.c_str()),
                             g_strdup(error.code.c_str()), __FILE__, GST_FUNCTION, __LINE__);
    return retry ? GST_FLOW_OK : GST_FLOW_ERROR;
  }

  const Owned<GCancellable> cancellable_{g_cancellable_new()};

  // Only the streaming thread uses these.
  Input input_;
  bool deinterlaces_ = false;
  std::optional<DaemonLink> link_;
  std::chrono::steady_clock::time_point retry_at_;
};

void Publisher::describe(GstBaseSinkClass* type) {
  gst_element_class_set_static_metadata(
      GST_ELEMENT_CLASS(type), "mjpegd publisher", "Sink/Video/Network",
      "Publishes raw video or JPEGs as a stream of an mjpegd daemon", "The mjpegd project");
  add_pad(type, "sink", GST_PAD_SINK,
          gst_caps_merge(raw_video_caps(), gst_caps_new_empty_simple("image/jpeg")));

  const auto ready = static_cast<GParamFlags>(kUsualProperty | GST_PARAM_MUTABLE_READY);
  // The token can't be read, so that it stays out of pipeline graphs and of verbose output.
  const auto secret = static_cast<GParamFlags>(ready & ~G_PARAM_READABLE);
  add_properties(
      type,
      {g_param_spec_string("stream", "Stream", "The name to publish under", "default", ready),
       g_param_spec_string("host", "Host", "The daemon's name or address, or unix:PATH",
                           "127.0.0.1", ready),
       g_param_spec_int("port", "Port", "The daemon's TCP port", 1, G_MAXUINT16, 9000, ready),
       g_param_spec_string("token", "Token", "The daemon's publish token", "", secret),
       g_param_spec_boolean("tls", "TLS", "Speak TLS, and trust the system's authorities", FALSE,
                            ready),
       g_param_spec_string("tls-ca", "TLS authorities",
                           "Speak TLS, and trust the PEM certificates in this file", "", ready),
       g_param_spec_boolean(
           "reconnect", "Reconnect",
           "While the daemon is away, warn, drop the frames and try again each second", FALSE,
           ready),
       g_param_spec_string("options", "Options",
                           "Other keys of mjpegd, such as \"quality=90 idle_fps=1\"", "", ready)});

  type->set_caps = [](GstBaseSink* self, GstCaps* caps) -> gboolean {
    return of(self).set_caps(caps) ? TRUE : FALSE;
  };
  type->render = [](GstBaseSink* self, GstBuffer* buffer) { return of(self).render(buffer); };
  type->wait_event = [](GstBaseSink* self, GstEvent* event) {
    const GstFlowReturn flow = parent_class_->wait_event(self, event);
    return flow == GST_FLOW_OK && GST_EVENT_TYPE(event) == GST_EVENT_EOS ? of(self).finish() : flow;
  };
  type->stop = [](GstBaseSink* self) -> gboolean {
    of(self).link_.reset();
    return TRUE;
  };
  type->unlock = [](GstBaseSink* self) -> gboolean {
    g_cancellable_cancel(of(self).cancellable_.get());
    return TRUE;
  };
  type->unlock_stop = [](GstBaseSink* self) -> gboolean {
    g_cancellable_reset(of(self).cancellable_.get());
    return TRUE;
  };
  type->propose_allocation = [](GstBaseSink*, GstQuery* query) -> gboolean {
    gst_query_add_allocation_meta(query, GST_VIDEO_META_API_TYPE, nullptr);
    return TRUE;
  };
}

}  // namespace

GType sink_type() { return Publisher::register_type("GstMjpegdSink", GST_TYPE_BASE_SINK); }

}  // namespace mjpegd::gst
