// The element mjpegdenc.

#include <gst/video/gstvideoencoder.h>

#include <algorithm>
#include <array>
#include <cstring>
#include <memory>

#include "library/gstreamer/elements.h"
#include "library/gstreamer/raw_video.h"

namespace mjpegd::gst {
namespace {

class JpegEncoder : public Element<JpegEncoder, GstVideoEncoder, GstVideoEncoderClass> {
 public:
  explicit JpegEncoder(GstVideoEncoder* element) : Element(element) {}
  static void describe(GstVideoEncoderClass* type);

 private:
  void set_format(GstVideoCodecState* state) {
    input_.reset(gst_video_codec_state_ref(state));
    input_keys_ = input_keys(state->info);
    announced_ = {};
  }

  /// Options may scale the picture, and the sizes that downstream takes then don't limit the input.
  GstCaps* accepted_caps(GstCaps* filter) const {
    if (text("options").empty()) return gst_video_encoder_proxy_getcaps(element_, nullptr, filter);
    GstCaps* all = raw_video_caps();
    if (filter == nullptr) return all;
    GstCaps* both = gst_caps_intersect_full(filter, all, GST_CAPS_INTERSECT_FIRST);
    gst_caps_unref(all);
    return both;
  }

  /// It takes ownership of `frame`.
  GstFlowReturn encode(GstVideoCodecFrame* frame) {
    std::string options = text("options");
    const bool weaves = take_option(options, "deinterlace=off");
    const bool ready = can_show(frame->input_buffer, options, weaves) && prepare(options);
    const GstFlowReturn flow = ready ? fill_output(*frame) : GST_FLOW_NOT_NEGOTIATED;
    GST_VIDEO_CODEC_FRAME_SET_SYNC_POINT(frame);
    const GstFlowReturn pushed = gst_video_encoder_finish_frame(element_, frame);
    if (flow != GST_FLOW_OK) return flow;
    return pushed == GST_FLOW_OK && flag("snapshot") ? GST_FLOW_EOS : pushed;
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
  bool prepare(const std::string& options) {
    // The scale of jpegenc begins at 0, which libjpeg takes as 1.
    const std::string keys =
        input_keys_ + " quality=" + std::to_string(std::max(number("quality"), 1)) + " " + options;
    if (encoder_ && keys == keys_) return true;
    encoder_.reset();
    for (const char* key : {" size=", " format=", " quality="}) {
      if ((" " + options).find(key) == std::string::npos) continue;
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

  // Only the streaming thread uses these.
  std::unique_ptr<GstVideoCodecState, void (*)(GstVideoCodecState*)> input_{
      nullptr, gst_video_codec_state_unref};
  std::string input_keys_;
  std::string keys_;
  std::unique_ptr<mjpegd_encoder, void (*)(mjpegd_encoder*)> encoder_{nullptr, mjpegd_destroy};
  mjpegd_picture announced_{};
};

void JpegEncoder::describe(GstVideoEncoderClass* type) {
  gst_element_class_set_static_metadata(
      GST_ELEMENT_CLASS(type), "mjpegd JPEG encoder", "Codec/Encoder/Image",
      "Encodes raw video as baseline JPEG, in place of jpegenc", "The mjpegd project");
  add_pad(type, "sink", GST_PAD_SINK, raw_video_caps());
  add_pad(
      type, "src", GST_PAD_SRC,
      gst_caps_from_string("image/jpeg, width = (int) [ 1, 16384 ], height = (int) [ 1, 16384 ], "
                           "framerate = (fraction) [ 0, max ], sof-marker = (int) 0"));

  // The first three properties are those of jpegenc, with its defaults.
  const auto live = static_cast<GParamFlags>(kUsualProperty | GST_PARAM_MUTABLE_PLAYING);
  add_properties(
      type,
      {g_param_spec_int("quality", "Quality", "On libjpeg's scale", 0, 100, 85, live),
       idct_method_property(),
       g_param_spec_boolean("snapshot", "Snapshot", "End the stream after one frame", FALSE, live),
       g_param_spec_string("options", "Options",
                           "Other keys of mjpegd, such as \"coding=compact width=640 threads=1\"",
                           "", live)});

  type->set_format = [](GstVideoEncoder* self, GstVideoCodecState* state) -> gboolean {
    of(self).set_format(state);
    return TRUE;
  };
  type->handle_frame = [](GstVideoEncoder* self, GstVideoCodecFrame* frame) {
    return of(self).encode(frame);
  };
  type->getcaps = [](GstVideoEncoder* self, GstCaps* filter) {
    return of(self).accepted_caps(filter);
  };
  type->stop = [](GstVideoEncoder* self) -> gboolean {
    of(self).encoder_.reset();
    of(self).input_.reset();
    return TRUE;
  };
  // With this, upstream need not copy frames whose rows are padded.
  type->propose_allocation = [](GstVideoEncoder* self, GstQuery* query) {
    gst_query_add_allocation_meta(query, GST_VIDEO_META_API_TYPE, nullptr);
    return parent_class_->propose_allocation(self, query);
  };
}

}  // namespace

GType encoder_type() { return JpegEncoder::register_type("GstMjpegdEnc", GST_TYPE_VIDEO_ENCODER); }

}  // namespace mjpegd::gst
