#include "proto/jpeg_importer.h"

#include <algorithm>
#include <bit>
#include <cstring>
#include <vector>

#include "proto/text.h"

namespace mjpegd {
namespace {

constexpr std::size_t kIdleJpegs = 8;

Error of_one_frame(Error error) {
  error.one_frame = true;
  return error;
}

/// Planes as they are coded, where we have such a format. For the rest the decoder makes RGB.
const PixelFormat* decoded_format(const JpegInfo& info) {
  if (info.components.size() == 1) return find_pixel_format("gray");
  const auto blocks = [&](int c) {
    return 10 * info.components[c].across + info.components[c].down;
  };
  if (!info.rgb && blocks(1) == blocks(2)) {
    switch (100 * blocks(0) + blocks(1)) {
      case 22'11:
        return find_pixel_format("i420");
      case 21'11:
      case 22'12:
        return find_pixel_format("i422");
      case 11'11:
      case 12'12:
        return find_pixel_format("i444");
      case 41'11:
        return find_pixel_format("i411");
      default:
        break;
    }
  }
  return find_pixel_format("rgb24");
}

/// The pieces that make the JPEG whole, in order.
std::vector<std::string_view> whole_jpeg(std::string_view jpeg, const JpegInfo& info) {
  std::vector<std::string_view> pieces;
  std::size_t at = 0;
  for (const JpegInfo::Part& part : info.needless) {
    pieces.push_back(jpeg.substr(at, part.start - at));
    at = part.end;
  }
  pieces.push_back(jpeg.substr(at, info.first_scan - at));
  // One with tables of its own has left out only those that it does not use.
  for (int table = 0; table < 4 && info.standard_huffman_tables; ++table) {
    const bool used = table % 2 == 0 || info.components.size() > 1;
    if (used && !info.has_huffman_table[table]) pieces.push_back(standard_huffman_segment(table));
  }
  pieces.push_back(jpeg.substr(info.first_scan, info.length - info.first_scan));
  return pieces;
}

}  // namespace

Error damaged_jpeg(std::string_view damage) {
  return of_one_frame(
      {Error::Code::bad_frame,
       concat("a JPEG ", damage, ": check where it comes from, and the cable or the link")});
}

JpegImporter::JpegImporter(const InputOptions& options, FrameLimits limits)
    : options_(options), limits_(std::move(limits)), buffers_(kIdleJpegs, limits_.memory) {
  options_.stride = options_.plane_height = options_.bands = 0;
}

Result<std::shared_ptr<Frame>> JpegImporter::import(std::string_view packet,
                                                    const InputOptions& tags) {
  if (packet.size() > kMaxJpegInputBytes)
    return damaged_jpeg(concat("is over ", kMaxJpegInputBytes, " bytes"));
  const std::size_t start = packet.find(kJpegStart);
  if (start == std::string_view::npos) return damaged_jpeg("has lost its start");
  JpegScanner scanner;
  if (scanner.scan(packet.substr(start)) != JpegScanner::Progress::whole)
    return damaged_jpeg(scanner.damage());
  return import(packet.substr(start), scanner.info(), tags);
}

Result<std::shared_ptr<Frame>> JpegImporter::import(std::string_view jpeg, const JpegInfo& info,
                                                    InputOptions tags) {
  const Result<InputFormat> input = resolve(info, tags);
  if (!input) return of_one_frame(input.error());

  const std::vector<std::string_view> pieces = whole_jpeg(jpeg, info);
  std::size_t size = 0;
  for (const std::string_view piece : pieces) size += piece.size();
  // Pages cost nothing until they are written, and a round capacity fits the next JPEG too.
  Result<std::shared_ptr<Buffer>> buffer = buffers_.acquire(
      std::bit_ceil(size), size, running_ ? Priority::recording : kNewcomerPriority);
  if (!buffer) return of_one_frame(buffer.error());
  running_ = true;

  auto frame = std::make_shared<Frame>(Frame{input->format, input->layout});
  frame->bytes = {(*buffer)->data(), size};
  frame->buffer = buffer->get();
  frame->owner = std::move(*buffer);
  std::uint8_t* out = frame->bytes.data();
  for (const std::string_view piece : pieces) {
    std::memcpy(out, piece.data(), piece.size());
    out += piece.size();
  }
  frame->stamp.arrival = std::chrono::system_clock::now();
  return frame;
}

Result<InputFormat> JpegImporter::resolve(const JpegInfo& info, InputOptions tags) const {
  if (!info.decodable) {
    return Error{Error::Code::bad_frame,
                 "a JPEG is CMYK, lossless or deeper than 8 bits, which only a file may be: send a "
                 "baseline one"};
  }
  tags.size = info.size;
  tags.pixels = decoded_format(info);
  tags.range = info.limited_range ? Range::limited : Range::full;
  tags.matrix = Matrix::bt601;
  if (!tags.pixel_aspect) tags.pixel_aspect = info.pixel_aspect;
  if (tags.orientation == Orientation{}) tags.orientation = info.orientation;
  Result<InputFormat> input = resolve_input(options_, tags);
  if (!input) return input;
  FrameFormat& format = input->format;
  if (const Result<> allowed = limits_.check(format, input->layout); !allowed)
    return allowed.error();

  // Viewers are promised baseline JPEG, and take it for upright JFIF.
  const bool passable = info.baseline && info.scans == 1 && !info.rgb && !info.limited_range &&
                        format.range == Range::full && format.matrix == Matrix::bt601 &&
                        format.pixel_aspect == info.pixel_aspect &&
                        format.orientation == Orientation{};
  format.jpeg = passable ? Jpeg::passable : Jpeg::must_be_encoded;
  return input;
}

}  // namespace mjpegd
