#include "library/preload/takeover.h"

#include <new>

#include "library/preload/report.h"
#include "library/preload/strip_encoder.h"

namespace mjpegd::preload {
namespace {

using Family = PixelFormat::Family;
using abi::ColourSpace;

constexpr unsigned kLongestInterval = 0xFFFF;
// Below these, libjpeg is done before the kernels have paid for their set-up and their wide
// vectors.
constexpr unsigned kLeastWidth = 32;
constexpr unsigned kLeastPixels = 64 * 64;

constexpr PixelFormat interleaved(Family family, int step, int first, int third) {
  return {.family = family,
          .channels = {{{0, first, step}, {0, (first + third) / 2, step}, {0, third, step}}}};
}

std::optional<PixelFormat> scanline_pixels(ColourSpace colours) {
  switch (colours) {
    case ColourSpace::gray:
      return interleaved(Family::gray, 1, 0, 0);
    case ColourSpace::ycbcr:
      return interleaved(Family::yuv, 3, 0, 2);
    case ColourSpace::rgb:
    case ColourSpace::ext_rgb:
      return interleaved(Family::rgb, 3, 0, 2);
    case ColourSpace::ext_bgr:
      return interleaved(Family::rgb, 3, 2, 0);
    case ColourSpace::ext_rgbx:
    case ColourSpace::ext_rgba:
      return interleaved(Family::rgb, 4, 0, 2);
    case ColourSpace::ext_bgrx:
    case ColourSpace::ext_bgra:
      return interleaved(Family::rgb, 4, 2, 0);
    case ColourSpace::ext_xrgb:
    case ColourSpace::ext_argb:
      return interleaved(Family::rgb, 4, 1, 3);
    case ColourSpace::ext_xbgr:
    case ColourSpace::ext_abgr:
      return interleaved(Family::rgb, 4, 3, 1);
    default:
      return std::nullopt;
  }
}

PixelFormat raw_pixels(Sampling sampling) {
  return {.family = sampling == Sampling::gray ? Family::gray : Family::yuv,
          .chroma_shift_x = sampling == Sampling::yuv420 || sampling == Sampling::yuv422 ? 1 : 0,
          .chroma_shift_y = sampling == Sampling::yuv420 ? 1 : 0,
          .channels = {{{0, 0, 1}, {1, 0, 1}, {2, 0, 1}}}};
}

std::optional<Sampling> sampling_of(const auto& object) {
  const auto has = [&](int component, int across, int down) {
    return object.comp_info[component].h_samp_factor == across &&
           object.comp_info[component].v_samp_factor == down;
  };
  // A lone component's factors only say how many rows each call for raw data brings.
  if (object.num_components == 1)
    return !object.raw_data_in || has(0, 1, 1) ? std::optional(Sampling::gray) : std::nullopt;
  if (!has(1, 1, 1) || !has(2, 1, 1)) return std::nullopt;
  if (has(0, 2, 2)) return Sampling::yuv420;
  if (has(0, 2, 1)) return Sampling::yuv422;
  return has(0, 1, 1) ? std::optional(Sampling::yuv444) : std::nullopt;
}

/// The kernels have one set of tables for luma, and one for Cb and Cr together.
Outcome read_tables(const auto& object, Request& request) {
  const auto steps = [&](int c) { return object.quant_tbl_ptrs[object.comp_info[c].quant_tbl_no]; };
  const auto pair = [&](int c) {
    return HuffmanPair{object.dc_huff_tbl_ptrs[object.comp_info[c].dc_tbl_no],
                       object.ac_huff_tbl_ptrs[object.comp_info[c].ac_tbl_no]};
  };
  const int cr = object.num_components - 1;
  const int cb = std::min(cr, 1);
  const std::optional<jpeg::Quantizer> luma = quantizer_for(*steps(0), 0);
  const std::optional<jpeg::Quantizer> chroma = quantizer_for(*steps(cb), 1);
  if (!luma || !chroma || steps(cb)->quantval != steps(cr)->quantval) return Outcome::quantization;
  request.quantizers = {*luma, *chroma};

  request.tables = {pair(0), pair(cb)};
  for (const HuffmanPair& tables : request.tables) {
    if (tables.dc == nullptr || tables.ac == nullptr) return Outcome::huffman;
  }
  if (pair(cb) != pair(cr)) return Outcome::huffman;
  if (object.optimize_coding) {
    const bool shared = cb > 0 && (pair(0).dc == pair(cb).dc || pair(0).ac == pair(cb).ac);
    return shared ? Outcome::huffman : Outcome::taken;
  }
  request.codes = codes_for(request.tables);
  return request.codes ? Outcome::taken : Outcome::huffman;
}

/// libjpeg has already refused whatever is not valid, such as a table that is missing.
Outcome read_request(const auto& object, Request& request) {
  if (object.data_precision != 8) return Outcome::precision;
  // A lossless scan has no coefficients, so its `se` is zero.
  if (object.progressive_mode || object.comps_in_scan != object.num_components ||
      object.se != jpeg::kBlockSize - 1 || object.restart_interval > kLongestInterval)
    return Outcome::scans;
  if (object.arith_code) return Outcome::arithmetic;
  const bool gray = object.jpeg_color_space == ColourSpace::gray && object.num_components == 1;
  const bool ycbcr = object.jpeg_color_space == ColourSpace::ycbcr && object.num_components == 3;
  if (!gray && !ycbcr) return Outcome::colours;
  if (object.smoothing_factor != 0) return Outcome::smoothing;
  const std::optional<Sampling> sampling = sampling_of(object);
  if (!sampling) return Outcome::sampling;
  const std::optional<PixelFormat> pixels =
      object.raw_data_in ? raw_pixels(*sampling) : scanline_pixels(object.common.in_color_space);
  if (!pixels) return Outcome::colours;
  const unsigned width = object.common.image_width;
  const unsigned height = object.common.image_height;
  if (width < kLeastWidth || width * height < kLeastPixels) return Outcome::size;

  request.width = static_cast<int>(width);
  request.height = static_cast<int>(height);
  request.pixels = *pixels;
  request.sampling = *sampling;
  request.restart = static_cast<int>(object.restart_interval);
  return read_tables(object, request);
}

/// It takes the place of libjpeg's main controller, which is how each call finds its encoder.
template <class Compressor>
struct StandIn {
  abi::MainController methods;
  StripEncoder* encoder;

