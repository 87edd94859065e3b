#include "library/decoding.h"

#include <algorithm>

#include "backends/registry.h"
#include "encoder/base/text.h"

using namespace mjpegd;

namespace {

/// These stand in the order of jpeg::RgbOrder, with the two that are not RGB after them.
constexpr std::array<std::string_view, 6> kDecodedFormats = {"rgb24", "bgr24", "rgba",
                                                             "bgra",  "gray",  "planes"};

Result<jpeg::OutputRows> rows_of(const mjpegd_output& output, Size size, int pixel_bytes) {
  const std::size_t row = std::size_t{1} * size.width * pixel_bytes;
  const std::size_t stride = output.stride == 0 ? row : output.stride;
  if (output.data == nullptr || stride < row || output.size < row ||
      (output.size - row) / stride + 1 < static_cast<std::size_t>(size.height))
    return Error{Error::Code::bad_size, concat("an output is too small: give room for ",
                                               size.height, " rows of ", row, " bytes")};
  return jpeg::OutputRows{static_cast<std::uint8_t*>(output.data), stride};
}

}  // namespace

mjpegd_decoder::mjpegd_decoder(std::unique_ptr<Backend> backend)
    : backend_(std::move(backend)), decoder_(decode_kernels()) {}

Result<mjpegd_jpeg> mjpegd_decoder::open(std::string_view bytes, int shrink) {
  jpeg_.reset();
  if (shrink != 1 && shrink != 2 && shrink != 4 && shrink != 8)
    return Error{Error::Code::bad_option,
                 concat("shrink can't be ", shrink, ": give 1, 2, 4 or 8")};
  const auto jpeg = TRY(jpeg::BaselineJpeg::read(bytes));
  if (std::max(jpeg.size.width, jpeg.size.height) > kMaxSide)
    return Error{Error::Code::bad_size,
                 concat("this JPEG is ", jpeg.size.width, "x", jpeg.size.height,
                        ": keep both sides within ", kMaxSide)};
  jpeg_ = jpeg;
  shrink_ = shrink;
  const Size size = jpeg.plane_size(0, shrink);
  const Size chroma = jpeg.count() > 1 ? jpeg.plane_size(1, shrink) : Size();
  return mjpegd_jpeg{size.width,
                     size.height,
                     jpeg.count(),
                     chroma.width,
                     chroma.height,
                     jpeg.pixel_aspect.numerator,
                     jpeg.pixel_aspect.denominator};
}

Result<> mjpegd_decoder::decode(std::string_view format, std::span<const mjpegd_output> outputs) {
  if (!jpeg_)
    return Error{Error::Code::bad_option, "no JPEG is open: call mjpegd_decoder_open first"};
  const std::size_t index = std::ranges::find(kDecodedFormats, format) - kDecodedFormats.begin();
  if (index == kDecodedFormats.size())
    return Error{Error::Code::bad_option,
                 concat("format can't be ", quote(format),
                        ": give rgb24, bgr24, rgba, bgra, gray or planes")};
  const int count = format == "planes" ? jpeg_->count() : 1;
  if (std::ssize(outputs) != count)
    return Error{Error::Code::bad_option,
                 concat("there are ", outputs.size(), " outputs: give ", count, " for this JPEG")};

  constexpr std::array kPixelBytes = {3, 3, 4, 4, 1, 1};
  std::array<jpeg::OutputRows, 3> planes;
  for (int c = 0; c < count; ++c)
    planes[c] = TRY(rows_of(outputs[c], jpeg_->plane_size(c, shrink_), kPixelBytes[index]));
  WorkerPool* const workers = backend_ ? &backend_->workers() : nullptr;
  if (kPixelBytes[index] == 1) return decoder_.to_planes(*jpeg_, planes, shrink_, workers);
  return decoder_.to_rgb(*jpeg_, static_cast<jpeg::RgbOrder>(index), planes[0], shrink_, workers);
}
