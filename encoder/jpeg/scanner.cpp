#include "encoder/jpeg/scanner.h"

#include <algorithm>
#include <string>
#include <utility>

#include "encoder/base/arithmetic.h"
#include "encoder/jpeg/exif.h"
#include "encoder/jpeg/markers.h"

namespace mjpegd {
namespace {

using namespace std::string_view_literals;
using Progress = JpegScanner::Progress;
using enum jpeg::Marker;
using jpeg::kLongestCode;

/// These bound the time that a JPEG can take, and the memory of its JpegInfo.
constexpr int kMostSegments = 4096;
constexpr int kMostScans = 100;
constexpr std::size_t kMostStrayBytes = 1 << 16;

constexpr std::string_view kJpegEnd = "\xFF\xD9";
constexpr std::string_view kLostData = "has lost a part of its data";

int byte_at(std::string_view bytes, std::size_t at) { return static_cast<std::uint8_t>(bytes[at]); }

int word_at(std::string_view bytes, std::size_t at) {
  return byte_at(bytes, at) << 8 | byte_at(bytes, at + 1);
}

}  // namespace

std::string_view standard_huffman_segment(int table) {
  static const std::array<std::string, 4> segments = [] {
    const auto standard = jpeg::HuffmanTables::standard();
    std::array<std::string, 4> all;
    for (int i = 0; i < 4; ++i) {
      const jpeg::HuffmanSpec& spec = (i < 2 ? standard->dc : standard->ac)[i % 2];
      const std::size_t length = 3 + spec.counts.size() + spec.values.size();
      all[i] = {'\xFF', static_cast<char>(dht), 0, static_cast<char>(length),
                static_cast<char>(i / 2 << 4 | i % 2)};
      all[i].append(spec.counts.begin(), spec.counts.end());
      all[i].append(spec.values.begin(), spec.values.end());
    }
    return all;
  }();
  return segments[table];
}

bool JpegInfo::fits_rtp() const {
  const auto plain_chroma = [](const Component& chroma) {
    return chroma.across == 1 && chroma.down == 1 && chroma.quantizer == 1;
  };
  return baseline && scans == 1 && restart_interval == 0 && standard_huffman_tables &&
         components.size() == 3 && components[0].across == 2 && components[0].down <= 2 &&
         components[0].quantizer == 0 && plain_chroma(components[1]) && plain_chroma(components[2]);
}

Progress JpegScanner::scan(std::string_view bytes) {
  while (true) {
    const std::pair before(at_, in_scan_);
    const Progress progress = in_scan_ ? scan_coded_data(bytes) : scan_marker(bytes);
    if (progress == Progress::damaged && damage_ != kLostData && ends_unmarked(bytes, true))
      return Progress::whole;
    if (progress != Progress::incomplete || std::pair(at_, in_scan_) == before) return progress;
  }
}

bool JpegScanner::ends_unmarked(std::string_view bytes, bool ended) {
  if (frame_marker_ > sof2 || !has_all_scans() || at_ < least_scan_end_) return false;
  std::optional<std::size_t> end;
  if (info_.baseline && info_.scans == 1) {
    if (!counter_) counter_.emplace(first_scan(bytes));
    end = counter_->find_end(bytes, ended);
  } else if (ended) {
    // Such a JPEG is never passed on, and the decoder will tell if it lacks blocks.
    end = in_scan_ ? at_ : scan_end_;
  }
  if (end) end_at(*end, *end);
  return end.has_value();
}

bool JpegScanner::scan_all(std::string_view bytes) {
  const Progress progress = scan(bytes);
  return progress == Progress::incomplete ? ends_unmarked(bytes, true)
                                          : progress == Progress::whole;
}

bool JpegScanner::has_all_scans() const {
  return info_.scans > 0 && std::ranges::all_of(info_.components, [](const auto& component) {
           return component.coded == UINT64_MAX;
         });
}

CodedScan JpegScanner::first_scan(std::string_view bytes) const {
  const auto spec = [&](int kind, int number) {
    const auto [start, end] = huffman_specs_[4 * kind + number];
    return end > 0 ? bytes.substr(start, end - start)
                   : standard_huffman_segment(2 * kind + number).substr(5);
  };
  CodedScan scan = scan_;
  const std::size_t count = byte_at(bytes, info_.first_scan + 4);
  for (std::size_t at = info_.first_scan + 5; at < info_.first_scan + 5 + 2 * count; at += 2) {
    const auto component =
        std::ranges::find(info_.components, byte_at(bytes, at), &JpegInfo::Component::id);
    const int tables = byte_at(bytes, at + 1);
    scan.components.push_back({static_cast<int>(component - info_.components.begin()),
                               count == 1 ? 1 : component->across * component->down,
                               spec(0, tables >> 4), spec(1, tables & 3)});
  }
  return scan;
}

/// Ends the JPEG, and replaces all from `data_end` to `length` with one end marker.
Progress JpegScanner::end_at(std::size_t data_end, std::size_t length) {
  std::erase_if(info_.mends, [&](const JpegInfo::Mend& one) { return one.end > data_end; });
  info_.has_end_marker = length > data_end;
  if (length != data_end + kJpegEnd.size()) mend(data_end, length, kJpegEnd);
  resume_at_ = info_.length = length;
  thumbnails_end_ = 0;
  return Progress::whole;
}

Progress JpegScanner::fail(std::string_view damage) {
  damage_ = damage;
  return Progress::damaged;
}

void JpegScanner::mend(std::size_t start, std::size_t end, std::string_view with) {
  std::vector<JpegInfo::Mend>& mends = info_.mends;
  if (!mends.empty() && mends.back().end == start && mends.back().with.empty() && with.empty()) {
    mends.back().end = end;
  } else {
    mends.push_back({{start, end}, with});
  }
}

std::size_t JpegScanner::count_stray_bytes(std::string_view bytes) {
  const int word = word_at(bytes, at_);
  if (word == 0xFFFF || bytes[at_] == 0) return 1;
  // After the last scan, such bytes are more likely coded data after damage that resembled a
  // marker.
  if (word > 0xFF00 || has_all_scans() || ++stray_bytes_ > kMostStrayBytes) return 0;
  // A segment that holds the start of a JPEG but not its end was cut, and has run into the next.
  if (std::exchange(checked_segments_, segments_) != segments_) {
    const std::string_view segment = bytes.substr(resume_at_, at_ + 2 - resume_at_);
    const std::size_t start = segment.rfind(kJpegStart);
    if (start != std::string_view::npos && segment.find(kJpegEnd, start) == std::string_view::npos)
      return 0;
  }
  return word == 0xFF00 ? 2 : 1;
}

/// Passes one marker and its segment, if all of that is there.
Progress JpegScanner::scan_marker(std::string_view bytes) {
  if (at_ + 2 > bytes.size()) return Progress::incomplete;
  const auto marker = static_cast<std::uint8_t>(bytes[at_ + 1]);
  if (const std::size_t stray = count_stray_bytes(bytes); stray > 0) {
    mend(at_, at_ + stray);
    at_ += stray;
    return Progress::incomplete;
  }
  if (byte_at(bytes, at_) != 0xFF || marker < sof0 || (marker >= rst0 && marker <= soi))
    return fail("is cut short, or has stray bytes in its header");
  if (marker == eoi && info_.scans > 0) return end_at(scan_end_, at_ + 2);
  if (marker == eoi) {
    resume_at_ = at_ + 2;
    thumbnails_end_ = 0;
    return fail("has no picture");
  }

  if (at_ + 4 > bytes.size()) return Progress::incomplete;
  const std::size_t end = at_ + 2 + word_at(bytes, at_ + 2);
  const bool application = (marker >= app0 && marker <= app15) || marker == comment;
  if (std::exchange(resume_at_, at_ + 1) != at_ + 1) ++segments_;
  thumbnails_end_ = application ? end : 0;
  if (end < at_ + 4 || segments_ > kMostSegments) return fail("has a malformed header");
  if (end > bytes.size()) return Progress::incomplete;

  const std::string_view body = bytes.substr(at_ + 4, end - at_ - 4);
  const std::size_t start = std::exchange(at_, end);
  if (application && !read_application_data(marker, body)) mend(start, end);
  // The frame's header has given the height already, and some decoders stop at a second one.
  if (marker == dnl) mend(start, end);
  if (application || marker == dnl) return Progress::incomplete;
  if (marker == sos && info_.scans == 0) info_.first_scan = start;
  if (!read_segment(marker, body)) return fail("has a malformed header");
  if (marker == sos) mend_scan_header(start);
  return Progress::incomplete;
}

void JpegScanner::mend_scan_header(std::size_t start) {
  // Adds the standard Huffman tables that are missing, unless the JPEG has tables of its own.
  for (int table = 0; table < 4 && info_.scans == 1 && info_.standard_huffman_tables; ++table) {
    const bool used = table % 2 == 0 || info_.components.size() > 1;
    if (used && !info_.has_huffman_table[table])
      mend(start, start, standard_huffman_segment(table));
  }
  // Some cameras write zeros for the range of coefficients, which is fixed in a sequential JPEG.
  if (frame_marker_ <= sof1) mend(at_ - 3, at_, "\0\x3F\0"sv);
}

/// Passes coded data up to the marker that ends it.
Progress JpegScanner::scan_coded_data(std::string_view bytes) {
  while (true) {
    at_ = std::min(bytes.find('\xFF', at_), bytes.size());
    resume_at_ = at_;
    if (at_ + 2 > bytes.size()) return Progress::incomplete;
    const int marker = byte_at(bytes, at_ + 1);
    if (marker >= rst0 && marker <= rst7) {
      if (marker != rst0 + restarts_seen_++ % 8) return fail(kLostData);
    } else if (marker != 0 && marker != 0xFF) {
      break;
    }
    ++at_;
  }
  if (byte_at(bytes, at_ + 1) == soi) return fail(damage_);
  // Some cameras put one more restart marker after the last interval.
  if (restarts_seen_ < restarts_due_ || restarts_seen_ > restarts_due_ + 1 || at_ < least_scan_end_)
    return fail(kLostData);
  in_scan_ = false;
  scan_end_ = at_;
  return Progress::incomplete;
}

bool JpegScanner::read_segment(std::uint8_t marker, std::string_view body) {
  if (marker == dht) return read_huffman_tables(body);
  if (marker == dqt) return read_quantizers(body);
  if (marker == sos) return read_scan_header(body);
  if (marker == dri && body.size() == 2) info_.restart_interval = word_at(body, 0);
  if (marker == dri) return body.size() == 2;
  if (marker == dac) return true;
  return (marker <= sof15 || marker == jpeg_ls) && read_frame_header(marker, body);
}

bool JpegScanner::read_frame_header(std::uint8_t marker, std::string_view body) {
  if (!info_.components.empty() || body.size() < 9 || body.size() > 18) return false;
  const std::size_t count = byte_at(body, 5);
  if (body.size() != 6 + 3 * count) return false;
  info_.size = {word_at(body, 3), word_at(body, 1)};
  std::string names;
  for (std::size_t at = 6; at < body.size(); at += 3) {
    const int blocks = byte_at(body, at + 1);
    const JpegInfo::Component component = {byte_at(body, at), blocks >> 4, blocks & 15,
                                           byte_at(body, at + 2)};
    if (std::min(component.across, component.down) < 1 ||
        std::max(component.across, component.down) > 4 || component.quantizer > 3)
      return false;
    info_.components.push_back(component);
    names += body[at];
  }
  info_.rgb |= names == "RGB";
  frame_marker_ = marker;
  info_.baseline = marker == sof0;
  info_.decodable = byte_at(body, 0) == 8 && (count == 1 || count == 3) &&
                    (marker <= sof2 || marker == sof9 || marker == sof10);
  // The standard's tables stand in for missing ones.
  huffman_tables_ |= 0b0011'0011;
  return info_.size.width > 0 && info_.size.height > 0;
}

bool JpegScanner::read_quantizers(std::string_view body) {
  const bool too_late = info_.scans > 0 && has_all_scans();
  while (!body.empty()) {
    const int selector = byte_at(body, 0);
    const std::size_t length = selector >= 16 ? 129 : 65;
    if ((selector & ~0x13) != 0 || body.size() < length) return false;
    quantizers_ |= 1U << (selector & 3);
    for (std::size_t k = 0; k < jpeg::kBlockSize && !too_late; ++k) {
      const int step = selector >= 16 ? word_at(body, 1 + 2 * k) : byte_at(body, 1 + k);
      info_.has_wide_quantizers |= step > 255;
      info_.quantizers[selector & 3][k] = static_cast<std::uint8_t>(std::clamp(step, 1, 255));
    }
    body.remove_prefix(length);
  }
  return true;
}

bool JpegScanner::read_huffman_tables(std::string_view body) {
  while (!body.empty()) {
    const int selector = byte_at(body, 0);
    if ((selector & ~0x13) != 0 || body.size() <= kLongestCode) return false;
    std::size_t length = 1 + kLongestCode;
    int unused_codes = 1;
    for (std::size_t bits = 1; bits <= kLongestCode; ++bits) {
      length += byte_at(body, bits);
      unused_codes = 2 * unused_codes - byte_at(body, bits);
    }
    if (body.size() < length || length > 1 + kLongestCode + 256 || unused_codes < 0) return false;

    const int kind = selector >> 4;
    const int number = selector & 3;
    huffman_tables_ |= 1U << (4 * kind + number);
    const std::size_t start = at_ - body.size();
    if (info_.scans == 0) huffman_specs_[4 * kind + number] = {start + 1, start + length};
    if (number < 2 && info_.scans == 0) info_.has_huffman_table[2 * kind + number] = true;
    info_.standard_huffman_tables &=
        number < 2 &&
        body.substr(0, length) == standard_huffman_segment(2 * kind + number).substr(4);
    body.remove_prefix(length);
  }
  return true;
}

bool JpegScanner::read_scan_header(std::string_view body) {
  const std::size_t count = body.empty() ? 0 : byte_at(body, 0);
  if (count < 1 || count > info_.components.size() || body.size() != 4 + 2 * count) return false;
  const auto most = [this](int JpegInfo::Component::* blocks) {
    return std::ranges::max(info_.components, {}, blocks).*blocks;
  };

  const int first = byte_at(body, body.size() - 3);
  const int last = byte_at(body, body.size() - 2);
  const bool to_last_bit = (byte_at(body, body.size() - 1) & 15) == 0;
  std::uint64_t coded = frame_marker_ == sof2 ? 0 : UINT64_MAX;
  if (to_last_bit && first <= last && last < 64)
    coded |= UINT64_MAX >> (63 - last + first) << first;

  // A scan of one component has a block in each MCU, and MCUs to that component's own size.
  std::int64_t mcus = 0;
  int mcu_blocks = 0;
  for (std::size_t at = 1; at < 1 + 2 * count; at += 2) {
    const auto component =
        std::ranges::find(info_.components, byte_at(body, at), &JpegInfo::Component::id);
    if (component == info_.components.end()) return false;
    const int tables = byte_at(body, at + 1);
    const unsigned needed = 1U << (tables >> 4 & 3) | 16U << (tables & 3);
    if (info_.decodable && (quantizers_ >> component->quantizer & 1) == 0) return false;
    if (info_.baseline && ((tables & ~0x33) != 0 || (huffman_tables_ & needed) != needed))
      return false;
    info_.standard_huffman_tables &= tables == (at == 1 ? 0x00 : 0x11);
    mcu_blocks += count == 1 ? 1 : component->across * component->down;
    mcus = std::int64_t{divide_up(info_.size.width * (count == 1 ? component->across : 1),
                                  8 * most(&JpegInfo::Component::across))} *
           divide_up(info_.size.height * (count == 1 ? component->down : 1),
                     8 * most(&JpegInfo::Component::down));
  }
  // Only a header that is sound throughout may count, since the block counter trusts it.
  for (std::size_t at = 1; at < 1 + 2 * count; at += 2)
    std::ranges::find(info_.components, byte_at(body, at), &JpegInfo::Component::id)->coded |=
        coded;
  in_scan_ = true;
  scan_ = {at_, mcus, info_.restart_interval > 0 ? info_.restart_interval : mcus};
  restarts_seen_ = 0;
  restarts_due_ = info_.restart_interval == 0 ? 0 : (mcus - 1) / info_.restart_interval;
  // A block takes a bit for its DC, and another for its end.
  least_scan_end_ = at_ + (info_.baseline ? mcus * mcu_blocks / 4 : 0);
  return ++info_.scans <= kMostScans;
}

bool JpegScanner::read_jfif(std::string_view body) {
  constexpr std::size_t kJfifBytes = 14;
  // The widest pixels of any video are 32:11. Beyond those, a program has left out one density.
  constexpr int kMostAspect = 3;
  if (body.size() < kJfifBytes) return false;
  const Ratio density = {word_at(body, 8), word_at(body, 10)};
  const auto [least, most] = std::minmax(density.numerator, density.denominator);
  const bool sensible = least > 0 && most <= kMostAspect * least;
  if (sensible) info_.pixel_aspect = reduce(density);
  if (body.size() > kJfifBytes) return false;  // It holds a thumbnail.
  const std::size_t start = at_ - body.size();
  if (body[5] != 1) mend(start + 5, start + 7, "\1\2"sv);  // libjpeg warns of other versions.
  if (!sensible && most > 0) mend(start + 7, start + 12, "\0\0\1\0\1"sv);
  return true;
}

bool JpegScanner::read_application_data(std::uint8_t marker, std::string_view body) {
  constexpr std::uint16_t kPictureCountTag = 0xB001;
  constexpr std::size_t kProfileHeadBytes = 14;
  if (info_.scans > 0) return false;
  if (marker == app0 && body.starts_with("JFIF\0"sv)) return read_jfif(body);
  if (marker == app0 && body.starts_with("AVI1\1")) info_.field = Interlacing::top_field_first;
  if (marker == app0 && body.starts_with("AVI1\2")) info_.field = Interlacing::bottom_field_first;
  if (marker == app1 && body.starts_with("Exif\0\0"sv)) {
    has_exif_ = true;
    info_.orientation = exif_orientation(body.substr(6));
  }
  if (marker == app2 && body.starts_with("MPF\0"sv)) {
    const std::uint32_t count = find_tiff_number(body.substr(4), kPictureCountTag).value_or(1);
    info_.appended_pictures = static_cast<int>(std::clamp(count, 1U, 16U)) - 1;
  }
  if (marker == comment && body.starts_with("CS=ITU601")) info_.limited_range = true;
  if (marker == app2 && body.starts_with("ICC_PROFILE\0"sv) && body.size() >= kProfileHeadBytes) {
    const std::size_t number = std::max(byte_at(body, 12), 1);
    info_.profile.resize(std::max(info_.profile.size(), number));
    info_.profile[number - 1] = {at_ - body.size() + kProfileHeadBytes, at_};
    return true;
  }
  const bool adobe = marker == app14 && body.starts_with("Adobe") && body.size() >= 12;
  if (adobe && body[11] == 0) info_.rgb = true;
  // Higher transforms are for four components. With three, browsers take them for YCbCr.
  return adobe && byte_at(body, 11) <= 1;
}

}  // namespace mjpegd
