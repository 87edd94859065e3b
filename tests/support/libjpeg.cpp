#include "tests/support/libjpeg.h"

#include <cstdio>
#include <cstdlib>

#include "encoder/base/text.h"

// libjpeg's headers need <cstdio> and each other, in this order.
// clang-format off
#include <jpeglib.h>
#include <jerror.h>
// clang-format on

#include <csetjmp>

namespace mjpegd::test {
namespace {

struct Reading {
  jpeg_decompress_struct decoder{};
  jpeg_error_mgr errors{};
  std::jmp_buf escape{};
  bool lenient = false;
};

[[noreturn]] void leave(j_common_ptr decoder) {
  std::longjmp(static_cast<Reading*>(decoder->client_data)->escape, 1);
}

/// The jump passes over destructors, so `work` may keep nothing that has one.
bool read_with_libjpeg(Reading& reading, std::string_view jpeg, const auto& work) {
  reading.decoder.err = jpeg_std_error(&reading.errors);
  reading.decoder.client_data = &reading;
  reading.errors.error_exit = leave;
  reading.errors.emit_message = [](j_common_ptr decoder, int level) {
    const bool stray = decoder->err->msg_code == JWRN_EXTRANEOUS_DATA;
    if (level < 0 && !(stray && static_cast<Reading*>(decoder->client_data)->lenient))
      leave(decoder);
  };
  if (setjmp(reading.escape) != 0) {
    jpeg_destroy_decompress(&reading.decoder);
    return false;
  }
  jpeg_create_decompress(&reading.decoder);
  jpeg_mem_src(&reading.decoder, bytes_of(jpeg).data(), jpeg.size());
  jpeg_read_header(&reading.decoder, TRUE);
  work(reading.decoder);
  jpeg_finish_decompress(&reading.decoder);
  jpeg_destroy_decompress(&reading.decoder);
  return true;
}

}  // namespace

JpegKind JpegKind::random(Random& random, Size most) {
  constexpr std::array<std::array<Size, 2>, 8> kSamplings = {{{},
                                                              {{{2, 2}, {1, 1}}},
                                                              {{{2, 1}, {1, 1}}},
                                                              {{{1, 1}, {1, 1}}},
                                                              {{{1, 2}, {1, 1}}},
                                                              {{{4, 1}, {1, 1}}},
                                                              {{{2, 2}, {1, 2}}},
                                                              {{{4, 2}, {1, 1}}}}};
  constexpr std::array kQualities = {1, 10, 50, 85, 95, 100};
  const auto [luma, chroma] = kSamplings[random() % kSamplings.size()];
  return {.size = {between(random, 1, most.width), between(random, 1, most.height)},
          .luma_blocks = luma,
          .chroma_blocks = chroma,
          .quality = kQualities[random() % kQualities.size()],
          .restart = random() % 3 == 0 ? between(random, 1, 1 << random() % 10) : 0,
          .fitted_tables = random() % 3 == 0,
          .picture = static_cast<Picture>(random() % 6)};
}

std::string JpegKind::description() const {
  return concat(size.width, "x", size.height, ", blocks ", luma_blocks.width, luma_blocks.height,
                ":", chroma_blocks.width, chroma_blocks.height, ", quality ", quality, ", restart ",
                restart, fitted_tables ? ", fitted" : "", ", picture ", static_cast<int>(picture));
}

std::string libjpeg_encode(const JpegKind& kind, unsigned seed) {
  const bool grey = kind.luma_blocks == Size{};
  const auto frame = make_frame(
      format_of(grey ? "gray" : "rgb24", kind.size.width, kind.size.height), kind.picture, seed);
  jpeg_compress_struct encoder{};
  jpeg_error_mgr errors{};
  encoder.err = jpeg_std_error(&errors);
  jpeg_create_compress(&encoder);
  unsigned char* bytes = nullptr;
  unsigned long size = 0;
  jpeg_mem_dest(&encoder, &bytes, &size);
  encoder.image_width = kind.size.width;
  encoder.image_height = kind.size.height;
  encoder.input_components = grey ? 1 : 3;
  encoder.in_color_space = grey ? JCS_GRAYSCALE : JCS_RGB;
  jpeg_set_defaults(&encoder);
  jpeg_set_quality(&encoder, kind.quality, TRUE);
  for (int c = 0; c < (grey ? 0 : 3); ++c) {
    const Size blocks = c == 0 ? kind.luma_blocks : kind.chroma_blocks;
    encoder.comp_info[c].h_samp_factor = blocks.width;
    encoder.comp_info[c].v_samp_factor = blocks.height;
  }
  encoder.restart_interval = kind.restart;
  encoder.optimize_coding = kind.fitted_tables ? TRUE : FALSE;
  if (kind.progressive) jpeg_simple_progression(&encoder);
  jpeg_start_compress(&encoder, TRUE);
  const FrameLayout::Plane& plane = frame->layout.planes[0];
  for (int y = 0; y < kind.size.height; ++y) {
    JSAMPROW row = &frame->bytes[plane.offset + y * plane.stride];
    jpeg_write_scanlines(&encoder, &row, 1);
  }
  jpeg_finish_compress(&encoder);
  jpeg_destroy_compress(&encoder);
  std::string jpeg(text_of({bytes, size}));
  std::free(bytes);
  return jpeg;
}

std::optional<Coefficients> libjpeg_coefficients(std::string_view jpeg, bool lenient) {
  Reading reading = {.lenient = lenient};
  Coefficients all;
  const bool whole = read_with_libjpeg(reading, jpeg, [&](jpeg_decompress_struct& decoder) {
    jvirt_barray_ptr* arrays = jpeg_read_coefficients(&decoder);
    all.resize(decoder.num_components);
    for (int c = 0; c < decoder.num_components; ++c) {
      for (JDIMENSION y = 0; y < decoder.comp_info[c].height_in_blocks; ++y) {
        const JBLOCK* row = *decoder.mem->access_virt_barray(
            reinterpret_cast<j_common_ptr>(&decoder), arrays[c], y, 1, FALSE);
        // Our blocks are libjpeg's transposed.
        for (JDIMENSION i = 0; i < 64 * decoder.comp_info[c].width_in_blocks; ++i)
          all[c].push_back(row[i / 64][i % 8 * 8 + i / 8 % 8]);
      }
    }
  });
  return whole ? std::optional(all) : std::nullopt;
}

std::optional<Bytes> libjpeg_pixels(std::string_view jpeg, bool grey, int shrink) {
  Reading reading;
  Bytes pixels;
  const bool whole = read_with_libjpeg(reading, jpeg, [&](jpeg_decompress_struct& decoder) {
    decoder.out_color_space = grey ? JCS_GRAYSCALE : JCS_RGB;
    decoder.scale_num = 1;
    decoder.scale_denom = shrink;
    jpeg_start_decompress(&decoder);
    const std::size_t stride = std::size_t{decoder.output_width} * decoder.output_components;
    pixels.resize(stride * decoder.output_height);
    while (decoder.output_scanline < decoder.output_height) {
      JSAMPROW row = &pixels[stride * decoder.output_scanline];
      jpeg_read_scanlines(&decoder, &row, 1);
    }
  });
  return whole ? std::optional(pixels) : std::nullopt;
}

Result<Coefficients> read_coefficients(const jpeg::DecodeKernels& kernels,
                                       const jpeg::BaselineJpeg& jpeg) {
  jpeg::ScanReader reader(kernels);
  reader.open(jpeg);
  Coefficients all;
  const auto blocks_of = [&](int c) {
    return Size{divide_up(jpeg.plane_size(c).width, 8), divide_up(jpeg.plane_size(c).height, 8)};
  };
  for (int c = 0; c < jpeg.count(); ++c)
    all.emplace_back(64 * blocks_of(c).width * blocks_of(c).height);
  jpeg::ScanReader::Coefficients run;
  // The count varies, so that reads end at every place among the tokens.
  for (int first = 0, count = 0; first < jpeg.mcus(); first += count) {
    count = std::min(count % jpeg::ScanReader::kMostMcus + 1, jpeg.mcus() - first);
    TRY(reader.read(count, run.data()));
    const std::int16_t* block = run.data();
    for (int mcu = first; mcu < first + count; ++mcu) {
      for (int c = 0; c < jpeg.count(); ++c) {
        const int across = jpeg.components[c].across;
        const int down = jpeg.components[c].down;
        for (int i = 0; i < across * down; ++i, block += 64) {
          const int x = mcu % jpeg.mcus_across() * across + i % across;
          const int y = mcu / jpeg.mcus_across() * down + i / across;
          if (x < blocks_of(c).width && y < blocks_of(c).height)
            std::copy_n(block, 64, &all[c][std::size_t{64} * (y * blocks_of(c).width + x)]);
        }
      }
    }
  }
  return all;
}

}  // namespace mjpegd::test
