// The calls that this library exports. Each calls the real one, and has its picture taken over.

#include <dlfcn.h>

#include <cstdint>
#include <cstdio>
#include <cstdlib>

#include "library/preload/takeover.h"

namespace mjpegd::preload {
namespace {

/// Looks for `name` in the library that holds `address`, and in those that it depends on.
void* find_near(const void* address, const char* name) {
  Dl_info place{};
  if (dladdr(address, &place) == 0) return nullptr;
  // The library must stay loaded from now on, since its function is remembered.
  void* library = dlopen(place.dli_fname, RTLD_LAZY | RTLD_NOLOAD | RTLD_NODELETE);
  if (library == nullptr) return nullptr;
  void* found = dlsym(library, name);
  dlclose(library);
  // From the program itself, the search would lead back here.
  Dl_info own{};
  dladdr(reinterpret_cast<void*>(&find_near), &own);
  return dladdr(found, &place) != 0 && place.dli_fbase != own.dli_fbase ? found : nullptr;
}

/// The real function that `Export` stands in for. A process may have several copies of libjpeg, and
/// RTLD_NEXT does not see one that `dlopen` brought. The right one is the one that made the object.
template <auto Export>
auto find_real(const char* name, const abi::Common* object, const void* caller) {
  thread_local const void* known_maker = nullptr;
  thread_local void* known = nullptr;
  const void* maker = object != nullptr && object->mem != nullptr
                          ? reinterpret_cast<void*>(object->mem->alloc_small)
                          : nullptr;
  if (maker != known_maker) {
    known = find_near(maker, name);
    known_maker = known != nullptr ? maker : nullptr;
  }
  void* real = known != nullptr ? known : find_near(caller, name);
  if (real == nullptr) real = dlsym(RTLD_NEXT, name);
  if (real == nullptr) {
    std::fprintf(stderr, "mjpegd: %s was called, and no library has it: run without mjpegd\n",
                 name);
    std::abort();
  }
  return reinterpret_cast<decltype(Export)>(real);
}

/// A TurboJPEG handle starts with a libjpeg object, whose error manager lies in the handle too.
/// Null for a handle that is not like that, such as one that only decompresses.
abi::Common* object_in(void* handle) {
  constexpr std::uintptr_t kMostHandleBytes = 4096;
  auto* object = static_cast<abi::Common*>(handle);
  if (object == nullptr) return nullptr;
  const std::uintptr_t offset =
      reinterpret_cast<std::uintptr_t>(object->err) - reinterpret_cast<std::uintptr_t>(object);
  return offset < kMostHandleBytes ? object : nullptr;
}

void on_first_rows(abi::Common* object) {
  object->progress = nullptr;
  take_over(*object);
}

/// TurboJPEG has a libjpeg of its own inside, whose calls can't be intercepted. But that reports
/// its progress just before it takes the first rows, which is the time to take over.
template <auto Export, class... Arguments>
[[gnu::always_inline]] inline int call_turbo(const char* name, void* handle,
                                             Arguments... arguments) {
  abi::Common* object = object_in(handle);
  const auto real = find_real<Export>(name, object, __builtin_return_address(0));
  // These calls also call each other, and then the monitor is set already.
  if (object == nullptr || object->progress != nullptr) return real(handle, arguments...);
  abi::ProgressManager monitor = {on_first_rows};
  object->progress = &monitor;
  const int result = real(handle, arguments...);
  object->progress = nullptr;
  return result;
}

}  // namespace

#pragma GCC visibility push(default)
extern "C" {

void jpeg_start_compress(abi::Common* object, abi::Boolean write_all_tables) {
  find_real<jpeg_start_compress>(__func__, object, __builtin_return_address(0))(object,
                                                                                write_all_tables);
  // A monitor of ours means a TurboJPEG that was linked with a shared libjpeg.
  if (object->progress == nullptr || object->progress->progress_monitor != on_first_rows)
    take_over(*object);
}

int tjCompress(void* handle, void* pixels, int width, int pitch, int height, int pixel_size,
               void* jpeg, void* size, int sampling, int quality, int flags) {
  return call_turbo<tjCompress>(__func__, handle, pixels, width, pitch, height, pixel_size, jpeg,
                                size, sampling, quality, flags);
}

int tjCompress2(void* handle, void* pixels, int width, int pitch, int height, int format,
                void* jpeg, void* size, int sampling, int quality, int flags) {
  return call_turbo<tjCompress2>(__func__, handle, pixels, width, pitch, height, format, jpeg, size,
                                 sampling, quality, flags);
}

int tjCompressFromYUV(void* handle, void* yuv, int width, int align, int height, int sampling,
                      void* jpeg, void* size, int quality, int flags) {
  return call_turbo<tjCompressFromYUV>(__func__, handle, yuv, width, align, height, sampling, jpeg,
                                       size, quality, flags);
}

int tjCompressFromYUVPlanes(void* handle, void* planes, int width, void* strides, int height,
                            int sampling, void* jpeg, void* size, int quality, int flags) {
  return call_turbo<tjCompressFromYUVPlanes>(__func__, handle, planes, width, strides, height,
                                             sampling, jpeg, size, quality, flags);
}

int tj3Compress8(void* handle, void* pixels, int width, int pitch, int height, int format,
                 void* jpeg, void* size) {
  return call_turbo<tj3Compress8>(__func__, handle, pixels, width, pitch, height, format, jpeg,
                                  size);
}

int tj3CompressFromYUV8(void* handle, void* yuv, int width, int align, int height, void* jpeg,
                        void* size) {
  return call_turbo<tj3CompressFromYUV8>(__func__, handle, yuv, width, align, height, jpeg, size);
}

int tj3CompressFromYUVPlanes8(void* handle, void* planes, int width, void* strides, int height,
                              void* jpeg, void* size) {
  return call_turbo<tj3CompressFromYUVPlanes8>(__func__, handle, planes, width, strides, height,
                                               jpeg, size);
}

}  // extern "C"
#pragma GCC visibility pop

}  // namespace mjpegd::preload
