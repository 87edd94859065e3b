#pragma once

#include <gst/gst.h>

#include <array>
#include <initializer_list>
#include <map>
#include <mutex>
#include <string>
#include <string_view>

namespace mjpegd::gst {

GType decoder_type();
GType encoder_type();
GType sink_type();

/// GObject sets each such property to its default when it makes an element.
inline constexpr int kUsualProperty =
    G_PARAM_READWRITE | G_PARAM_CONSTRUCT | G_PARAM_STATIC_STRINGS;

/// jpegenc and jpegdec have this property, so pipelines may set it.
inline GParamSpec* idct_method_property() {
  static const std::array<GEnumValue, 4> kMethods = {
      {{0, "Accurate", "islow"}, {1, "Fast", "ifast"}, {2, "Floating point", "float"}, {}}};
  static const GType kType = g_enum_register_static("GstMjpegdIdctMethod", kMethods.data());
  return g_param_spec_enum("idct-method", "IDCT method",
                           "It is ignored: the DCT is always accurate", kType, 1,
                           static_cast<GParamFlags>(kUsualProperty | GST_PARAM_MUTABLE_PLAYING));
}

/// Makes a GStreamer element of the class `Self`, which derives from this one. `Base` and
/// `BaseClass` are the structs of the element's parent type. `Self::describe(BaseClass*)` gives the
/// type its properties, pads and methods. The properties' values are kept here, for any thread.
template <class Self, class Base, class BaseClass>
class Element {
 public:
  static GType register_type(const char* name, GType parent) {
    static const GType kType = g_type_register_static_simple(
        parent, name, sizeof(BaseClass), init_class, sizeof(Instance), init_instance, {});
    return kType;
  }

 protected:
  static Self& of(void* element) { return *static_cast<Instance*>(element)->self; }

  static void add_properties(BaseClass* type, std::initializer_list<GParamSpec*> properties) {
    guint id = 0;
    for (GParamSpec* property : properties)
      g_object_class_install_property(G_OBJECT_CLASS(type), ++id, property);
  }

  /// It takes ownership of `caps`.
  static void add_pad(BaseClass* type, const char* name, GstPadDirection direction, GstCaps* caps) {
    gst_element_class_add_pad_template(GST_ELEMENT_CLASS(type),
                                       gst_pad_template_new(name, direction, GST_PAD_ALWAYS, caps));
    gst_caps_unref(caps);
  }

  [[nodiscard]] std::string text(const char* property) const {
    const std::scoped_lock lock(mutex_);
    const char* value = g_value_get_string(&values_.at(property));
    return value == nullptr ? "" : value;
  }
  [[nodiscard]] int number(const char* property) const {
    const std::scoped_lock lock(mutex_);
    return g_value_get_int(&values_.at(property));
  }
  [[nodiscard]] bool flag(const char* property) const {
    const std::scoped_lock lock(mutex_);
    return g_value_get_boolean(&values_.at(property)) != FALSE;
  }

  static inline BaseClass* parent_class_ = nullptr;
  Base* const element_;

 private:
  friend Self;

  explicit Element(Base* element) : element_(element) {}
  ~Element() {
    for (auto& [name, value] : values_) g_value_unset(&value);
  }

  struct Instance {
    Base base;
    Self* self;
  };

  static void init_instance(GTypeInstance* instance, gpointer /*type*/) {
    auto* element = reinterpret_cast<Instance*>(instance);
    element->self = new Self(&element->base);
  }

  static void init_class(gpointer type, gpointer /*data*/) {
    parent_class_ = static_cast<BaseClass*>(g_type_class_peek_parent(type));
    auto* object = static_cast<GObjectClass*>(type);
    object->finalize = [](GObject* element) {
      delete &of(element);
      G_OBJECT_CLASS(parent_class_)->finalize(element);
    };
    object->set_property = [](GObject* element, guint, const GValue* value, GParamSpec* property) {
      const std::scoped_lock lock(of(element).mutex_);
      GValue& kept = of(element).values_[property->name];
      g_value_unset(&kept);
      g_value_copy(value, g_value_init(&kept, property->value_type));
    };
    object->get_property = [](GObject* element, guint, GValue* value, GParamSpec* property) {
      const std::scoped_lock lock(of(element).mutex_);
      g_value_copy(&of(element).values_.at(property->name), value);
    };
    Self::describe(static_cast<BaseClass*>(type));
  }

  mutable std::mutex mutex_;
  /// A GstStructure would drop a path that is not valid UTF-8.
  std::map<std::string_view, GValue> values_;
};

}  // namespace mjpegd::gst
