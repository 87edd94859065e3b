#include "proto/jpeg_reader.h"

#include <algorithm>
#include <cstring>

#include "encoder/base/text.h"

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
  TRY(buffer_.charge(end_, found_any_ ? Priority::recording : kNewcomerPriority));
  while (scanner_ || find_start()) {
    const JpegScanner::Progress progress = scan();
    if (progress == JpegScanner::Progress::whole) {
      Result<std::shared_ptr<Frame>> frame = take_jpeg();
      if (!frame || *frame) return frame;
    } else if (progress == JpegScanner::Progress::incomplete && !ended_ &&
               unread().size() < kMaxJpegInputBytes) {
      break;
    } else if (std::optional<Error> damage = give_up_on_jpeg()) {
      return *damage;
    }
  }
  if (ended_ && held_) return release_field();
  if (skipped_ > kMaxJpegInputBytes || (ended_ && !found_any_))
    return Error{Error::Code::bad_header,
                 concat("there is no JPEG in ", skipped_, " bytes of the input: check its format")};
  return std::shared_ptr<Frame>();
}

JpegScanner::Progress JpegReader::scan() {
  const std::string_view bytes = unread().substr(0, kMaxJpegInputBytes);
  const JpegScanner::Progress progress = scanner_->scan(bytes);
  const bool may_end = progress == JpegScanner::Progress::incomplete && (ended_ || unmarked_);
  return may_end && scanner_->ends_unmarked(bytes, ended_) ? JpegScanner::Progress::whole
                                                           : progress;
}

Result<std::shared_ptr<Frame>> JpegReader::take_jpeg() {
  const JpegScanner scanner = *std::exchange(scanner_, std::nullopt);
  const JpegInfo& info = scanner.info();
  // The JPEG stays unread, and is found again at the next call.
  if (held_ && !info.is_other_field_of(held_->info)) return release_field();

  Result<std::shared_ptr<Frame>> frame;
  if (!belongs_to_another(info)) frame = importer_.import(unread(), info, tags_);
  skip(info.length);
  found_any_ = true;
  skipped_ = 0;
  in_new_part_ = false;
  unmarked_ = !info.has_end_marker;
  const std::optional<HeldField> first = std::exchange(held_, std::nullopt);
  if (!frame || !*frame || info.field == Interlacing::none) return frame;
  if (first) {
    lone_field_ = Interlacing::none;
    return importer_.join(*first->frame, **frame, first->info.field);
  }
  if (info.field == lone_field_) return frame;
  const Interlacing order = importer_.first_field();
  if (order != Interlacing::none && info.field != order) return lone_field();
  held_ = {std::move(*frame), info};
  return std::shared_ptr<Frame>();
}

Result<std::shared_ptr<Frame>> JpegReader::release_field() {
  const HeldField held = *std::exchange(held_, std::nullopt);
  if (importer_.first_field() != Interlacing::none) return lone_field();
  lone_field_ = held.info.field;
  return held.frame;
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
  if (appended_pictures_ > 0)
    in_new_part_ |= bytes.substr(0, found).find("\n--") != std::string_view::npos;
  if (found != std::string_view::npos) {
    skip(found);
    scanner_.emplace();
  } else {
    // The last bytes may be the first of a start.
    skip(bytes.size() - (ended_ ? 0 : std::min(bytes.size(), kJpegStart.size() - 1)));
  }
  return scanner_.has_value();
}

/// Whether this JPEG is the thumbnail or a preview of another, and so no frame. Inside a cut JPEG's
/// metadata, only a picture of the stream's size is a frame. Some cameras announce previews and
/// leave them out, so a JPEG that announces its own, or starts a new part, is a frame too.
bool JpegReader::belongs_to_another(const JpegInfo& info) {
  const bool thumbnail = thumbnail_bytes_ > 0 && info.size != last_size_;
  const bool appended = appended_pictures_ > 0 && info.appended_pictures == 0 && !in_new_part_;
  if (thumbnail || appended) {
    appended_pictures_ = std::max(appended_pictures_ - 1, 0);
    return true;
  }
  last_size_ = info.size;
  appended_pictures_ = info.appended_pictures;
  return false;
}

/// Skips a damaged JPEG. It gives no error for stray bytes, or for the rest of a JPEG whose loss
/// has been reported.
std::optional<Error> JpegReader::give_up_on_jpeg() {
  const JpegScanner scanner = *std::exchange(scanner_, std::nullopt);
  const bool too_long = scanner.resume_at() + kJpegReadBytes > kMaxJpegInputBytes;
  const bool counts =
      thumbnail_bytes_ == 0 && (scanner.plausible() || scanner.thumbnails_end() > unread().size());
  thumbnail_bytes_ = std::max(thumbnail_bytes_, scanner.thumbnails_end());
  skip(std::min(scanner.resume_at(), unread().size()));
  if (!counts) return {};
  held_.reset();  // The damaged JPEG was this field's partner.
  found_any_ = true;
  skipped_ = 0;
  return damaged_jpeg(too_long ? concat("is over ", kMaxJpegInputBytes, " bytes")
                               : std::string(scanner.damage()));
}

}  // namespace mjpegd
