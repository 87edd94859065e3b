#include "library/mjpegd.h"

#include <array>
#include <cstdio>
#include <cstring>
#include <exception>
#include <limits>

#include "library/client.h"
#include "library/decoding.h"
#include "library/encoding.h"
#include "library/keys.h"

namespace mjpegd::library {
namespace {

/// An array, since a string could not be allocated to report that memory has run out.
thread_local std::array<char, 1024> last_error{};

void report(const char* message, const char* cure = "") {
  std::snprintf(last_error.data(), last_error.size(), "%s%s", message, cure);
}

/// Gives the value of `step`. If that fails or throws, it sets the last error and gives `failure`.
template <class T, class Step>
T attempt(T failure, const Step& step) noexcept {
  try {
    const Result<T> outcome = step();
    if (outcome) return *outcome;
    report(outcome.error().message.c_str());
  } catch (const std::exception& exception) {
    report(exception.what(), ": free some memory, or ask for fewer threads");
  } catch (...) {
    report("an unknown failure");
  }
  return failure;
}

Error misuse(const char* message) { return {Error::Code::bad_option, message}; }

Result<Setup> setup_of(const char* keys) {
  return parse_keys(keys == nullptr ? ""
                                    : std::string_view(keys, strnlen(keys, kMaxKeysBytes + 1)));
}

}  // namespace
}  // namespace mjpegd::library

using namespace mjpegd;
using namespace mjpegd::library;

mjpegd_encoder* mjpegd_create(const char* keys) {
  return attempt<mjpegd_encoder*>(nullptr, [&]() -> Result<mjpegd_encoder*> {
    Setup setup = TRY(setup_of(keys));
    // It has no limit, and only counts for mjpegd_memory_held().
    setup.backend.memory =
        std::make_shared<MemoryBudget>(std::numeric_limits<std::ptrdiff_t>::max());
    std::unique_ptr<Backend> backend = TRY(make_backend(setup.backend));
    return new mjpegd_encoder(setup, std::move(backend), setup.backend.memory);
  });
}

int mjpegd_encode(mjpegd_encoder* encoder, const mjpegd_plane* planes, size_t plane_count,
                  const unsigned char** bytes, size_t* size) {
  if (bytes != nullptr) *bytes = nullptr;
  if (size != nullptr) *size = 0;
  return attempt(-1, [&]() -> Result<int> {
    if (encoder == nullptr || planes == nullptr || bytes == nullptr || size == nullptr)
      return misuse("mjpegd_encode got NULL: give an encoder, planes, and places for the result");
    const std::span<const std::uint8_t> encoded = TRY(encoder->encode({planes, plane_count}));
    *bytes = encoded.data();
    *size = encoded.size();
    return 0;
  });
}

int mjpegd_resize(mjpegd_encoder* encoder, int width, int height) {
  return attempt(-1, [&]() -> Result<int> {
    if (encoder == nullptr) return misuse("mjpegd_resize got NULL: give an encoder");
    TRY(encoder->resize({width, height}));
    return 0;
  });
}

int mjpegd_set_metadata(mjpegd_encoder* encoder, const void* exif, size_t exif_size,
                        const void* icc_profile, size_t icc_profile_size) {
  return attempt(-1, [&]() -> Result<int> {
    if (encoder == nullptr || (exif == nullptr && exif_size > 0) ||
        (icc_profile == nullptr && icc_profile_size > 0))
      return misuse("mjpegd_set_metadata got NULL: give an encoder, and a size of 0 with NULL");
    TRY(encoder->set_metadata({static_cast<const char*>(exif), exif_size},
                              {static_cast<const char*>(icc_profile), icc_profile_size}));
    return 0;
  });
}

size_t mjpegd_memory_held(const mjpegd_encoder* encoder) {
  return encoder == nullptr ? 0 : encoder->memory_held();
}

