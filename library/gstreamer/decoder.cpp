// The element mjpegddec.

#include <gst/video/gstvideodecoder.h>
#include <gst/video/video.h>

#include <algorithm>
#include <array>
#include <cstring>
#include <memory>
#include <vector>

#include "library/gstreamer/elements.h"
#include "library/mjpegd.h"

namespace mjpegd::gst {
namespace {

constexpr const char* kDecodedCaps = GST_VIDEO_CAPS_MAKE(
    "{ I420, Y42B, Y444, Y41B, GRAY8, RGB, BGR, RGBx, BGRx, xRGB, xBGR, RGBA, BGRA }");

/// The library's name for a format that it can fill from any JPEG, or else null.
const char* packed_name(GstVideoFormat format) {
  if (format == GST_VIDEO_FORMAT_RGB) return "rgb24";
  if (format == GST_VIDEO_FORMAT_BGR) return "bgr24";
  if (format == GST_VIDEO_FORMAT_RGBx || format == GST_VIDEO_FORMAT_RGBA) return "rgba";
  if (format == GST_VIDEO_FORMAT_BGRx || format == GST_VIDEO_FORMAT_BGRA) return "bgra";
  return format == GST_VIDEO_FORMAT_GRAY8 ? "gray" : nullptr;
}

/// The format whose planes the JPEG has. GStreamer has none for 4:4:0, which becomes RGB.
GstVideoFormat format_as_stored(const mjpegd_jpeg& jpeg) {
  if (jpeg.plane_count == 1) return GST_VIDEO_FORMAT_GRAY8;
  for (const GstVideoFormat format : {GST_VIDEO_FORMAT_I420, GST_VIDEO_FORMAT_Y42B,
                                      GST_VIDEO_FORMAT_Y444, GST_VIDEO_FORMAT_Y41B}) {
    const GstVideoFormatInfo* info = gst_video_format_get_info(format);
    if (GST_VIDEO_FORMAT_INFO_SCALE_WIDTH(info, 1, jpeg.width) == jpeg.chroma_width &&
        GST_VIDEO_FORMAT_INFO_SCALE_HEIGHT(info, 1, jpeg.height) == jpeg.chroma_height)
      return format;
  }
  return GST_VIDEO_FORMAT_RGB;
}

void set_jpeg_colours(GstVideoInfo& info) {
  info.colorimetry.range = GST_VIDEO_COLOR_RANGE_0_255;
  if (!GST_VIDEO_INFO_IS_YUV(&info)) return;
  info.colorimetry = {GST_VIDEO_COLOR_RANGE_0_255, GST_VIDEO_COLOR_MATRIX_BT601};
  info.chroma_site = GST_VIDEO_CHROMA_SITE_JPEG;
}

class JpegDecoder : public Element<JpegDecoder, GstVideoDecoder, GstVideoDecoderClass> {
 public:
  explicit JpegDecoder(GstVideoDecoder* element) : Element(element) {
    gst_video_decoder_set_use_default_pad_acceptcaps(element, TRUE);
    // The default would refuse caps that give no size, as those of a file do.
    GST_PAD_SET_ACCEPT_TEMPLATE(GST_VIDEO_DECODER_SINK_PAD(element));
  }

  static void describe(GstVideoDecoderClass* type);

 private:
  /// Takes one JPEG from the bytes of a file or a pipe. It passes over each segment, since that may
  /// hold a thumbnail with an end marker of its own.
  GstFlowReturn parse(GstAdapter* adapter, bool at_end) {
    constexpr std::size_t kMostBytes = 256 << 20;
    const std::size_t size = gst_adapter_available(adapter);
    if (parsed_ == 0) {
      const gssize start =
          size < 4 ? -1 : gst_adapter_masked_scan_uint32(adapter, 0xFFFFFF00, 0xFFD8FF00, 0, size);
      gst_adapter_flush(adapter, start >= 0 ? start
                                 : at_end   ? size
                                            : size - std::min<std::size_t>(size, 3));
      parsed_ = start >= 0 ? 2 : 0;
      return start >= 0 ? GST_FLOW_OK : GST_VIDEO_DECODER_FLOW_NEED_DATA;
    }
    std::size_t length = at_end || size > kMostBytes ? size : 0;
    std::vector<guint8> bytes(size - std::min(parsed_, size));
    if (!bytes.empty()) gst_adapter_copy(adapter, bytes.data(), parsed_, bytes.size());
    std::size_t at = 0;
    for (; at + 1 < bytes.size(); ++at) {
      const int marker = bytes[at + 1];
      if (bytes[at] != 0xFF || marker < 0xC0 || marker == 0xFF || (marker & 0xF8) == 0xD0) continue;
      if (marker == 0xD8 || marker == 0xD9) {
        length = parsed_ + at + (marker == 0xD9 ? 2 : 0);
        break;
      }
      if (at + 3 >= bytes.size()) break;
      at += 1 + (bytes[at + 2] << 8 | bytes[at + 3]);
    }
    parsed_ = length == 0 ? parsed_ + at : 0;
    if (length == 0) return GST_VIDEO_DECODER_FLOW_NEED_DATA;
    gst_video_decoder_add_to_frame(element_, static_cast<int>(length));
    return gst_video_decoder_have_frame(element_);
  }

