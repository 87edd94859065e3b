#include "proto/frame_reader.h"

#include <algorithm>
#include <bit>
#include <utility>

#include "encoder/base/text.h"
#include "proto/format_names.h"

namespace mjpegd {

FrameReader::FrameReader(const InputOptions& options, FrameLimits limits,
                         const InputOptions& jpeg_tags)
    : options_(options), limits_(std::move(limits)), jpeg_tags_(jpeg_tags) {}

Result<std::shared_ptr<Frame>> FrameReader::next() {
  Result<bool> started = look_for_end();
  if (started && *started) started = read_header();
  if (!started) return started.error();
  if (!*started) return std::shared_ptr<Frame>();
  if (jpegs_) return jpegs_->next();
  for (const auto step :
       {&FrameReader::begin_frame, &FrameReader::fill_frame, &FrameReader::settle_padding}) {
    const bool complete = TRY((this->*step)());
    if (!complete) return std::shared_ptr<Frame>();
  }
  return release_frame();
}

ReadSpace FrameReader::space() {
  if (jpegs_) return {jpegs_->space(), {}};
  if (!pass_.frame) return {overflow_, {}};
  return {pass_.frame->bytes.first(pass_.wire.bytes).subspan(pass_.filled), overflow_};
}

void FrameReader::commit(std::size_t count) {
  pass_.ended = count == 0;
  if (jpegs_) return jpegs_->commit(count);
  const std::size_t placed = pass_.frame ? std::min(count, pass_.wire.bytes - pass_.filled) : 0;
  pass_.filled += placed;
  pass_.ahead.append(reinterpret_cast<const char*>(overflow_.data()), count - placed);
}

void FrameReader::restart() {
  pass_ = {};
  jpegs_.reset();
  marked_jpegs_.reset();
}

/// Whether something other than the end comes next.
Result<bool> FrameReader::look_for_end() {
  if (!options_.markers || pass_.frame || jpegs_) return true;
  if (pass_.ahead.starts_with(kEndMarker)) {
    pass_.ahead.clear();
    pass_.ended = true;
  }
  return pass_.ended ? !pass_.ahead.empty() : !kEndMarker.starts_with(pass_.ahead);
}

Result<bool> FrameReader::read_header() {
  if (pass_.started) return true;
  if (options_.markers && options_.jpeg && !may_start_with(pass_.ahead, kY4mMagic)) {
    marked_jpegs_.emplace(MarkedJpegs{BufferPool(1, limits_.memory), {options_, limits_}});
    return pass_.started = pass_.raw = true;
  }
  if (!may_start_with(pass_.ahead, kY4mMagic) && (options_.jpeg || !options_.size)) {
    // Told to expect JPEGs, the reader finds them even inside a container.
    const std::string_view other =
        options_.jpeg ? picture_format_name(pass_.ahead) : file_format_name(pass_.ahead);
    if (!other.empty()) {
      return Error{Error::Code::bad_header,
                   concat("the input is ", other,
                          ", which is not read here: send JPEGs, Y4M or raw frames, or give a "
                          "picture or a video to `mjpegd send`")};
    }
    const std::optional<bool> jpegs = options_.jpeg ? true : starts_as_jpegs(pass_.ahead);
    if (!jpegs && !pass_.ended) return false;
    if (jpegs.value_or(false)) {
      start_jpegs();
      return true;
    }
  }
  if (options_.size && !options_.jpeg && !pass_.ahead.starts_with(kY4mMagic)) {
    if (kY4mMagic.starts_with(pass_.ahead) && !pass_.ended) return false;
    pass_.raw = true;
  }
  Result<Y4mHeader> header;
  if (!pass_.raw) {
    if (options_.markers && pass_.ahead.starts_with('F'))
      return Error{
          Error::Code::bad_header,
          "markers don't say what a frame is: give the size of raw frames, or format=mjpeg"};
    if (!may_start_with(pass_.ahead, kY4mMagic) || (pass_.ended && pass_.ahead.empty())) {
      return Error{Error::Code::bad_header,
                   concat("the input ", pass_.ahead.empty() ? "is empty" : "is not Y4M",
                          ": send a YUV4MPEG2 header or JPEGs, or give the size of raw frames")};
    }
    const auto line = TRY(take_line(Error::Code::bad_header, "the Y4M header"));
    if (!line) return false;
    header = parse_y4m_header(*line);
    if (!header) return header.error();
  }
  TRY(start(*header));
  return true;
}

Result<> FrameReader::start(const Y4mHeader& header) {
  const InputFormat input = TRY(resolve_input(options_, header.tags));
  const FrameFormat& format = input.format;
  TRY(limits_.check(format, input.layout));

  pass_.wire = input.layout;
  if (header.alpha) pass_.wire.bytes += pass_.wire.planes[1].offset;
  FrameLayout largest = pass_.wire;
  if (!pass_.raw && !header.alpha && format.stride == 0 && format.plane_height == 0) {
    largest = gstreamer_layout(*format.pixels, input.layout);
    if (largest.bytes != pass_.wire.bytes) pass_.padding = Padding::try_tight;
  }
  if (format != input_.format || largest.bytes != pooled_bytes_) {
    pool_.emplace(format, largest, kIdleFrames, limits_.memory);
    pooled_bytes_ = largest.bytes;
  }
  input_ = input;
  pass_.like_gstreamer = header.like_gstreamer;
  pass_.started = true;
  return {};
}

void FrameReader::start_jpegs() {
  jpegs_.emplace(options_, limits_, jpeg_tags_);
  jpegs_->commit(fill_space({jpegs_->space(), {}}, pass_.ahead));
  if (pass_.ended) jpegs_->commit(0);
  pass_.ahead.clear();
  pass_.started = pass_.raw = true;
}

Result<bool> FrameReader::begin_frame() {
  if (pass_.frame) return true;
  if (pass_.ended && pass_.ahead.empty()) return false;
  if (!pass_.raw || options_.markers) {
    if (!may_start_with(pass_.ahead, "FRAME\n") && !may_start_with(pass_.ahead, "FRAME ")) {
      return lost_marker(pass_.frames + 1, pass_.wire.bytes);
    }
    const auto line = TRY(take_line(Error::Code::bad_frame, "a FRAME marker"));
    if (!line) return false;
    pass_.marker = parse_frame_marker(*line);
  }
  Result<std::shared_ptr<Frame>> frame =
      marked_jpegs_ ? make_room_for_jpeg() : borrow_frame_bytes();
  if (frame && !*frame) frame = pool_->acquire_uncharged();
  if (!frame) return frame.error();
  pass_.frame = std::move(*frame);
  pass_.frame->stamp = {.sequence = pass_.frames, .pts = pass_.marker.pts};
  return true;
}

Result<std::shared_ptr<Frame>> FrameReader::make_room_for_jpeg() {
  const auto bytes = static_cast<std::size_t>(pass_.marker.bytes.value_or(0));
  if (bytes == 0 || bytes > kMaxJpegInputBytes) {
    return Error{
        Error::Code::bad_frame,
        concat("the marker of frame ", pass_.frames + 1,
               " does not have its JPEG's length: give XBYTES, from 1 to ", kMaxJpegInputBytes)};
  }
  // Powers of two, so that JPEGs of about one size can use the same buffer.
  std::shared_ptr<Buffer> buffer = TRY(marked_jpegs_->buffers.acquire(std::bit_ceil(bytes)));
  pass_.wire.bytes = bytes;
  auto frame = std::make_shared<Frame>(Frame{.layout = pass_.wire});
  frame->use_buffer(std::move(buffer));
  return frame;
}

/// Gives null if the frame can't be borrowed, and must be read.
std::shared_ptr<Frame> FrameReader::borrow_frame_bytes() {
  constexpr std::size_t kLeastBorrowed = 1 << 18;  // Less is copied faster than it is mapped.
  const std::size_t bytes = pass_.wire.bytes;
  if (!lender_ || bytes < kLeastBorrowed || pass_.padding != Padding::settled) return nullptr;
  const std::shared_ptr<std::uint8_t> lent = lender_(bytes, pass_.ahead.size());
  if (!lent) return nullptr;
  pass_.ahead.clear();
  pass_.filled = bytes;
  return std::make_shared<Frame>(Frame{input_.format, pass_.wire, {}, {lent.get(), bytes}, lent});
}

Result<bool> FrameReader::fill_frame() {
  if (pass_.frame->buffer == nullptr) return true;
  const std::size_t copied = fill_space({space()[0], {}}, pass_.ahead);
  pass_.ahead.erase(0, copied);
  pass_.filled += copied;
  TRY(pass_.frame->buffer->charge(pass_.filled,
                                  pass_.frames == 0 ? kNewcomerPriority : Priority::recording));
  if (pass_.filled == pass_.wire.bytes) return true;
  if (!pass_.ended || (pass_.raw && !options_.markers && pass_.filled == 0)) return false;
  if (pass_.padding == Padding::try_padded && !pass_.like_gstreamer) {
    // It was a tight frame after all, and then something else.
    const std::span rest = pass_.frame->bytes.first(pass_.filled).subspan(input_.layout.bytes);
    pass_.ahead.assign(rest.begin(), rest.end());
    pass_.wire = input_.layout;
    pass_.padding = Padding::settled;
    return true;
  }
  return Error{Error::Code::cut_frame, concat("the input ended inside frame ", pass_.frames + 1,
                                              ", after ", pass_.filled, " of ", pass_.wire.bytes,
                                              " bytes: check its size and format, and that it is "
                                              "complete")};
}

Result<bool> FrameReader::settle_padding() {
  while (pass_.padding != Padding::settled) {
    if (options_.markers && !pass_.ahead.empty() && may_start_with(pass_.ahead, kEndMarker)) {
      if (pass_.ahead.size() < kEndMarker.size() && !pass_.ended) return false;
      pass_.padding = Padding::settled;
    } else if (may_start_with(pass_.ahead, kY4mMarker)) {
      // A sender other than GStreamer may be waiting for this frame's reply before they send any
      // more.
      const bool paused = pass_.ahead.empty() && !pass_.like_gstreamer;
      if (pass_.ahead.size() < kY4mMarker.size() && !pass_.ended && !paused) return false;
      pass_.padding = Padding::settled;
    } else if (pass_.padding == Padding::try_tight) {
      pass_.padding = Padding::try_padded;
      pass_.wire = gstreamer_layout(*input_.format.pixels, input_.layout);
      if (Result<bool> filled = fill_frame(); !filled || !*filled) return filled;
    } else {
      return lost_marker(2, input_.layout.bytes);
    }
  }
  return true;
}

Result<std::shared_ptr<Frame>> FrameReader::release_frame() {
  Frame& frame = *pass_.frame;
  frame.layout = pass_.wire;
  frame.bytes = frame.bytes.first(pass_.wire.bytes);
  frame.stamp.arrival = std::chrono::system_clock::now();
  pass_.filled = 0;
  ++pass_.frames;
  std::shared_ptr<Frame> whole = std::move(pass_.frame);
  if (!marked_jpegs_) return whole;
  Result<std::shared_ptr<Frame>> jpeg =
      marked_jpegs_->importer.import(text_of(whole->bytes), jpeg_tags_);
  if (jpeg) (*jpeg)->stamp = whole->stamp;
  return jpeg;
}

/// Gives nothing while the line is incomplete.
Result<std::optional<std::string>> FrameReader::take_line(Error::Code code, std::string_view what) {
  const std::size_t length = std::min(pass_.ahead.find('\n'), pass_.ahead.size());
  if (length > kMaxY4mLine) {
    return Error{code, concat(what, " is over ", kMaxY4mLine, " bytes: end it with a line feed")};
  }
  std::optional<std::string> line;
  if (length < pass_.ahead.size()) {
    line = pass_.ahead.substr(0, length);
    pass_.ahead.erase(0, length + 1);
  } else if (pass_.ended) {
    return Error{pass_.started ? Error::Code::cut_frame : code,
                 concat("the input ended inside ", what, ": check that it is complete")};
  }
  return line;
}

Error FrameReader::lost_marker(std::uint64_t frame_number, std::size_t frame_bytes) const {
  if (pass_.raw) {
    return {Error::Code::bad_frame,
            concat("frame ", frame_number,
                   " has no FRAME marker: with markers=on, send such a line before each frame",
                   marked_jpegs_ ? "" : concat(", and then its ", frame_bytes, " bytes"))};
  }
  const FrameFormat& format = input_.format;
  const bool ffmpeg_bug = format.pixels->depth > 8 && format.width % 2 == 1;
  return {Error::Code::bad_frame,
          concat("frame ", frame_number, " has no FRAME marker; the header promises ", format.width,
                 "x", format.height, " ", format.pixels->name, ", which is ", frame_bytes,
                 " bytes a frame: correct it, or give stride and plane_height if there is padding",
                 ffmpeg_bug ? " (FFmpeg 5 writes deep frames short if their width is odd)" : "")};
}

}  // namespace mjpegd
