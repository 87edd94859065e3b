// Every instruction set reads the coefficients that libjpeg reads, and decodes them to the pixels
// of the reference, within guard pages. A splice of what could be read can be read too.

#include <algorithm>

#include "backends/cpu/kernels.h"
#include "encoder/base/text.h"
#include "encoder/jpeg/splicer.h"
#include "tests/fuzz/fuzzing.h"
#include "tests/support/libjpeg.h"

namespace mjpegd::test {
namespace {

/// Random bytes are seldom a JPEG. So the first ones choose a sound JPEG, and the rest change it.
std::string changed_jpeg(std::string_view script) {
  if (script.starts_with("\xFF\xD8") || script.size() < 4) return std::string(script);
  Random random(static_cast<std::uint8_t>(script[0]) << 8 | static_cast<std::uint8_t>(script[1]));
  std::string jpeg =
      libjpeg_encode(JpegKind::random(random, script[0] == 0 ? Size{400, 200} : Size{70, 50}));
  for (script.remove_prefix(4); script.size() >= 4 && jpeg.size() < 1 << 20;) {
    const std::span<const std::uint8_t> step = bytes_of(script);
    const std::size_t at = (step[0] << 8 | step[1]) * jpeg.size() >> 16;
    const std::string_view text = script.substr(3, 1 + step[2] / 4 % 8);
    script.remove_prefix(3 + text.size());
    if (step[2] % 4 < 2) jpeg.replace(at, text.size(), text);
    if (step[2] % 4 == 2) jpeg.erase(at, text.size());
    std::string repeated;
    for (int i = 0; step[2] % 4 == 3 && i < 1 << step[2] / 32 * 2; ++i) repeated += text;
    jpeg.insert(std::min(at, jpeg.size()), repeated);
  }
  return jpeg;
}

/// libjpeg-turbo's fast path takes FF FF 00 for a marker, and leaves the coefficients of that false
/// start in the block. So it is given each run of FFs as the one that its slow path reads.
std::string without_fill_bytes(std::string bytes, const jpeg::BaselineJpeg& jpeg) {
  const auto both_ff = [](char a, char b) { return a == '\xFF' && b == '\xFF'; };
  bytes.erase(std::unique(bytes.begin() + std::ssize(jpeg.header), bytes.end(), both_ff),
              bytes.end());
  return bytes;
}

std::optional<Bytes> guarded_pixels(const jpeg::DecodeKernels& kernels,
                                    const jpeg::BaselineJpeg& jpeg, int choice) {
  const int shrink = 1 << choice % 4;
  const auto order = static_cast<jpeg::RgbOrder>(choice / 4 % 4);
  const Size size = jpeg.plane_size(0, shrink);
  const bool grey = choice / 16 % 2 == 0;
  const char* pixels = grey ? "gray" : order < jpeg::RgbOrder::rgba ? "rgb24" : "rgba";
  const auto frame =
      guarded_frame(format_of(pixels, size.width, size.height), choice / 32 % 2 == 0);
  const jpeg::OutputRows rows = {frame->bytes.data(), frame->layout.planes[0].stride};
  jpeg::Decoder decoder(kernels);
  if (!succeeded(grey ? decoder.to_planes(jpeg, {rows}, shrink)
                      : decoder.to_rgb(jpeg, order, rows, shrink)))
    return {};
  return Bytes(frame->bytes.begin(), frame->bytes.end());
}

void check_splice(const jpeg::BaselineJpeg& jpeg, bool whole, int choice) {
  const auto [width, height] = jpeg.size;
  const jpeg::Patch patch = {{choice % 16 * width / 16, choice / 16 * height / 16},
                             {1 + choice % 37, 9}};
  const bool checked = choice % 3 > 0;
  BufferPool buffers(0);
  const Result<Packet> packet =
      jpeg::Splicer(*cpu::best_kernels().decoding, cpu::best_kernels().stuff)
          .splice(jpeg, {&patch, 1},
                  checked ? jpeg::Splicer::Rest::checked : jpeg::Splicer::Rest::unread, buffers,
                  Priority::stream);
  require(whole || !checked || !packet);
  if (!succeeded(packet) || !whole) return;
  const Result<jpeg::BaselineJpeg> edited = jpeg::BaselineJpeg::read(text_of(packet->bytes));
  require(edited && read_coefficients(cpu::kScalarDecoding, *edited));
}

}  // namespace
}  // namespace mjpegd::test

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  using namespace mjpegd;
  using namespace mjpegd::test;
  if (size < 4) return 0;
  const std::string bytes = changed_jpeg(as_text(data, size));
  const Result<jpeg::BaselineJpeg> jpeg = jpeg::BaselineJpeg::read(bytes);
  if (!succeeded(jpeg) || std::max(jpeg->size.width, jpeg->size.height) > 2048) return 0;

  const Result<Coefficients> reference = read_coefficients(cpu::kScalarDecoding, *jpeg);
  if (const auto theirs = libjpeg_coefficients(without_fill_bytes(bytes, *jpeg), /*lenient=*/true);
      succeeded(reference) && theirs)
    require(*reference == *theirs);
  const std::optional<Bytes> pixels = guarded_pixels(cpu::kScalarDecoding, *jpeg, data[2]);
  require(pixels.has_value() == static_cast<bool>(reference));
  for (const cpu::Kernels* kernels :
       {cpu::avx2_kernels(), cpu::avx512_kernels(), cpu::neon_kernels()}) {
    if (kernels == nullptr) continue;
    const Result<Coefficients> read = read_coefficients(*kernels->decoding, *jpeg);
    require(reference ? read && *read == *reference : !read);
    require(guarded_pixels(*kernels->decoding, *jpeg, data[2]) == pixels);
  }
  check_splice(*jpeg, pixels.has_value(), data[3]);
  return 0;
}
