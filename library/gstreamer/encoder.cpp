// The element mjpegdenc.

#include <gst/video/gstvideoencoder.h>

#include <array>
#include <cstring>
#include <memory>
#include <mutex>

#include "library/gstreamer/elements.h"
#include "library/gstreamer/raw_video.h"

namespace mjpegd::gst {
namespace {

/// The first three are those of jpegenc, with its defaults.
struct EncoderProperties {
  enum Id : guint { kQuality = 1, kIdctMethod, kSnapshot, kOptions };

  int quality = 85;
  int idct_method = 1;
  bool snapshot = false;
  std::string options;
};

class JpegEncoder {
 public:
  explicit JpegEncoder(GstVideoEncoder* element) : element_(element) {}

  void set_property(guint id, const GValue* value) {
    const std::scoped_lock lock(mutex_);
    if (id == EncoderProperties::kQuality) properties_.quality = g_value_get_int(value);
    if (id == EncoderProperties::kIdctMethod) properties_.idct_method = g_value_get_enum(value);
    if (id == EncoderProperties::kSnapshot) properties_.snapshot = g_value_get_boolean(value) != 0;
    if (id == EncoderProperties::kOptions) properties_.options = string_of(value);
  }

  void get_property(guint id, GValue* value) const {
    const EncoderProperties now = properties();
    if (id == EncoderProperties::kQuality) g_value_set_int(value, now.quality);
    if (id == EncoderProperties::kIdctMethod) g_value_set_enum(value, now.idct_method);
    if (id == EncoderProperties::kSnapshot) g_value_set_boolean(value, now.snapshot ? TRUE : FALSE);
    if (id == EncoderProperties::kOptions) g_value_set_string(value, now.options.c_str());
  }

  void set_format(GstVideoCodecState* state) {
    input_.reset(gst_video_codec_state_ref(state));
    input_keys_ = input_keys(state->info);
    announced_ = {};
  }

  /// What follows must take the size of the JPEGs, which options may make another than the input's.
  GstCaps* accepted_caps(GstCaps* filter) const {
    if (properties().options.empty())
      return gst_video_encoder_proxy_getcaps(element_, nullptr, filter);
    GstCaps* all = raw_video_caps();
    if (filter == nullptr) return all;
    GstCaps* both = gst_caps_intersect_full(filter, all, GST_CAPS_INTERSECT_FIRST);
    gst_caps_unref(all);
    return both;
  }

  void stop() {
    encoder_.reset();
    input_.reset();
  }

  /// It takes the frame over.
  GstFlowReturn encode(GstVideoCodecFrame* frame) {
    EncoderProperties now = properties();
    const bool weaves = take_option(now.options, "deinterlace=off");
    const bool ready = can_show(frame->input_buffer, now.options, weaves) && prepare(now);
    const GstFlowReturn flow = ready ? fill_output(*frame) : GST_FLOW_NOT_NEGOTIATED;
    GST_VIDEO_CODEC_FRAME_SET_SYNC_POINT(frame);
    const GstFlowReturn pushed = gst_video_encoder_finish_frame(element_, frame);
    if (flow != GST_FLOW_OK) return flow;
    return pushed == GST_FLOW_OK && now.snapshot ? GST_FLOW_EOS : pushed;
  }

 private:
  [[nodiscard]] EncoderProperties properties() const {
    const std::scoped_lock lock(mutex_);
    return properties_;
  }

  /// The library can neither tone map nor deinterlace, and a wrong picture must not pass unasked.
  bool can_show(GstBuffer* buffer, const std::string& options, bool weaves) {
    const char* refusal = nullptr;
    if (is_interlaced(input_->info, buffer) && !weaves) {
      refusal =
          "the video is interlaced, so motion would show combs: put deinterlace before this "
          "element, or give options=\"deinterlace=off\" to encode both fields as one frame";
    }
    if (needs_tone_mapping(input_->info, options)) refusal = kHdrRefusal;
    if (refusal != nullptr) GST_ELEMENT_ERROR(element_, STREAM, FORMAT, ("%s", refusal), (nullptr));
    return refusal == nullptr;
  }