int mjpegd_last_picture(const mjpegd_encoder* encoder, mjpegd_picture* picture) {
  if (encoder == nullptr || picture == nullptr || encoder->latest().bytes.empty()) {
    report(
        "mjpegd_last_picture has nothing to tell: give an encoder that has just encoded, and a "
        "place for the result");
    return -1;
  }
  const FrameFormat& format = encoder->latest().format;
  *picture = {format.width, format.height, format.pixel_aspect.numerator,
              format.pixel_aspect.denominator};
  return 0;
}

int mjpegd_plane_shapes(const char* keys, mjpegd_plane_shape shapes[MJPEGD_MAX_PLANES]) {
  return attempt(-1, [&]() -> Result<int> {
    if (shapes == nullptr)
      return misuse("mjpegd_plane_shapes got NULL: give a place for the result");
    const Setup setup = TRY(setup_of(keys));
    const auto& [format, layout, guessed] = setup.input;
    const bool words =
        format.pixels->depth > 8 || format.pixels->packing == PixelFormat::Packing::rgb565;
    for (int p = 0; p < layout.plane_count; ++p) {
      shapes[p] = {static_cast<std::size_t>(layout.planes[p].rows) * format.bands,
                   layout.planes[p].row_bytes, words ? 2U : 1U};
    }
    return layout.plane_count;
  });
}

void mjpegd_destroy(mjpegd_encoder* encoder) { delete encoder; }

mjpegd_decoder* mjpegd_decoder_create(int threads) {
  return attempt<mjpegd_decoder*>(nullptr, [&]() -> Result<mjpegd_decoder*> {
    if (threads < 1 || threads > kMaxThreads)
      return misuse("threads is out of range: give 1 to 1024");
    std::unique_ptr<Backend> helpers;
    if (threads > 1) helpers = TRY(make_backend({.name = "cpu", .threads = threads - 1}));
    return new mjpegd_decoder(std::move(helpers));
  });
}

int mjpegd_decoder_open(mjpegd_decoder* decoder, const void* bytes, size_t size, int shrink,
                        mjpegd_jpeg* jpeg) {
  return attempt(-1, [&]() -> Result<int> {
    if (decoder == nullptr || bytes == nullptr || jpeg == nullptr)
      return misuse(
          "mjpegd_decoder_open got NULL: give a decoder, bytes, and a place for the result");
    *jpeg = TRY(decoder->open({static_cast<const char*>(bytes), size}, shrink));
    return 0;
  });
}

int mjpegd_decode(mjpegd_decoder* decoder, const char* format, const mjpegd_output* outputs,
                  size_t output_count) {
  return attempt(-1, [&]() -> Result<int> {
    if (decoder == nullptr || format == nullptr || outputs == nullptr)
      return misuse("mjpegd_decode got NULL: give a decoder, a format and outputs");
    TRY(decoder->decode(format, {outputs, output_count}));
    return 0;
  });
}

void mjpegd_decoder_destroy(mjpegd_decoder* decoder) { delete decoder; }

mjpegd_client* mjpegd_client_create(const char* keys) {
  return attempt<mjpegd_client*>(nullptr, [&] {
    return new ProducerClient(keys == nullptr ? "" : keys, /*frames_back=*/false);
  });
}

int mjpegd_client_receive(mjpegd_client* client, const void* bytes, size_t size) {
  return attempt(-1, [&] {
    static_cast<ProducerClient*>(client)->receive({static_cast<const char*>(bytes), size});
    return 0;
  });
}

const char* mjpegd_client_end(mjpegd_client* client) {
  return static_cast<ProducerClient*>(client)->end();
}

void mjpegd_client_destroy(mjpegd_client* client) { delete static_cast<ProducerClient*>(client); }

const char* mjpegd_frame_marker(const int64_t* pts, size_t jpeg_size, const char* meta) {
  thread_local Result<std::string> line;
  return attempt<const char*>(nullptr, [&]() -> Result<const char*> {
    line = frame_marker(pts == nullptr ? std::nullopt : std::optional(*pts), jpeg_size,
                        meta == nullptr ? "" : meta);
    if (!line) return line.error();
    return line->c_str();
  });
}

const char* mjpegd_last_error() { return last_error.data(); }
