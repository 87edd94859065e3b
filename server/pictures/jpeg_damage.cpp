#include "server/pictures/jpeg_damage.h"

#include <fmt/core.h>
#include <turbojpeg.h>

#include <algorithm>
#include <array>
#include <csetjmp>
#include <cstdio>
#include <optional>
#include <string>

#include "encoder/base/text.h"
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
  if (warning && std::ranges::count(kQuirks, decoder->err->msg_code) == 0) stop_reading(decoder);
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
  return true;
}

/// Has libjpeg read all the scans, and gives its reason if it can't.
std::optional<std::string> find_jpeg_damage(std::span<const std::uint8_t> jpeg) {
  JpegReading reading;
  reading.decoder.err = jpeg_std_error(&reading.errors);
  reading.decoder.client_data = &reading;
  reading.errors.error_exit = stop_reading;
  reading.errors.emit_message = stop_at_damage;
  const bool whole = read_scans(reading, jpeg);
  jpeg_destroy_decompress(&reading.decoder);
  if (whole) return {};
  return reading.reason.data();
}

}  // namespace

Result<> check_jpeg_damage(void* decoder, std::span<const std::uint8_t> jpeg) {
  // TurboJPEG tells only of its first warning, and a harmless one may hide damage.
  const std::optional<std::string> damage =
      tjGetErrorCode(decoder) == TJERR_WARNING ? find_jpeg_damage(jpeg) : tjGetErrorStr2(decoder);
  if (!damage) return {};
  return damaged_jpeg(fmt::format("can't be decoded ({})", one_line(*damage)));
}

}  // namespace mjpegd