  /// Makes another encoder if the caps or the properties have changed.
  bool prepare(const EncoderProperties& now) {
    // The scale of jpegenc begins at 0, which libjpeg takes as 1.
    const std::string keys =
        input_keys_ + " quality=" + std::to_string(std::max(now.quality, 1)) + " " + now.options;
    if (encoder_ && keys == keys_) return true;
    encoder_.reset();
    for (const char* key : {" size=", " format=", " quality="}) {
      if ((" " + now.options).find(key) == std::string::npos) continue;
      GST_ELEMENT_ERROR(
          element_, LIBRARY, SETTINGS,
          ("the caps give size and format, and quality is a property: leave them out of options"),
          (nullptr));
      return false;
    }
    encoder_.reset(mjpegd_create(keys.c_str()));
    keys_ = keys;
    if (!encoder_)
      GST_ELEMENT_ERROR(element_, LIBRARY, SETTINGS, ("%s", mjpegd_last_error()),
                        ("keys: %s", keys.c_str()));
    return encoder_ != nullptr;
  }

  GstFlowReturn fill_output(GstVideoCodecFrame& frame) {
    const MappedFrame raw(input_->info, frame.input_buffer);
    const unsigned char* jpeg = nullptr;
    std::size_t size = 0;
    const char* fault = nullptr;
    if (raw.planes().empty()) {
      fault = MappedFrame::kUnreadable;
    } else if (mjpegd_encode(encoder_.get(), raw.planes().data(), raw.planes().size(), &jpeg,
                             &size) != 0) {
      fault = mjpegd_last_error();
    } else if (jpeg[1] != kStartOfImage) {
      fault = "mjpegdenc makes only JPEG: leave codec out of its options";
    }
    if (fault != nullptr) {
      GST_ELEMENT_ERROR(element_, STREAM, ENCODE, ("%s", fault), (nullptr));
      return GST_FLOW_ERROR;
    }
    if (!announce_picture())
      return GST_PAD_IS_FLUSHING(element_->srcpad) ? GST_FLOW_FLUSHING : GST_FLOW_NOT_NEGOTIATED;
    frame.output_buffer = gst_buffer_new_memdup(jpeg, size);
    return GST_FLOW_OK;
  }

  /// The options may scale or turn the picture, so the caps follow what was encoded.
  bool announce_picture() {
    mjpegd_picture picture{};
    mjpegd_last_picture(encoder_.get(), &picture);
    if (std::memcmp(&picture, &announced_, sizeof picture) == 0) return true;
    GstVideoCodecState* output = gst_video_encoder_set_output_state(
        element_, gst_caps_new_simple("image/jpeg", "sof-marker", G_TYPE_INT, 0, nullptr),
        input_.get());
    GstVideoInfo& info = output->info;
    info.width = picture.width;
    info.height = picture.height;
    info.par_n = picture.aspect_numerator;
    info.par_d = picture.aspect_denominator;
    info.colorimetry.range = GST_VIDEO_COLOR_RANGE_0_255;
    info.colorimetry.matrix = GST_VIDEO_COLOR_MATRIX_BT601;
    gst_video_codec_state_unref(output);
    if (gst_video_encoder_negotiate(element_) == FALSE) return false;
    announced_ = picture;
    return true;
  }

  static constexpr unsigned char kStartOfImage = 0xD8;

  GstVideoEncoder* element_;
  mutable std::mutex mutex_;
  EncoderProperties properties_;

