#include "server/pictures/jpeg_decoder.h"

#include <fmt/core.h>
#include <turbojpeg.h>

#include <algorithm>
#include <array>
#include <csetjmp>
#include <cstdio>
#include <memory>
#include <new>
#include <optional>
#include <string>

#include "backends/registry.h"
#include "encoder/base/text.h"
#include "encoder/jpeg/decoder.h"
#include "encoder/jpeg/scanner.h"
#include "proto/jpeg_importer.h"

// libjpeg's headers need <cstdio> and each other, in this order.
// clang-format off
#include <jpeglib.h>
#include <jerror.h>
// clang-format on

namespace mjpegd {
namespace {

struct JpegReading {
  jpeg_decompress_struct decoder{};
  jpeg_error_mgr errors{};
  bool masked = false;
  std::jmp_buf escape{};
  std::array<char, JMSG_LENGTH_MAX> reason{};
};

[[noreturn]] void stop_reading(j_common_ptr decoder) {
  auto& reading = *static_cast<JpegReading*>(decoder->client_data);
  decoder->err->format_message(decoder, reading.reason.data());
  std::longjmp(reading.escape, 1);  // NOLINT(cert-err52-cpp): libjpeg has no other way out.
}

void stop_at_damage(j_common_ptr decoder, int level) {
  // If blocks are missing at the end of the bytes, another warning follows.
  constexpr std::array kQuirks = {JWRN_JPEG_EOF, JWRN_EXTRANEOUS_DATA, JWRN_JFIF_MAJOR,
                                  JWRN_NOT_SEQUENTIAL, JWRN_ADOBE_XFORM};
  const bool warning = level < 0;
  const jpeg_error_mgr& message = *decoder->err;
  const bool moved = static_cast<JpegReading*>(decoder->client_data)->masked &&
                     message.msg_code == JWRN_EXTRANEOUS_DATA &&
                     message.msg_parm.i[0] > jpeg::kMostSurplusBytes;
  if (moved || (warning && std::ranges::count(kQuirks, message.msg_code) == 0))
    stop_reading(decoder);
}

/// The jump passes over destructors, so nothing here may have one.
bool read_scans(JpegReading& reading, std::span<const std::uint8_t> jpeg) {
  jpeg_decompress_struct& decoder = reading.decoder;
  if (setjmp(reading.escape) != 0) return false;  // NOLINT(cert-err52-cpp)
  jpeg_create_decompress(&decoder);
  jpeg_mem_src(&decoder, jpeg.data(), jpeg.size());
  jpeg_read_header(&decoder, TRUE);
  // At this size and in grey, there is little to do but to read the codes.
  decoder.scale_denom = 8;
  if (decoder.jpeg_color_space == JCS_YCbCr) decoder.out_color_space = JCS_GRAYSCALE;
  jpeg_start_decompress(&decoder);
  JSAMPARRAY row = decoder.mem->alloc_sarray(reinterpret_cast<j_common_ptr>(&decoder), JPOOL_IMAGE,
                                             decoder.output_width * decoder.output_components, 1);
  while (decoder.output_scanline < decoder.output_height) jpeg_read_scanlines(&decoder, row, 1);
  if (reading.masked) jpeg_finish_decompress(&decoder);
  return true;
}

/// Has libjpeg read all the scans, and gives its reason if it can't.
std::optional<std::string> find_jpeg_damage(std::span<const std::uint8_t> jpeg, bool masked) {
  JpegReading reading = {.masked = masked};
  reading.decoder.err = jpeg_std_error(&reading.errors);
  reading.decoder.client_data = &reading;
  reading.errors.error_exit = stop_reading;
  reading.errors.emit_message = stop_at_damage;
  const bool whole = read_scans(reading, jpeg);
  jpeg_destroy_decompress(&reading.decoder);
  if (whole) return {};
  return reading.reason.data();
}

/// Judges a JPEG after TurboJPEG's `decoder` has reported a fault in it. It fails if any block is
/// missing or can't be read, and succeeds if there is only padding or another quirk.
Result<> check_jpeg_damage(void* decoder, std::span<const std::uint8_t> jpeg, bool masked) {
  // TurboJPEG tells only of its first warning, and a harmless one may hide damage.
  const std::optional<std::string> damage = tjGetErrorCode(decoder) == TJERR_WARNING
                                                ? find_jpeg_damage(jpeg, masked)
                                                : tjGetErrorStr2(decoder);
  if (!damage) return {};
  return damaged_jpeg(fmt::format("can't be decoded ({})", one_line(*damage)));
}

using Decompressor = std::unique_ptr<void, int (*)(void*)>;

/// Each JPEG gets a new one, since one that is used again keeps the tables of the JPEG before.
Decompressor make_decompressor() {
  Decompressor decoder(tjInitDecompress(), tjDestroy);
  if (!decoder) throw std::bad_alloc();
  return decoder;
}

using Planes = std::array<jpeg::OutputRows, 3>;

Result<> decode_with_libjpeg(std::string_view jpeg, const Planes& planes, Size size, int pixels,
                             bool masked) {
  const Decompressor decoder = make_decompressor();
  const std::span<const std::uint8_t> bytes = bytes_of(jpeg);
  std::array<std::uint8_t*, 3> firsts{};
  std::array<int, 3> strides{};
  std::ranges::transform(planes, firsts.begin(), &jpeg::OutputRows::first);
  std::ranges::transform(planes, strides.begin(), &jpeg::OutputRows::stride);
  const int result =
      firsts[1] != nullptr
          ? tjDecompressToYUVPlanes(decoder.get(), bytes.data(), bytes.size(), firsts.data(),
                                    size.width, strides.data(), size.height, TJFLAG_ACCURATEDCT)
          : tjDecompress2(decoder.get(), bytes.data(), bytes.size(), firsts[0], size.width,
                          strides[0], size.height, pixels, TJFLAG_ACCURATEDCT);
  return result == 0 ? Result<>() : check_jpeg_damage(decoder.get(), bytes, masked);
}

/// The JPEG goes to every `step`-th row of the frame, from `first_row`.
Result<> decode_rows(std::string_view jpeg, const JpegDecoding& how, Frame& to, int first_row,
                     int step) {
  Planes planes;
  for (int p = 0; p < to.layout.plane_count; ++p) {
    const FrameLayout::Plane& plane = to.layout.planes[p];
    planes[p] = {&to.bytes[plane.offset + first_row * plane.stride], step * plane.stride};
  }
  const bool rgb = to.format.pixels->family == PixelFormat::Family::rgb;
  const Result<jpeg::BaselineJpeg> baseline = jpeg::BaselineJpeg::read(jpeg);
  if (!baseline)
    return decode_with_libjpeg(jpeg, planes, {to.format.width, to.format.height / step},
                               rgb ? TJPF_RGB : TJPF_GRAY, how.masked);
  // Only a large frame is worth sharing. It also gets a decoder of its own, because what a thread
  // keeps between frames is outside the budget.
  constexpr std::size_t kLarge = 4'000'000;
  const auto [width, height] = baseline->size;
  const bool large = std::max(std::size_t{1} * width * height, jpeg.size()) >= kLarge;
  WorkerPool* const workers = large ? how.workers : nullptr;
  thread_local jpeg::Decoder kept(decode_kernels());
  std::optional<jpeg::Decoder> own;
  jpeg::Decoder& decoder = large ? own.emplace(decode_kernels()) : kept;
  TRY(rgb ? decoder.to_rgb(*baseline, jpeg::RgbOrder::rgb, planes[0], how.shrink, workers)
          : decoder.to_planes(*baseline, planes, how.shrink, workers));
  return how.masked ? decoder.check_no_surplus() : Result<>();
}

}  // namespace

Result<> decode_jpeg(const Frame& from, const JpegDecoding& how, Frame& to) {
  const std::string_view jpeg = text_of(from.bytes);
  if (from.format.jpeg != Jpeg::two_fields) return decode_rows(jpeg, how, to, 0, 1);
  JpegScanner scanner;
  scanner.scan(jpeg);
  const std::size_t length = scanner.info().length;
  const int first_row = from.format.interlacing == Interlacing::top_field_first ? 0 : 1;
  TRY(decode_rows(jpeg.substr(0, length), how, to, first_row, 2));
  return decode_rows(jpeg.substr(length), how, to, 1 - first_row, 2);
}

Result<> decode_inks(std::span<const std::uint8_t> jpeg, Size size, std::uint8_t* inks) {
  const Decompressor decoder = make_decompressor();
  const int result = tjDecompress2(decoder.get(), jpeg.data(), jpeg.size(), inks, size.width, 0,
                                   size.height, TJPF_CMYK, TJFLAG_ACCURATEDCT);
  return result == 0 ? Result<>() : check_jpeg_damage(decoder.get(), jpeg, /*masked=*/false);
}

}  // namespace mjpegd
