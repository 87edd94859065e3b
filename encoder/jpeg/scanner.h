#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <string_view>
#include <vector>

#include "encoder/base/frame_format.h"
#include "encoder/jpeg/block_counter.h"
#include "encoder/jpeg/quantization_tables.h"

namespace mjpegd {

/// The first bytes of every JPEG.
inline constexpr std::string_view kJpegStart = "\xFF\xD8\xFF";

/// What the segments of a JPEG say.
struct JpegInfo {
  struct Component {
    int id = 0;
    int across = 1;  ///< Its blocks in an MCU.
    int down = 1;
    int quantizer = 0;
    std::uint64_t coded = 0;  ///< A bit for each coefficient whose last scan has begun.
  };

  /// A stretch of the JPEG's bytes.
  struct Part {
    std::size_t start = 0;
    std::size_t end = 0;
  };

  /// A stretch that must be left out or replaced.
  struct Mend : Part {
    std::string_view with;
  };

  Size size;
  std::vector<Component> components;
  bool baseline = false;
  bool decodable = false;  ///< It has 8 bits, one or three components, and is not lossless.
  int scans = 0;
  int restart_interval = 0;
  bool rgb = false;            ///< Its components are not YCbCr.
  bool limited_range = false;  ///< FFmpeg says so in a comment.
  Ratio pixel_aspect;
  Orientation orientation;
  int appended_pictures = 0;  ///< Previews and gain maps that follow a photograph.
  /// If it is one field of a frame, whether the top one or the bottom one.
  Interlacing field = Interlacing::none;
  std::array<jpeg::QuantizationTables::Steps, 4> quantizers{};  ///< No step is over 255.
  bool has_wide_quantizers = false;  ///< A step was over 255, and has been cut down.
  std::vector<Part> profile;         ///< The pieces of an ICC profile, in its order.

  /// By class and number, as DC 0, DC 1, AC 0 and AC 1. USB cameras leave all four out.
  std::array<bool, 4> has_huffman_table{};
  bool standard_huffman_tables = true;

  /// The edits, in order, that remove metadata, thumbnails and padding, and make it standard.
  std::vector<Mend> mends;
  std::size_t first_scan = 0;  ///< Where its marker is.
  std::size_t length = 0;      ///< To the end of the closing marker, or else of the coded data.
  bool has_end_marker = false;

  [[nodiscard]] bool is_other_field_of(const JpegInfo& first) const {
    return field != Interlacing::none && field != first.field && size == first.size;
  }

  /// Whether RFC 2435 can carry it. That format leaves the header out, and the receiver makes one
  /// up.
  [[nodiscard]] bool fits_rtp() const;
};

/// One of the standard's Huffman tables as a whole segment: DC 0, DC 1, AC 0 or AC 1.
std::string_view standard_huffman_segment(int table);

/// Finds the end of one JPEG, and checks all of it that can be checked without decoding.
class JpegScanner {
 public:
  enum class Progress : std::uint8_t { incomplete, whole, damaged };

  /// `bytes` start with kJpegStart. After `incomplete`, it may be called again with more of them,
  /// and goes on from where it was.
  Progress scan(std::string_view bytes);

  /// After `incomplete`, says whether the JPEG lacks only its end marker. Until the input has
  /// `ended`, that can be known only of a baseline JPEG.
  bool ends_unmarked(std::string_view bytes, bool ended);

  /// Scans a JPEG of which no more bytes will come, and says whether it is whole.
  bool scan_all(std::string_view bytes);

  [[nodiscard]] const JpegInfo& info() const { return info_; }
  /// It is only for a baseline JPEG whose first scan has begun, and whose second has not.
  [[nodiscard]] CodedScan first_scan(std::string_view bytes) const;

  /// Completes "a JPEG ...". Until there is damage, it says that the JPEG is cut short.
  [[nodiscard]] std::string_view damage() const { return damage_; }
  /// Whether a whole segment or EXIF's name has been seen, which stray bytes would hardly make.
  [[nodiscard]] bool plausible() const { return segments_ > 1 || has_exif_; }
  /// If this JPEG was cut, where the next one may start at the earliest.
  [[nodiscard]] std::size_t resume_at() const { return resume_at_; }
  /// A picture that starts before here may be this one's thumbnail.
  [[nodiscard]] std::size_t thumbnails_end() const { return thumbnails_end_; }

 private:
  Progress scan_marker(std::string_view bytes);
  Progress scan_coded_data(std::string_view bytes);
  Progress fail(std::string_view damage);
  Progress end_at(std::size_t data_end, std::size_t length);
  /// How many bytes to pass over at `at_`, where a marker should be.
  std::size_t count_stray_bytes(std::string_view bytes);
  void mend(std::size_t start, std::size_t end, std::string_view with = {});
  void mend_scan_header(std::size_t start);
  [[nodiscard]] bool has_all_scans() const;

  // Each is false if the segment is malformed.
  bool read_segment(std::uint8_t marker, std::string_view body);
  bool read_frame_header(std::uint8_t marker, std::string_view body);
  bool read_quantizers(std::string_view body);
  bool read_huffman_tables(std::string_view body);
  bool read_scan_header(std::string_view body);
  /// These are false if the picture does not need the segment, which is then left out.
  bool read_application_data(std::uint8_t marker, std::string_view body);
  bool read_jfif(std::string_view body);

  JpegInfo info_;
  std::size_t at_ = 2;
  std::size_t resume_at_ = 2;
  std::size_t thumbnails_end_ = 0;
  int segments_ = 0;
  std::size_t stray_bytes_ = 0;
  int checked_segments_ = -1;  ///< The last segment that was searched for a cut.
  bool has_exif_ = false;
  std::uint8_t frame_marker_ = 0;
  unsigned quantizers_ = 0;      ///< A bit for each table that is defined.
  unsigned huffman_tables_ = 0;  ///< The same, by four times the class plus the number.
  std::array<JpegInfo::Part, 8> huffman_specs_{};  ///< In the same order. Empty for the standard's.
  std::string_view damage_ = "is cut short";

  // These describe the scan whose coded data is being read.
  bool in_scan_ = false;
  CodedScan scan_;            ///< Without its components.
  std::size_t scan_end_ = 0;  ///< Once it is known.
  std::size_t least_scan_end_ = 0;
  std::int64_t restarts_seen_ = 0;
  std::int64_t restarts_due_ = 0;
  std::optional<BlockCounter> counter_;
};

}  // namespace mjpegd
