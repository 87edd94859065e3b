#include "proto/jpeg_reader.h"

#include <algorithm>
#include <cstring>

#include "proto/text.h"

namespace mjpegd {
namespace {

constexpr std::size_t kJpegReadBytes = 1 << 18;

}  // namespace

std::optional<bool> starts_as_jpegs(std::string_view start) {
  constexpr std::size_t kMostBlankBytes = 64;
  const std::size_t blanks =
      std::min({start.find_first_not_of("\r\n"), start.size(), kMostBlankBytes});
  const std::string text = lower(start.substr(blanks, 8));
  for (const std::string_view opening :
       {kJpegStart, std::string_view("--"), std::string_view("content-")}) {
    if (text.starts_with(opening)) return true;
    if (opening.starts_with(text)) return std::nullopt;
  }
  return false;
}

JpegReader::JpegReader(const InputOptions& options, const FrameLimits& limits,
                       const InputOptions& tags)
    : importer_(options, limits),
      tags_(tags),
      buffer_(kMaxJpegInputBytes + 2 * kJpegReadBytes, Buffer::Pages::small, limits.memory) {}

Result<std::shared_ptr<Frame>> JpegReader::next() {
  if (Result<> charged = buffer_.charge(end_, found_any_ ? Priority::recording : kNewcomerPriority);
      !charged)
    return charged.error();
  while (scanner_ || find_start()) {
    const JpegScanner::Progress progress = scanner_->scan(unread().substr(0, kMaxJpegInputBytes));
    if (progress == JpegScanner::Progress::whole) {
      const JpegInfo& info = scanner_->info();
      Result<std::shared_ptr<Frame>> frame;
      if (!belongs_to_another(info)) frame = importer_.import(unread(), info, tags_);
      skip(info.length);
      scanner_.reset();
      found_any_ = true;
      skipped_ = 0;
      if (!frame || *frame) return frame;
    } else if (progress == JpegScanner::Progress::incomplete && !ended_ &&
               unread().size() < kMaxJpegInputBytes) {
      break;
    } else if (std::optional<Error> damage = give_up_on_jpeg()) {
      return *damage;
    }
  }
  if (skipped_ > kMaxJpegInputBytes || (ended_ && !found_any_))
    return Error{Error::Code::bad_header,
                 concat("there is no JPEG in ", skipped_, " bytes of the input: check its format")};
  return std::shared_ptr<Frame>();
}

std::span<std::uint8_t> JpegReader::space() {
  // Moving what is unread to the front keeps the pages in use few. It happens once for each JPEG.
  if (start_ > 0) std::memmove(buffer_.data(), buffer_.data() + start_, end_ - start_);
  end_ -= std::exchange(start_, 0);
  return {buffer_.data() + end_, kJpegReadBytes};
}

void JpegReader::commit(std::size_t count) {
  end_ += count;
  ended_ = count == 0;
}

std::string_view JpegReader::unread() const {
  return text_of({buffer_.data() + start_, end_ - start_});
}

void JpegReader::skip(std::size_t count) {
  start_ += count;
  skipped_ += count;
  thumbnail_bytes_ -= std::min(thumbnail_bytes_, count);
}

bool JpegReader::find_start() {
  const std::string_view bytes = unread();
  const std::size_t found = bytes.find(kJpegStart);
  if (found != std::string_view::npos) {
    skip(found);
    scanner_.emplace();
  } else {
    // The last bytes may be the first of a start.
    skip(bytes.size() - (ended_ ? 0 : std::min(bytes.size(), kJpegStart.size() - 1)));
  }
  return scanner_.has_value();
}

/// Where a thumbnail or a preview could stand, only a picture of the stream's size is a frame.
bool JpegReader::belongs_to_another(const JpegInfo& info) {
  const bool doubtful = thumbnail_bytes_ > 0 || appended_pictures_ > 0;
  if (doubtful && info.size != last_size_) {
    appended_pictures_ = std::max(appended_pictures_ - 1, 0);
    return true;
  }
  last_size_ = info.size;
  appended_pictures_ = info.appended_pictures;
  return false;
}

/// Nothing if it was only stray bytes, or a part of a JPEG whose loss has been told.
std::optional<Error> JpegReader::give_up_on_jpeg() {
  const JpegScanner scanner = *std::exchange(scanner_, std::nullopt);
  const bool too_long = scanner.resume_at() + kJpegReadBytes > kMaxJpegInputBytes;
  const bool counts =
      thumbnail_bytes_ == 0 && (scanner.plausible() || scanner.thumbnails_end() > unread().size());
  thumbnail_bytes_ = std::max(thumbnail_bytes_, scanner.thumbnails_end());
  skip(std::min(scanner.resume_at(), unread().size()));
  if (!counts) return {};
  found_any_ = true;
  skipped_ = 0;
  return damaged_jpeg(too_long ? concat("is over ", kMaxJpegInputBytes, " bytes")
                               : std::string(scanner.damage()));
}

}  // namespace mjpegd