  /// It takes ownership of `frame`.
  GstFlowReturn decode(GstVideoCodecFrame* frame) {
    GstMapInfo input{};
    mjpegd_jpeg jpeg{};
    GstFlowReturn flow = GST_FLOW_OK;
    const bool mapped = gst_buffer_map(frame->input_buffer, &input, GST_MAP_READ) != FALSE;
    bool whole = mjpegd_decoder_open(decoder_.get(), input.data, input.size, 1, &jpeg) == 0;
    if (whole) flow = negotiate(jpeg);
    if (whole && flow == GST_FLOW_OK)
      flow = gst_video_decoder_allocate_output_frame(element_, frame);
    if (whole && flow == GST_FLOW_OK) whole = fill(frame->output_buffer);
    if (mapped) gst_buffer_unmap(frame->input_buffer, &input);

    GST_VIDEO_CODEC_FRAME_SET_SYNC_POINT(frame);
    if (whole && flow == GST_FLOW_OK) return gst_video_decoder_finish_frame(element_, frame);
    // As with jpegdec, the property max-errors says how many bad frames in a row end the stream.
    if (!whole)
      GST_VIDEO_DECODER_ERROR(element_, 1, STREAM, DECODE, ("%s", mjpegd_last_error()), (nullptr),
                              flow);
    gst_video_decoder_drop_frame(element_, frame);
    return flow;
  }

  /// It offers the JPEG's own planes, and else gives the format that downstream likes best.
  GstFlowReturn negotiate(const mjpegd_jpeg& jpeg) {
    if (std::memcmp(&jpeg, &negotiated_, sizeof jpeg) == 0) return GST_FLOW_OK;
    gst_video_info_set_format(&stored_, format_as_stored(jpeg), jpeg.width, jpeg.height);
    set_jpeg_colours(stored_);
    const char* name = gst_video_format_to_string(GST_VIDEO_INFO_FORMAT(&stored_));
    GstCaps* allowed = gst_pad_get_allowed_caps(element_->srcpad);
    if (allowed != nullptr && gst_caps_is_empty(allowed) == FALSE) {
      GstCaps* own = gst_caps_new_simple("video/x-raw", "format", G_TYPE_STRING, name, nullptr);
      if (gst_caps_can_intersect(allowed, own) == FALSE) {
        allowed = gst_caps_fixate(allowed);
        name = gst_structure_get_string(gst_caps_get_structure(allowed, 0), "format");
      }
      gst_caps_unref(own);
    }
    GstVideoCodecState* output = gst_video_decoder_set_output_state(
        element_, gst_video_format_from_string(name), jpeg.width, jpeg.height, input_.get());
    if (allowed != nullptr) gst_caps_unref(allowed);
    set_jpeg_colours(output->info);
    if (output->info.par_n == output->info.par_d) {
      output->info.par_n = jpeg.aspect_numerator;
      output->info.par_d = jpeg.aspect_denominator;
    }
    output_ = output->info;
    gst_video_codec_state_unref(output);
    converter_.reset();
    if (gst_video_decoder_negotiate(element_) == FALSE)
      return GST_PAD_IS_FLUSHING(element_->srcpad) ? GST_FLOW_FLUSHING : GST_FLOW_NOT_NEGOTIATED;
    negotiated_ = jpeg;
    return GST_FLOW_OK;
  }

  bool fill(GstBuffer* buffer) {
    GstVideoFrame out{};
    if (gst_video_frame_map(&out, &output_, buffer, GST_MAP_WRITE) == FALSE) return false;
    const GstVideoFormat format = GST_VIDEO_INFO_FORMAT(&output_);
    const bool direct = format == GST_VIDEO_INFO_FORMAT(&stored_) || packed_name(format) != nullptr;
    const bool whole = direct ? decode_into(out) : convert_into(out);
    gst_video_frame_unmap(&out);
    return whole;
  }