  static Compressor& whole(abi::Common* object) { return *reinterpret_cast<Compressor*>(object); }
  static StripEncoder& encoder_of(abi::Common* object) {
    return *reinterpret_cast<StandIn*>(whole(object).main)->encoder;
  }

  static void process_data(abi::Common* object, const abi::Row* rows, unsigned* taken,
                           unsigned count) {
    *taken += encoder_of(object).add_rows({rows + *taken, rows + count});
  }
  static abi::Boolean compress_data(abi::Common* object, const abi::Row* const* planes) {
    return encoder_of(object).add_planes(planes) ? 1 : 0;
  }
  static void finish_pass(abi::Common* object) {
    encoder_of(object).finish(*whole(object).master, *object);
  }

  static Outcome install(abi::Common& common) {
    Compressor& object = whole(&common);
    const cpu::Kernels& kernels = cpu::best_kernels();
    if (&kernels == &cpu::scalar_kernels()) return Outcome::processor;
    Request request;
    if (const Outcome outcome = read_request(object, request); outcome != Outcome::taken)
      return outcome;

    const Host host(common);
    auto* encoder = new (host.allocate<StripEncoder>()) StripEncoder(host, kernels, request);
    auto* stand_in = new (host.allocate<StandIn>()) StandIn{{nullptr, process_data}, encoder};
    object.main = &stand_in->methods;
    object.coef->compress_data = compress_data;
    object.master->finish_pass = finish_pass;
    object.master->is_last_pass = 1;
    return Outcome::taken;
  }
};

}  // namespace

void take_over(abi::Common& object) {
  switch (Host(object).version()) {
    case Host::Version::v62:
      return report(StandIn<abi::Compressor<false>>::install(object));
    case Host::Version::v8:
      return report(StandIn<abi::Compressor<true>>::install(object));
    case Host::Version::unknown:
      return report(Outcome::library);
  }
}

}  // namespace mjpegd::preload
