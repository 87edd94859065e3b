#include "proto/jpeg_importer.h"

#include <algorithm>
#include <bit>
#include <cstring>
#include <vector>

#include "encoder/base/text.h"
#include "proto/stamp_comment.h"

namespace mjpegd {
namespace {

constexpr std::size_t kIdleJpegs = 8;

Error of_one_frame(Error error) {
  error.one_frame = true;
  return error;
}

/// A JPEG decodes to the planes that it is coded in, if we have such a format, and else to RGB.
const PixelFormat* decoded_format(const JpegInfo& info) {
  if (info.components.size() == 1) return find_pixel_format("gray");
  // Each component's blocks in an MCU, as two digits: across, and down.
  const auto blocks = [&](int c) {
    return 10 * info.components[c].across + info.components[c].down;
  };
  const int sampling = !info.rgb && blocks(1) == blocks(2) ? 100 * blocks(0) + blocks(1) : 0;
  if (sampling == 22'11) return find_pixel_format("i420");
  if (sampling == 21'11 || sampling == 22'12) return find_pixel_format("i422");
  if (sampling == 11'11 || sampling == 12'12) return find_pixel_format("i444");
  return find_pixel_format(sampling == 41'11 ? "i411" : "rgb24");
}

/// The pieces that make the JPEG whole, in order.
std::vector<std::string_view> whole_jpeg(std::string_view jpeg, const JpegInfo& info) {
  std::vector<std::string_view> pieces;
  std::size_t at = 0;
  for (const JpegInfo::Mend& mend : info.mends) {
    pieces.insert(pieces.end(), {jpeg.substr(at, mend.start - at), mend.with});
    at = mend.end;
  }
  pieces.push_back(jpeg.substr(at, info.length - at));
  return pieces;
}

}  // namespace

Error lone_field() { return damaged_jpeg("is one field, and the other is lost"); }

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
  packet.remove_prefix(start);
  JpegScanner scanner;
  if (!scanner.scan_all(packet)) return damaged_jpeg(scanner.damage());
  Result<std::shared_ptr<Frame>> frame = import(packet, scanner.info(), tags);
  const Interlacing order = scanner.info().field;
  if (!frame || order == Interlacing::none) return frame;

  const std::size_t next = packet.find(kJpegStart, scanner.info().length);
  if (next == std::string_view::npos)
    return first_field_ == Interlacing::none ? frame : lone_field();
  JpegScanner other;
  if (!other.scan_all(packet.substr(next))) return damaged_jpeg(other.damage());
  if (!other.info().is_other_field_of(scanner.info())) return lone_field();
  const Result<std::shared_ptr<Frame>> second = import(packet.substr(next), other.info(), tags);
  return second ? join(**frame, **second, order) : second;
}

Result<std::shared_ptr<Frame>> JpegImporter::import(std::string_view jpeg, const JpegInfo& info,
                                                    InputOptions tags) {
  const std::optional<StampComment> comment = find_stamp_comment(jpeg);
  stamp_comment_ = comment ? std::optional(comment->stamp) : std::nullopt;
  follow_profile(jpeg, info);
  tags.profile = profile_;
  const Result<InputFormat> input = resolve(info, tags);
  if (!input) return of_one_frame(input.error());
  follow_tables(info);
  return make_frame(*input, whole_jpeg(jpeg, info));
}

Result<std::shared_ptr<Frame>> JpegImporter::join(const Frame& first, const Frame& second,
                                                  Interlacing order) {
  first_field_ = order;
  FrameFormat format = first.format;
  if (format != second.format) return damaged_jpeg("has two fields that differ in their format");
  // The fields' chroma planes would have a row more than the frame's.
  if (format.height % 2 != 0 && format.pixels->chroma_shift_y > 0) {
    format.pixels = find_pixel_format("rgb24");
    format.range = Range::full;
  }
  format.height *= 2;
  format.jpeg = Jpeg::two_fields;
  format.interlacing = order;
  const Result<FrameLayout> layout = lay_out(format);
  const Result<> allowed = layout ? limits_.check(format, *layout) : layout.error();
  if (!allowed) return of_one_frame(allowed.error());
  return make_frame({format, *layout}, std::array{text_of(first.bytes), text_of(second.bytes)});
}

void JpegImporter::follow_profile(std::string_view jpeg, const JpegInfo& info) {
  std::string bytes;
  for (const auto& [start, end] : info.profile) bytes += jpeg.substr(start, end - start);
  if (bytes != profile_.bytes()) profile_ = ColourProfile(std::move(bytes));
}

/// Where Cb and Cr have a table each, the finer step serves both.
void JpegImporter::follow_tables(const JpegInfo& info) {
  const auto table = [&](std::size_t c) -> const auto& {
    return info.quantizers[info.components[std::min(c, info.components.size() - 1)].quantizer];
  };
  jpeg::QuantizationTables::Steps chroma{};
  std::ranges::transform(table(1), table(2), chroma.begin(), std::ranges::min);
  if (!tables_ || tables_->steps != std::array{table(0), chroma})
    tables_ = std::make_shared<const jpeg::QuantizationTables>(
        jpeg::QuantizationTables::of(table(0), chroma));
}

Result<std::shared_ptr<Frame>> JpegImporter::make_frame(const InputFormat& input,
                                                        std::span<const std::string_view> pieces) {
  std::size_t size = 0;
  for (const std::string_view piece : pieces) size += piece.size();
  // Pages cost nothing until they are written, and a round capacity fits the next JPEG too.
  Result<std::shared_ptr<Buffer>> buffer = buffers_.acquire(
      std::bit_ceil(size), size, running_ ? Priority::recording : kNewcomerPriority);
  if (!buffer) return of_one_frame(buffer.error());
  running_ = true;

  auto frame = std::make_shared<Frame>(Frame{input.format, input.layout});
  frame->use_buffer(std::move(*buffer));
  frame->bytes = {frame->bytes.data(), size};
  std::uint8_t* out = frame->bytes.data();
  for (const std::string_view piece : pieces) {
    if (!piece.empty()) std::memcpy(out, piece.data(), piece.size());
    out += piece.size();
  }
  frame->stamp.camera_tables = tables_;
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
  InputFormat input = TRY(resolve_input(options_, tags));
  FrameFormat& format = input.format;
  TRY(limits_.check(format, input.layout));

  // Viewers are promised baseline JPEG, and take it for upright JFIF.
  const bool passable = info.baseline && info.scans == 1 && !info.rgb && !info.limited_range &&
                        format.range == Range::full && format.matrix == Matrix::bt601 &&
                        format.pixel_aspect == info.pixel_aspect &&
                        format.orientation == Orientation{};
  format.jpeg = passable ? Jpeg::passable : Jpeg::must_be_encoded;
  return input;
}

}  // namespace mjpegd