  bool convert_into(GstVideoFrame& out) {
    if (!converter_) {
      GstVideoInfo like_output = stored_;
      like_output.fps_n = output_.fps_n;
      like_output.fps_d = output_.fps_d;
      like_output.interlace_mode = output_.interlace_mode;
      converter_.reset(gst_video_converter_new(&like_output, &output_, nullptr));
    }
    GstBuffer* between = gst_buffer_new_allocate(nullptr, stored_.size, nullptr);
    GstVideoFrame planes{};
    bool whole = gst_video_frame_map(&planes, &stored_, between, GST_MAP_READWRITE) != FALSE;
    if (whole) {
      whole = decode_into(planes);
      if (whole) gst_video_converter_frame(converter_.get(), &planes, &out);
      gst_video_frame_unmap(&planes);
    }
    gst_buffer_unref(between);
    return whole;
  }

  bool decode_into(GstVideoFrame& frame) {
    std::array<mjpegd_output, MJPEGD_MAX_PLANES> outputs{};
    const guint count = GST_VIDEO_FRAME_N_PLANES(&frame);
    for (guint p = 0; p < count; ++p) {
      const std::size_t stride = GST_VIDEO_FRAME_PLANE_STRIDE(&frame, p);
      outputs[p] = {frame.data[p], stride * GST_VIDEO_FRAME_COMP_HEIGHT(&frame, p), stride};
    }
    const char* name = packed_name(GST_VIDEO_FRAME_FORMAT(&frame));
    return mjpegd_decode(decoder_.get(), name != nullptr ? name : "planes", outputs.data(),
                         count) == 0;
  }

  // Only the streaming thread uses these.
  std::unique_ptr<mjpegd_decoder, void (*)(mjpegd_decoder*)> decoder_{mjpegd_decoder_create(1),
                                                                      mjpegd_decoder_destroy};
  std::unique_ptr<GstVideoCodecState, void (*)(GstVideoCodecState*)> input_{
      nullptr, gst_video_codec_state_unref};
  std::unique_ptr<GstVideoConverter, void (*)(GstVideoConverter*)> converter_{
      nullptr, gst_video_converter_free};
  std::size_t parsed_ = 0;  ///< So many bytes of the next JPEG are known to hold no end.
  mjpegd_jpeg negotiated_{};
  GstVideoInfo stored_{};
  GstVideoInfo output_{};
};

void JpegDecoder::describe(GstVideoDecoderClass* type) {
  gst_element_class_set_static_metadata(
      GST_ELEMENT_CLASS(type), "mjpegd JPEG decoder", "Codec/Decoder/Image",
      "Decodes baseline JPEG, in place of jpegdec", "The mjpegd project");
  add_pad(type, "sink", GST_PAD_SINK, gst_caps_from_string("image/jpeg"));
  add_pad(type, "src", GST_PAD_SRC, gst_caps_from_string(kDecodedCaps));
  add_properties(type, {idct_method_property()});

  type->set_format = [](GstVideoDecoder* self, GstVideoCodecState* state) -> gboolean {
    of(self).input_.reset(gst_video_codec_state_ref(state));
    of(self).negotiated_ = {};
    return TRUE;
  };
  // Buffers that come in time, as from a camera or a container, each hold one JPEG.
  type->sink_event = [](GstVideoDecoder* self, GstEvent* event) {
    if (GST_EVENT_TYPE(event) == GST_EVENT_SEGMENT) {
      const GstSegment* segment = nullptr;
      gst_event_parse_segment(event, &segment);
      gst_video_decoder_set_packetized(self, segment->format == GST_FORMAT_TIME);
    }
    return parent_class_->sink_event(self, event);
  };
  type->parse = [](GstVideoDecoder* self, GstVideoCodecFrame*, GstAdapter* adapter,
                   gboolean at_end) { return of(self).parse(adapter, at_end != FALSE); };
  type->handle_frame = [](GstVideoDecoder* self, GstVideoCodecFrame* frame) {
    return of(self).decode(frame);
  };
  type->flush = [](GstVideoDecoder* self) -> gboolean {
    of(self).parsed_ = 0;
    return TRUE;
  };
  type->stop = [](GstVideoDecoder* self) -> gboolean {
    of(self).parsed_ = 0;
    of(self).negotiated_ = {};
    of(self).input_.reset();
    return TRUE;
  };
}

}  // namespace

GType decoder_type() { return JpegDecoder::register_type("GstMjpegdDec", GST_TYPE_VIDEO_DECODER); }

}  // namespace mjpegd::gst
