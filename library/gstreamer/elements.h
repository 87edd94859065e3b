#pragma once

#include <gst/gst.h>

#include <string>

namespace mjpegd::gst {

GType encoder_type();
GType sink_type();

/// Each property can be read and written, and has static texts.
inline constexpr auto kUsualProperty =
    static_cast<GParamFlags>(G_PARAM_READWRITE | G_PARAM_STATIC_STRINGS);

/// It takes the caps over.
inline void add_pad_template(GstElementClass* element, const char* name, GstPadDirection direction,
                             GstCaps* caps) {
  gst_element_class_add_pad_template(element,
                                     gst_pad_template_new(name, direction, GST_PAD_ALWAYS, caps));
  gst_caps_unref(caps);
}

inline std::string string_of(const GValue* value) {
  const char* text = g_value_get_string(value);
  return text == nullptr ? "" : text;
}

}  // namespace mjpegd::gst
