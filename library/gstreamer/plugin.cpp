#include "library/gstreamer/elements.h"

namespace {

gboolean register_elements(GstPlugin* plugin) {
  // They are used only where they are named, so installing them changes no other program.
  return gst_element_register(plugin, "mjpegddec", GST_RANK_NONE, mjpegd::gst::decoder_type()) &&
         gst_element_register(plugin, "mjpegdenc", GST_RANK_NONE, mjpegd::gst::encoder_type()) &&
         gst_element_register(plugin, "mjpegdsink", GST_RANK_NONE, mjpegd::gst::sink_type());
}

}  // namespace

GST_PLUGIN_DEFINE(GST_VERSION_MAJOR, GST_VERSION_MINOR, mjpegd,
                  "Fast JPEG encoding and decoding, and publishing to an mjpegd daemon",
                  register_elements, MJPEGD_VERSION, GST_LICENSE_UNKNOWN, "mjpegd", "mjpegd")