  // Only the streaming thread uses these.
  std::unique_ptr<GstVideoCodecState, void (*)(GstVideoCodecState*)> input_{
      nullptr, gst_video_codec_state_unref};
  std::string input_keys_;
  std::string keys_;
  std::unique_ptr<mjpegd_encoder, void (*)(mjpegd_encoder*)> encoder_{nullptr, mjpegd_destroy};
  mjpegd_picture announced_{};
};

struct EncoderElement {
  GstVideoEncoder parent;
  JpegEncoder* encoder;
};

GstVideoEncoderClass* encoder_parent = nullptr;

JpegEncoder& encoder_of(void* element) { return *static_cast<EncoderElement*>(element)->encoder; }

GType idct_method_type() {
  static const std::array<GEnumValue, 4> kMethods = {
      {{0, "Accurate", "islow"}, {1, "Fast", "ifast"}, {2, "Floating point", "float"}, {}}};
  static const GType kType = g_enum_register_static("GstMjpegdIdctMethod", kMethods.data());
  return kType;
}

void install_encoder_properties(GObjectClass* object) {
  object->set_property = [](GObject* self, guint id, const GValue* value, GParamSpec*) {
    encoder_of(self).set_property(id, value);
  };
  object->get_property = [](GObject* self, guint id, GValue* value, GParamSpec*) {
    encoder_of(self).get_property(id, value);
  };
  const auto live = static_cast<GParamFlags>(kUsualProperty | GST_PARAM_MUTABLE_PLAYING);
  const EncoderProperties usual;
  g_object_class_install_property(
      object, EncoderProperties::kQuality,
      g_param_spec_int("quality", "Quality", "On libjpeg's scale", 0, 100, usual.quality, live));
  g_object_class_install_property(
      object, EncoderProperties::kIdctMethod,
      g_param_spec_enum("idct-method", "IDCT method",
                        "Taken as by jpegenc, and ignored: the DCT is always the accurate one",
                        idct_method_type(), usual.idct_method, live));
  g_object_class_install_property(
      object, EncoderProperties::kSnapshot,
      g_param_spec_boolean("snapshot", "Snapshot", "End the stream after one frame", FALSE, live));
  g_object_class_install_property(
      object, EncoderProperties::kOptions,
      g_param_spec_string("options", "Options",
                          "Other keys of mjpegd, such as \"coding=compact width=640 threads=1\"",
                          "", live));
}

void describe_encoder(GstElementClass* element) {
  gst_element_class_set_static_metadata(element, "mjpegd JPEG encoder", "Codec/Encoder/Image",
                                        "Encodes raw video as baseline JPEG, in place of jpegenc",
                                        "The mjpegd project");
  add_pad_template(element, "sink", GST_PAD_SINK, raw_video_caps());
  add_pad_template(
      element, "src", GST_PAD_SRC,
      gst_caps_from_string("image/jpeg, width = (int) [ 1, 16384 ], height = (int) [ 1, 16384 ], "
                           "framerate = (fraction) [ 0, max ], sof-marker = (int) 0"));
}

void init_encoder_class(gpointer type_class, gpointer /*data*/) {
  encoder_parent = static_cast<GstVideoEncoderClass*>(g_type_class_peek_parent(type_class));
  auto* object = static_cast<GObjectClass*>(type_class);
  object->finalize = [](GObject* self) {
    delete &encoder_of(self);
    G_OBJECT_CLASS(encoder_parent)->finalize(self);
  };
  install_encoder_properties(object);
  describe_encoder(static_cast<GstElementClass*>(type_class));

  auto* video = static_cast<GstVideoEncoderClass*>(type_class);
  video->set_format = [](GstVideoEncoder* self, GstVideoCodecState* state) -> gboolean {
    encoder_of(self).set_format(state);
    return TRUE;
  };
  video->handle_frame = [](GstVideoEncoder* self, GstVideoCodecFrame* frame) {
    return encoder_of(self).encode(frame);
  };
  video->getcaps = [](GstVideoEncoder* self, GstCaps* filter) {
    return encoder_of(self).accepted_caps(filter);
  };
  video->stop = [](GstVideoEncoder* self) -> gboolean {
    encoder_of(self).stop();
    return TRUE;
  };
  // With this, upstream need not copy frames whose rows are padded.
  video->propose_allocation = [](GstVideoEncoder* self, GstQuery* query) {
    gst_query_add_allocation_meta(query, GST_VIDEO_META_API_TYPE, nullptr);
    return encoder_parent->propose_allocation(self, query);
  };
}

void init_encoder(GTypeInstance* instance, gpointer /*type_class*/) {
  auto* element = reinterpret_cast<EncoderElement*>(instance);
  element->encoder = new JpegEncoder(&element->parent);
}

}  // namespace

GType encoder_type() {
  static const GType kType = g_type_register_static_simple(
      GST_TYPE_VIDEO_ENCODER, "GstMjpegdEnc", sizeof(GstVideoEncoderClass), init_encoder_class,
      sizeof(EncoderElement), init_encoder, {});
  return kType;
}

}  // namespace mjpegd::gst
