// The extension mjpegd._native: the functions of mjpegd.h as Python objects, on the stable ABI.
// mjpegd/_native.pyi has their signatures.
//
// Nothing here has a destructor, since Python ends a daemon thread at exit by unwinding it from
// where it asks for the GIL. The formats with '#' and Py_RETURN_NONE are avoided too, because later
// headers compile them to code that is wrong on Python 3.11.

#include <Python.h>

#include <array>
#include <cstdint>

#include "library/mjpegd.h"

namespace {

/// A Python object that owns an object of the library.
template <class T>
struct Owner {
  PyObject head;
  T* owned;
};

template <class T>
T*& owned_by(PyObject* self) {
  return reinterpret_cast<Owner<T>*>(self)->owned;
}

PyObject* none() { return Py_NewRef(Py_None); }

/// A message may have been cut inside a character, or come from a daemon.
PyObject* text_of(const char* text) { return PyUnicode_FromFormat("%s", text); }

PyObject* raise_last_error(PyObject* kind) { return PyErr_Format(kind, "%s", mjpegd_last_error()); }

PyObject* raise_package_error() {
  PyObject* const errors = PyImport_ImportModule("mjpegd._errors");
  PyObject* const kind = errors == nullptr ? nullptr : PyObject_GetAttrString(errors, "Error");
  if (kind != nullptr) raise_last_error(kind);
  Py_XDECREF(kind);
  Py_XDECREF(errors);
  return nullptr;
}

template <class Work>
auto without_gil(const Work& work) {
  PyThreadState* const thread = PyEval_SaveThread();
  const auto result = work();
  PyEval_RestoreThread(thread);
  return result;
}

/// Makes an object of `type` around what `create` gives, and raises `failure` if that is null.
template <class T, class Create>
PyObject* make_owner(PyTypeObject* type, PyObject* failure, const Create& create) {
  PyObject* const self = PyType_GenericAlloc(type, 0);
  if (self == nullptr) return nullptr;
  owned_by<T>(self) = create();
  if (owned_by<T>(self) != nullptr) return self;
  Py_DECREF(self);
  return raise_last_error(failure);
}

template <class T, void (*destroy)(T*)>
void free_owner(PyObject* self) {
  PyTypeObject* const type = Py_TYPE(self);
  destroy(owned_by<T>(self));
  PyObject_Free(self);
  Py_DECREF(reinterpret_cast<PyObject*>(type));
}

/// Reads a list of addresses, sizes and strides. It gives their number, or -1 after an exception.
template <class Plane>
Py_ssize_t read_planes(PyObject* list, std::array<Plane, MJPEGD_MAX_PLANES>& planes) {
  const Py_ssize_t count = PyList_Size(list);
  if (count > MJPEGD_MAX_PLANES) {
    PyErr_SetString(PyExc_ValueError, "there are too many planes");
    return -1;
  }
  for (Py_ssize_t p = 0; p < count; ++p) {
    PyObject* address = nullptr;
    Py_ssize_t size = 0;
    Py_ssize_t stride = 0;
    if (PyArg_ParseTuple(PyList_GetItem(list, p), "Onn", &address, &size, &stride) == 0) return -1;
    planes[p] = {PyLong_AsVoidPtr(address), static_cast<size_t>(size), static_cast<size_t>(stride)};
  }
  return PyErr_Occurred() == nullptr ? count : -1;
}

PyObject* encoder_new(PyTypeObject* type, PyObject* arguments, PyObject* /*keywords*/) {
  const char* keys = nullptr;
  if (PyArg_ParseTuple(arguments, "s", &keys) == 0) return nullptr;
  return make_owner<mjpegd_encoder>(
      type, PyExc_ValueError, [&] { return without_gil([&] { return mjpegd_create(keys); }); });
}

PyObject* encoder_encode(PyObject* self, PyObject* arguments) {
  int width = 0;
  int height = 0;
  PyObject* list = nullptr;
  PyObject* exif = nullptr;
  PyObject* profile = nullptr;
  if (PyArg_ParseTuple(arguments, "iiOSS", &width, &height, &list, &exif, &profile) == 0)
    return nullptr;
  std::array<mjpegd_plane, MJPEGD_MAX_PLANES> planes{};
  const Py_ssize_t count = read_planes(list, planes);
  if (count < 0) return nullptr;

  mjpegd_encoder* const encoder = owned_by<mjpegd_encoder>(self);
  if (mjpegd_resize(encoder, width, height) != 0 ||
      mjpegd_set_metadata(encoder, PyBytes_AsString(exif), PyBytes_Size(exif),
                          PyBytes_AsString(profile), PyBytes_Size(profile)) != 0)
    return raise_last_error(PyExc_ValueError);
  const unsigned char* bytes = nullptr;
  size_t size = 0;
  if (without_gil([&] { return mjpegd_encode(encoder, planes.data(), count, &bytes, &size); }) != 0)
    return raise_package_error();
  return PyBytes_FromStringAndSize(reinterpret_cast<const char*>(bytes),
                                   static_cast<Py_ssize_t>(size));
}

PyObject* encoder_memory_held(PyObject* self, PyObject* /*nothing*/) {
  return PyLong_FromSize_t(mjpegd_memory_held(owned_by<mjpegd_encoder>(self)));
}

PyObject* encoder_abandon(PyObject* self, PyObject* /*nothing*/) {
  owned_by<mjpegd_encoder>(self) = nullptr;
  return none();
}

PyObject* decoder_new(PyTypeObject* type, PyObject* /*arguments*/, PyObject* /*keywords*/) {
  return make_owner<mjpegd_decoder>(type, PyExc_MemoryError,
                                    [] { return mjpegd_decoder_create(1); });
}

PyObject* decoder_open(PyObject* self, PyObject* arguments) {
  Py_buffer bytes;
  int shrink = 0;
  if (PyArg_ParseTuple(arguments, "y*i", &bytes, &shrink) == 0) return nullptr;
  mjpegd_jpeg jpeg{};
  const int status =
      mjpegd_decoder_open(owned_by<mjpegd_decoder>(self), bytes.buf, bytes.len, shrink, &jpeg);
  PyBuffer_Release(&bytes);
  if (status != 0) return raise_last_error(PyExc_ValueError);
  return Py_BuildValue("(ii)(ii)i", jpeg.height, jpeg.width, jpeg.chroma_height, jpeg.chroma_width,
                       jpeg.plane_count);
}

PyObject* decoder_decode(PyObject* self, PyObject* arguments) {
  const char* format = nullptr;
  PyObject* list = nullptr;
  if (PyArg_ParseTuple(arguments, "sO", &format, &list) == 0) return nullptr;
  std::array<mjpegd_output, MJPEGD_MAX_PLANES> outputs{};
  const Py_ssize_t count = read_planes(list, outputs);
  if (count < 0) return nullptr;
  mjpegd_decoder* const decoder = owned_by<mjpegd_decoder>(self);
  if (without_gil([&] { return mjpegd_decode(decoder, format, outputs.data(), count); }) != 0)
    return raise_last_error(PyExc_ValueError);
  return none();
}

PyObject* client_new(PyTypeObject* type, PyObject* arguments, PyObject* /*keywords*/) {
  const char* keys = nullptr;
  if (PyArg_ParseTuple(arguments, "s", &keys) == 0) return nullptr;
  return make_owner<mjpegd_client>(type, PyExc_MemoryError,
                                   [&] { return mjpegd_client_create(keys); });
}

PyObject* client_receive(PyObject* self, PyObject* data) {
  char* bytes = nullptr;
  Py_ssize_t size = 0;
  if (PyBytes_AsStringAndSize(data, &bytes, &size) != 0) return nullptr;
  if (mjpegd_client_receive(owned_by<mjpegd_client>(self), bytes, size) != 0)
    return raise_last_error(PyExc_MemoryError);
  return none();
}

PyObject* client_end(PyObject* self, PyObject* /*nothing*/) {
  return PyBytes_FromString(mjpegd_client_end(owned_by<mjpegd_client>(self)));
}

/// Gives a field of the client, as `convert` makes it.
template <auto field, auto convert>
PyObject* client_field(PyObject* self, void* /*closure*/) {
  return convert(owned_by<mjpegd_client>(self)->*field);
}

PyObject* address_of(PyObject* /*module*/, PyObject* array) {
  Py_buffer buffer;
  if (PyObject_GetBuffer(array, &buffer, PyBUF_STRIDES) != 0) return nullptr;
  void* const address = buffer.buf;
  PyBuffer_Release(&buffer);
  return PyLong_FromVoidPtr(address);
}

PyObject* plane_shapes(PyObject* /*module*/, PyObject* arguments) {
  const char* keys = nullptr;
  if (PyArg_ParseTuple(arguments, "s", &keys) == 0) return nullptr;
  std::array<mjpegd_plane_shape, MJPEGD_MAX_PLANES> shapes{};
  const int count = mjpegd_plane_shapes(keys, shapes.data());
  if (count < 0) return raise_last_error(PyExc_ValueError);
  PyObject* list = PyList_New(count);
  for (int p = 0; list != nullptr && p < count; ++p) {
    PyObject* const shape = Py_BuildValue("nnn", static_cast<Py_ssize_t>(shapes[p].rows),
                                          static_cast<Py_ssize_t>(shapes[p].row_bytes),
                                          static_cast<Py_ssize_t>(shapes[p].sample_bytes));
    if (shape == nullptr || PyList_SetItem(list, p, shape) != 0) Py_CLEAR(list);
  }
  return list;
}

PyObject* frame_marker(PyObject* /*module*/, PyObject* arguments) {
  PyObject* time = nullptr;
  Py_ssize_t jpeg_size = 0;
  const char* meta = nullptr;
  if (PyArg_ParseTuple(arguments, "Onz", &time, &jpeg_size, &meta) == 0) return nullptr;
  const std::int64_t pts = time == Py_None ? 0 : PyLong_AsLongLong(time);
  if (PyErr_Occurred() != nullptr) return nullptr;
  const char* const line = mjpegd_frame_marker(time == Py_None ? nullptr : &pts, jpeg_size, meta);
  return line == nullptr ? raise_last_error(PyExc_ValueError) : PyBytes_FromString(line);
}

PyMethodDef encoder_methods[] = {{"encode", encoder_encode, METH_VARARGS},
                                 {"memory_held", encoder_memory_held, METH_NOARGS},
                                 {"abandon", encoder_abandon, METH_NOARGS},
                                 {}};

PyMethodDef decoder_methods[] = {
    {"open", decoder_open, METH_VARARGS}, {"decode", decoder_decode, METH_VARARGS}, {}};

PyMethodDef client_methods[] = {
    {"receive", client_receive, METH_O}, {"end", client_end, METH_NOARGS}, {}};

PyGetSetDef client_fields[] = {{"hello", client_field<&mjpegd_client::hello, PyBytes_FromString>},
                               {"state", client_field<&mjpegd_client::state, PyLong_FromLong>},
                               {"wanted", client_field<&mjpegd_client::wanted, PyBool_FromLong>},
                               {"code", client_field<&mjpegd_client::code, text_of>},
                               {"message", client_field<&mjpegd_client::message, text_of>},
                               {}};

PyMethodDef module_functions[] = {{"address_of", address_of, METH_O},
                                  {"plane_shapes", plane_shapes, METH_VARARGS},
                                  {"frame_marker", frame_marker, METH_VARARGS},
                                  {}};

template <class T, void (*destroy)(T*)>
bool add_type(PyObject* module, const char* name, newfunc create, PyMethodDef* methods,
              PyGetSetDef* fields = nullptr) {
  std::array<PyType_Slot, 5> slots = {
      {{Py_tp_new, reinterpret_cast<void*>(create)},
       {Py_tp_dealloc, reinterpret_cast<void*>(free_owner<T, destroy>)},
       {Py_tp_methods, methods}}};
  if (fields != nullptr) slots[3] = {Py_tp_getset, fields};
  PyType_Spec spec = {name, sizeof(Owner<T>), 0, Py_TPFLAGS_DEFAULT | Py_TPFLAGS_IMMUTABLETYPE,
                      slots.data()};
  PyObject* const type = PyType_FromSpec(&spec);
  const bool added =
      type != nullptr && PyModule_AddType(module, reinterpret_cast<PyTypeObject*>(type)) == 0;
  Py_XDECREF(type);
  return added;
}

int fill_module(PyObject* module) {
  const bool filled =
      add_type<mjpegd_encoder, mjpegd_destroy>(module, "mjpegd._native.Encoder", encoder_new,
                                               encoder_methods) &&
      add_type<mjpegd_decoder, mjpegd_decoder_destroy>(module, "mjpegd._native.Decoder",
                                                       decoder_new, decoder_methods) &&
      add_type<mjpegd_client, mjpegd_client_destroy>(module, "mjpegd._native.Client", client_new,
                                                     client_methods, client_fields) &&
      PyModule_AddStringConstant(module, "VERSION", MJPEGD_VERSION) == 0;
  return filled ? 0 : -1;
}

PyModuleDef_Slot module_slots[] = {{Py_mod_exec, reinterpret_cast<void*>(fill_module)}, {}};

PyModuleDef module_definition = {.m_base = PyModuleDef_HEAD_INIT,
                                 .m_name = "mjpegd._native",
                                 .m_methods = module_functions,
                                 .m_slots = module_slots};

}  // namespace

PyMODINIT_FUNC PyInit__native() { return PyModuleDef_Init(&module_definition); }
