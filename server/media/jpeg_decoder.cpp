#include "server/media/jpeg_decoder.h"

#include <fmt/format.h>
#include <turbojpeg.h>

#include <algorithm>
#include <array>
#include <memory>
#include <new>
#include <string_view>

#include "proto/jpeg_importer.h"
#include "proto/text.h"

namespace mjpegd {
namespace {

/// libjpeg-turbo warns of these too, though many cameras have them and the picture is whole.
bool is_harmless(std::string_view warning) {
  constexpr std::array kHarmless = {"extraneous bytes", "JFIF revision", "Invalid SOS parameters"};
  return std::ranges::any_of(
      kHarmless, [&](const char* words) { return warning.find(words) != std::string_view::npos; });
}

}  // namespace

Result<> decode_jpeg(const Frame& from, Frame& to) {
  // A decoder that is used again would keep the tables of the JPEG before.
  const std::unique_ptr<void, int (*)(void*)> decoder(tjInitDecompress(), tjDestroy);
  if (!decoder) throw std::bad_alloc();

  std::array<std::uint8_t*, 3> planes{};
  std::array<int, 3> strides{};
  for (int p = 0; p < to.layout.plane_count; ++p) {
    planes[p] = &to.bytes[to.layout.planes[p].offset];
    strides[p] = static_cast<int>(to.layout.planes[p].stride);
  }
  const auto [width, height] = Size{to.format.width, to.format.height};
  const int result =
      to.layout.plane_count == 3
          ? tjDecompressToYUVPlanes(decoder.get(), from.bytes.data(), from.bytes.size(),
                                    planes.data(), width, strides.data(), height,
                                    TJFLAG_ACCURATEDCT)
          : tjDecompress2(decoder.get(), from.bytes.data(), from.bytes.size(), planes[0], width,
                          strides[0], height,
                          to.format.pixels->channel_count() == 1 ? TJPF_GRAY : TJPF_RGB,
                          TJFLAG_ACCURATEDCT);
  if (result == 0) return {};
  const bool warning = tjGetErrorCode(decoder.get()) == TJERR_WARNING;
  const std::string_view reason = tjGetErrorStr2(decoder.get());
  if (warning && is_harmless(reason)) return {};
  return damaged_jpeg(fmt::format("can't be decoded ({})", one_line(reason)));
}

}  // namespace mjpegd
