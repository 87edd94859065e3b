// The element mjpegdsink.

#include <gst/base/gstbasesink.h>

#include <algorithm>
#include <array>
#include <chrono>
#include <mutex>
#include <optional>
#include <utility>

#include "library/gstreamer/daemon_link.h"
#include "library/gstreamer/elements.h"
#include "library/gstreamer/raw_video.h"

namespace mjpegd::gst {
namespace {

struct SinkProperties {
  enum Id : guint { kStream = 1, kHost, kPort, kToken, kTls, kTlsCa, kReconnect, kOptions };

  std::string stream = "default";
  Daemon daemon;
  std::string token;
  bool reconnect = false;
  std::string options;
};

/// What the caps say of the buffers.
struct Input {
  std::string keys;
  std::optional<GstVideoInfo> raw;  ///< Not set for JPEGs.
  std::array<mjpegd_plane_shape, MJPEGD_MAX_PLANES> shapes{};
};

/// The rows of a plane, without their padding.
void add_rows(const mjpegd_plane& plane, const mjpegd_plane_shape& shape,
              std::vector<GOutputVector>& pieces) {
  if (plane.stride < shape.row_bytes ||
      plane.size < plane.stride * (shape.rows - 1) + shape.row_bytes)
    throw LinkError("bad_frame", MappedFrame::kUnreadable);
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

class Publisher {
 public:
  explicit Publisher(GstBaseSink* element) : element_(element) {}

  void set_property(guint id, const GValue* value) {
    const std::scoped_lock lock(mutex_);
    if (id == SinkProperties::kStream) properties_.stream = string_of(value);
    if (id == SinkProperties::kHost) properties_.daemon.host = string_of(value);
    if (id == SinkProperties::kPort) properties_.daemon.port = g_value_get_int(value);
    if (id == SinkProperties::kToken) properties_.token = string_of(value);
    if (id == SinkProperties::kTls) properties_.daemon.tls = g_value_get_boolean(value) != 0;
    if (id == SinkProperties::kTlsCa) properties_.daemon.tls_ca = string_of(value);
    if (id == SinkProperties::kReconnect) properties_.reconnect = g_value_get_boolean(value) != 0;
    if (id == SinkProperties::kOptions) properties_.options = string_of(value);
  }

  void get_property(guint id, GValue* value) const {
    const SinkProperties now = properties();
    if (id == SinkProperties::kStream) g_value_set_string(value, now.stream.c_str());
    if (id == SinkProperties::kHost) g_value_set_string(value, now.daemon.host.c_str());
    if (id == SinkProperties::kPort) g_value_set_int(value, now.daemon.port);
    if (id == SinkProperties::kTls) g_value_set_boolean(value, now.daemon.tls ? TRUE : FALSE);
    if (id == SinkProperties::kTlsCa) g_value_set_string(value, now.daemon.tls_ca.c_str());
    if (id == SinkProperties::kReconnect) g_value_set_boolean(value, now.reconnect ? TRUE : FALSE);
    if (id == SinkProperties::kOptions) g_value_set_string(value, now.options.c_str());
  }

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
    if (input_.raw && needs_tone_mapping(*input_.raw, properties().options))
      return report(LinkError("bad_option", kHdrRefusal));
    // Mixed video may turn interlaced at any frame, and only a new hello can tell the daemon.
    if (input_.raw && !deinterlaces_ && is_interlaced(*input_.raw, buffer)) {
      deinterlaces_ = true;
      if (const GstFlowReturn flow = finish(); flow != GST_FLOW_OK) return flow;
    }
    if (!link_ && std::chrono::steady_clock::now() < retry_at_) return GST_FLOW_OK;
    return reporting([&] {
      const bool was_connected = link_.has_value();
      try {
        send(buffer);
      } catch (const LinkError& error) {
        // The daemon ends a producer that has been silent for long, as after a pause.
        if (!was_connected || error.code != "io") throw;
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
        // One that the daemon has ended for its silence has lost nothing.
        if (error.code != "io") throw;
      }
    });
    link_.reset();
    return flow;
  }

  void stop() { link_.reset(); }
  [[nodiscard]] GCancellable* cancellable() const { return cancellable_.get(); }

 private:
  [[nodiscard]] SinkProperties properties() const {
    const std::scoped_lock lock(mutex_);
    return properties_;
  }

  void connect() {
    const SinkProperties now = properties();
    if ((now.stream + now.token).find_first_of(" \t\r\n") != std::string::npos)
      throw LinkError("bad_option", "stream and token must each be one word, with no blanks");
    std::string keys = input_.keys + (deinterlaces_ ? " deinterlace=on " : " ") + now.options +
                       " name=" + now.stream;
    if (!now.token.empty()) keys += " token=" + now.token;
    std::ranges::replace(keys, '\n', ' ');
    link_.emplace(now.daemon, keys, cancellable_.get());
  }

  void send(GstBuffer* buffer) {
    if (!link_) connect();
    std::string marker = "FRAME";
    // A source such as filesrc counts bytes, so its buffers have no running time.
    const GstClockTime time = element_->segment.format == GST_FORMAT_TIME
                                  ? gst_segment_to_running_time(&element_->segment, GST_FORMAT_TIME,
                                                                GST_BUFFER_PTS(buffer))
                                  : GST_CLOCK_TIME_NONE;
    if (GST_CLOCK_TIME_IS_VALID(time)) marker += " XPTS=" + std::to_string(time / GST_USECOND);
    input_.raw ? send_raw(marker, buffer) : send_jpeg(marker, buffer);
  }

  void send_raw(std::string marker, GstBuffer* buffer) {
    const MappedFrame frame(*input_.raw, buffer);
    if (frame.planes().empty()) throw LinkError("bad_frame", MappedFrame::kUnreadable);
    marker += "\n";
    std::vector<GOutputVector> pieces = {{marker.data(), marker.size()}};
    for (std::size_t p = 0; p < frame.planes().size(); ++p)
      add_rows(frame.planes()[p], input_.shapes[p], pieces);
    link_->write(pieces);
  }

  void send_jpeg(std::string marker, GstBuffer* buffer) {
    std::string jpeg(gst_buffer_get_size(buffer), '\0');
    if (gst_buffer_extract(buffer, 0, jpeg.data(), jpeg.size()) == 0) return;
    marker += " XBYTES=" + std::to_string(jpeg.size()) + "\n";
    link_->write(std::array{GOutputVector{marker.data(), marker.size()},
                            GOutputVector{jpeg.data(), jpeg.size()}});
  }

  /// Runs `step`, again after each pause that interrupts it, and posts its failure on the bus.
  template <class Step>
  GstFlowReturn reporting(const Step& step) {
    while (true) {
      try {
        step();
        return GST_FLOW_OK;
      } catch (const LinkError& error) {
        if (error.code != LinkError::kCancelled) return report(error);
      }
      if (const GstFlowReturn flow = gst_base_sink_wait_preroll(element_); flow != GST_FLOW_OK)
        return flow;
    }
  }

  GstFlowReturn report(const LinkError& error) {
    link_.reset();
    const bool retry = properties().reconnect && error.may_pass();
    if (retry) retry_at_ = std::chrono::steady_clock::now() + std::chrono::seconds(1);
    gst_element_message_full(GST_ELEMENT(element_), retry ? GST_MESSAGE_WARNING : GST_MESSAGE_ERROR,
                             GST_RESOURCE_ERROR, kind_of(error), g_strdup(error.what()),
                             g_strdup(error.code.c_str()), __FILE__, GST_FUNCTION, __LINE__);
    return retry ? GST_FLOW_OK : GST_FLOW_ERROR;
  }

  GstBaseSink* element_;
  const Owned<GCancellable> cancellable_{g_cancellable_new()};
  mutable std::mutex mutex_;
  SinkProperties properties_;

  // Only the streaming thread uses these.
  Input input_;
  bool deinterlaces_ = false;
  std::optional<DaemonLink> link_;
  std::chrono::steady_clock::time_point retry_at_;
};

struct SinkElement {
  GstBaseSink parent;
  Publisher* publisher;
};

GstBaseSinkClass* sink_parent = nullptr;

Publisher& publisher_of(void* element) { return *static_cast<SinkElement*>(element)->publisher; }

void install_sink_properties(GObjectClass* object) {
  object->set_property = [](GObject* self, guint id, const GValue* value, GParamSpec*) {
    publisher_of(self).set_property(id, value);
  };
  object->get_property = [](GObject* self, guint id, GValue* value, GParamSpec*) {
    publisher_of(self).get_property(id, value);
  };
  const auto ready = static_cast<GParamFlags>(kUsualProperty | GST_PARAM_MUTABLE_READY);
  const SinkProperties usual;
  const auto install = [object](guint id, GParamSpec* property) {
    g_object_class_install_property(object, id, property);
  };
  install(SinkProperties::kStream,
          g_param_spec_string("stream", "Stream", "The name to publish under", usual.stream.c_str(),
                              ready));
  install(SinkProperties::kHost,
          g_param_spec_string("host", "Host", "The daemon's name or address, or unix:PATH",
                              usual.daemon.host.c_str(), ready));
  install(SinkProperties::kPort, g_param_spec_int("port", "Port", "The daemon's TCP port", 1,
                                                  G_MAXUINT16, usual.daemon.port, ready));
  // It can't be read, so that it stays out of pipeline graphs and of verbose output.
  install(SinkProperties::kToken,
          g_param_spec_string("token", "Token", "The daemon's publish token", "",
                              static_cast<GParamFlags>(ready & ~G_PARAM_READABLE)));
  install(SinkProperties::kTls,
          g_param_spec_boolean("tls", "TLS", "Speak TLS, and trust the system's authorities", FALSE,
                               ready));
  install(SinkProperties::kTlsCa,
          g_param_spec_string("tls-ca", "TLS authorities",
                              "Speak TLS, and trust the PEM certificates in this file", "", ready));
  install(SinkProperties::kReconnect,
          g_param_spec_boolean(
              "reconnect", "Reconnect",
              "While the daemon is away, warn, drop the frames and try again each second", FALSE,
              ready));
  install(
      SinkProperties::kOptions,
      g_param_spec_string("options", "Options",
                          "Other keys of mjpegd, such as \"quality=90 idle_fps=1\"", "", ready));
}

void init_sink_class(gpointer type_class, gpointer /*data*/) {
  sink_parent = static_cast<GstBaseSinkClass*>(g_type_class_peek_parent(type_class));
  auto* object = static_cast<GObjectClass*>(type_class);
  object->finalize = [](GObject* self) {
    delete &publisher_of(self);
    G_OBJECT_CLASS(sink_parent)->finalize(self);
  };
  install_sink_properties(object);

  auto* element = static_cast<GstElementClass*>(type_class);
  gst_element_class_set_static_metadata(
      element, "mjpegd publisher", "Sink/Video/Network",
      "Publishes raw video or JPEGs as a stream of an mjpegd daemon", "The mjpegd project");
  add_pad_template(element, "sink", GST_PAD_SINK,
                   gst_caps_merge(raw_video_caps(), gst_caps_new_empty_simple("image/jpeg")));

  auto* sink = static_cast<GstBaseSinkClass*>(type_class);
  sink->set_caps = [](GstBaseSink* self, GstCaps* caps) -> gboolean {
    return publisher_of(self).set_caps(caps) ? TRUE : FALSE;
  };
  sink->render = [](GstBaseSink* self, GstBuffer* buffer) {
    return publisher_of(self).render(buffer);
  };
  sink->wait_event = [](GstBaseSink* self, GstEvent* event) {
    const GstFlowReturn flow = sink_parent->wait_event(self, event);
    return flow == GST_FLOW_OK && GST_EVENT_TYPE(event) == GST_EVENT_EOS
               ? publisher_of(self).finish()
               : flow;
  };
  sink->stop = [](GstBaseSink* self) -> gboolean {
    publisher_of(self).stop();
    return TRUE;
  };
  sink->unlock = [](GstBaseSink* self) -> gboolean {
    g_cancellable_cancel(publisher_of(self).cancellable());
    return TRUE;
  };
  sink->unlock_stop = [](GstBaseSink* self) -> gboolean {
    g_cancellable_reset(publisher_of(self).cancellable());
    return TRUE;
  };
  sink->propose_allocation = [](GstBaseSink*, GstQuery* query) -> gboolean {
    gst_query_add_allocation_meta(query, GST_VIDEO_META_API_TYPE, nullptr);
    return TRUE;
  };
}

void init_sink(GTypeInstance* instance, gpointer /*type_class*/) {
  auto* element = reinterpret_cast<SinkElement*>(instance);
  element->publisher = new Publisher(&element->parent);
}

}  // namespace

GType sink_type() {
  static const GType kType =
      g_type_register_static_simple(GST_TYPE_BASE_SINK, "GstMjpegdSink", sizeof(GstBaseSinkClass),
                                    init_sink_class, sizeof(SinkElement), init_sink, {});
  return kType;
}

}  // namespace mjpegd::gst
