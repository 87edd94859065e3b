#include "server/recordings/segment_file.h"

#include <algorithm>
#include <bit>

#include "proto/jpeg_importer.h"
#include "proto/stamp_comment.h"
#include "server/files/disk.h"
#include "server/log/log.h"

namespace mjpegd {
namespace {

using MaybeFrame = std::optional<RecordedFrame>;

/// A search looks past so many damaged frames in a row.
constexpr std::size_t kMostProbes = 16;
constexpr std::string_view kCodestreamStart = "\xFF\x4F\xFF\x51";

bool describe_recorded_jpeg(std::string_view jpeg, FrameFormat& format) {
  JpegScanner scanner;
  if (!jpeg.starts_with(kJpegStart) || !scanner.scan_all(jpeg)) return false;
  format.width = scanner.info().size.width;
  format.height = scanner.info().size.height;
  return true;
}

/// Takes off the boxes that mark YUV 4:4:4 in a container, and reads the codestream's SIZ.
bool describe_recorded_j2k(std::string_view& picture, FrameFormat& format) {
  constexpr std::size_t kComponentsAt = 40;
  const std::size_t start = picture.find(kCodestreamStart);
  if (start == std::string_view::npos || picture.size() < start + kComponentsAt + 8) return false;
  picture.remove_prefix(start);
  const std::span<const std::uint8_t> siz = bytes_of(picture);
  const int components = siz[kComponentsAt] << 8 | siz[kComponentsAt + 1];
  const auto shift = [&](std::size_t at) {
    return components == 3 ? std::countr_zero(siz[kComponentsAt + at]) : 0;
  };
  using Family = PixelFormat::Family;
  const Family family = components != 3             ? Family::gray
                        : start > 0 || shift(6) > 0 ? Family::yuv
                                                    : Family::rgb;
  format.pixels =
      find_planar_format(family, shift(6), shift(7), (siz[kComponentsAt + 2] & 127) + 1);
  format.bands = family == Family::gray ? components : 1;
  return format.pixels != nullptr;
}

}  // namespace

Result<std::unique_ptr<SegmentFile>> SegmentFile::open(const Recording& recording,
                                                       const SegmentName& name,
                                                       const FrameLimits& limits) {
  const std::filesystem::path path = recording.path_of(name);
  // A link could lead to any file of the server's.
  const std::optional<FileStatus> status = link_status(path);
  if (!status || !status->regular) return std::unique_ptr<SegmentFile>();
  std::unique_ptr<SegmentFile> file(new SegmentFile(name, limits));
  file->index_ = recording.growing(name);
  if (recording.holds_stills()) {
    auto lone = std::make_shared<GrowingIndex>(FrameFormat(), Codec::jpeg);
    if (status->size <= kMaxJpegInputBytes) lone->add({0, status->size});
    file->index_ = std::move(lone);
  }
  if (file->index_) {
    file->file_.open(path, std::ios::binary);
    return file;
  }
  const FfmpegModule* ffmpeg = TRY(load_ffmpeg("playback"));
  Result<std::unique_ptr<IndexedFile>> container = ffmpeg->open_indexed(path);
  if (!container) {
    log::debug("{}, so it is a gap in playback", container.error().message);
    return std::unique_ptr<SegmentFile>();
  }
  file->container_ = std::move(*container);
  return file;
}

std::size_t SegmentFile::frames() const { return index_ ? index_->size() : container_->frames(); }

Result<MaybeFrame> SegmentFile::read(std::size_t frame) {
  if (last_ && last_number_ == frame) return last_;
  last_.reset();
  if (index_) {
    last_ = TRY(read_placed(index_->at(frame)));
  } else if (std::optional<Packet> packet = container_->read(frame)) {
    const std::chrono::microseconds played(std::exchange(packet->stamp.pts, {}).value_or(0));
    packet->stamp.arrival = name_.time() + played;
    last_ = TRY(unwrap(text_of(packet->bytes), *packet));
  }
  last_number_ = frame;
  return last_;
}

Result<MaybeFrame> SegmentFile::read_placed(GrowingIndex::Place place) {
  // A frame begins earlier by what follows it: AVI's padding, or a duration in Matroska.
  constexpr std::uint64_t kMostTrailingBytes = 16;
  const std::size_t slack = std::min(kMostTrailingBytes, place.offset);
  std::string bytes(slack + place.bytes, '\0');
  file_.clear();
  file_.seekg(static_cast<std::streamoff>(place.offset - slack));
  if (!file_.read(bytes.data(), std::ssize(bytes))) return MaybeFrame();
  const std::size_t start =
      bytes.rfind(index_->codec == Codec::jpeg ? kJpegStart : kCodestreamStart, slack);
  if (start == std::string::npos) return MaybeFrame();
  return unwrap(
      std::string_view(bytes).substr(start, place.bytes),
      {.stamp = {.arrival = name_.time()}, .format = index_->format, .codec = index_->codec});
}

Result<MaybeFrame> SegmentFile::unwrap(std::string_view picture, Packet known) {
  // The recorder's own knowledge of a codestream is better than what that says of itself.
  const bool sound = known.codec == Codec::jpeg
                         ? describe_recorded_jpeg(picture, known.format)
                         : index_ || describe_recorded_j2k(picture, known.format);
  if (!sound) return MaybeFrame();
  const StampComment comment =
      find_stamp_comment(picture).value_or(StampComment{.stamp = known.stamp});
  const std::size_t size = picture.size() - comment.bytes;
  const std::shared_ptr<Buffer> buffer =
      TRY(buffers_.acquire(std::bit_ceil(size), size, Priority::viewer));
  std::ranges::copy(bytes_of(picture.substr(0, comment.at)), buffer->data());
  std::ranges::copy(bytes_of(picture.substr(comment.at + comment.bytes)),
                    buffer->data() + comment.at);
  known.stamp = comment.stamp;
  known.bytes = {buffer->data(), size};
  known.buffer = buffer;
  return MaybeFrame({std::move(known), comment.more});
}

/// A container's times only resemble the arrivals, so this halves by what the frames say.
Result<std::size_t> SegmentFile::first_after(WallTime time) {
  std::size_t low = 0;
  std::size_t high = frames();
  if (last_ && last_->packet.stamp.arrival <= time) low = last_number_ + 1;
  if (last_ && last_->packet.stamp.arrival > time) high = last_number_;
  // In a replay, the answer is mostly next to the frame that was read last.
  std::size_t middle = low > 0 || high == frames() ? low : high - std::min<std::size_t>(high, 1);
  for (; low < high; middle = low + (high - low) / 2) {
    MaybeFrame frame;
    std::size_t probe = middle;
    for (; !frame && probe < std::min(high, middle + kMostProbes); ++probe)
      frame = TRY(read(probe));
    if (frame && frame->packet.stamp.arrival <= time) {
      low = probe;
    } else {
      high = middle;
    }
  }
  return low;
}

Result<std::optional<Span>> SegmentFile::span() {
  const std::size_t count = frames();
  MaybeFrame first;
  MaybeFrame last;
  for (std::size_t i = 0; !first && i < count; ++i) first = TRY(read(i));
  for (std::size_t i = count; first && !last && i > 0; --i) last = TRY(read(i - 1));
  if (!last) return std::optional<Span>();
  return std::optional(Span{first->packet.stamp.arrival, last->packet.stamp.arrival, count});
}

}  // namespace mjpegd
