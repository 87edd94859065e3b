#include "encoder/jpeg/markers.h"

#include <initializer_list>
#include <span>

#include "encoder/base/text.h"

namespace mjpegd::jpeg {
namespace {

class SegmentWriter {
 public:
  explicit SegmentWriter(std::vector<std::uint8_t>& out) : out_(out) {}

  void bytes(std::initializer_list<int> values) {
    for (const int value : values) out_.push_back(static_cast<std::uint8_t>(value));
  }
  void table(std::span<const std::uint8_t> values) {
    out_.insert(out_.end(), values.begin(), values.end());
  }
  void word(int value) { bytes({value >> 8, value}); }

  template <class Body>
  void segment(Marker marker, Body body) {
    bytes({0xFF, marker, 0, 0});
    const std::size_t start = out_.size() - 2;
    body();
    const std::size_t length = out_.size() - start;
    out_[start] = static_cast<std::uint8_t>(length >> 8);
    out_[start + 1] = static_cast<std::uint8_t>(length);
  }

 private:
  std::vector<std::uint8_t>& out_;
};

/// Keeps both terms within 15 bits, so that their bytes can never look like the marker FF D9.
Ratio as_density(Ratio aspect) {
  aspect = reduce(aspect);
  const int divisor = std::max(aspect.numerator, aspect.denominator) / 0x8000 + 1;
  return {std::max(aspect.numerator / divisor, 1), std::max(aspect.denominator / divisor, 1)};
}

void write_profile(SegmentWriter& out, std::string_view profile) {
  constexpr std::size_t kMostInSegment = 65519;
  const auto count = static_cast<int>(divide_up(profile.size(), kMostInSegment));
  for (int i = 0; i < count; ++i) {
    out.segment(app2, [&] {
      out.bytes({'I', 'C', 'C', '_', 'P', 'R', 'O', 'F', 'I', 'L', 'E', 0, i + 1, count});
      out.table(bytes_of(profile.substr(i * kMostInSegment, kMostInSegment)));
    });
  }
}

}  // namespace

std::vector<std::uint8_t> make_header(const Geometry& geometry, const FrameFormat& format,
                                      int restart, const Quantizers& quantizers,
                                      const HuffmanTables& huffman) {
  const int classes = std::min(geometry.components, kTableClasses);
  std::vector<std::uint8_t> header;
  header.reserve(1024);
  SegmentWriter out(header);
  out.bytes({0xFF, soi});
  out.segment(app0, [&] {
    const Ratio density = as_density(format.pixel_aspect);
    out.bytes({'J', 'F', 'I', 'F', 0, /*version*/ 1, 2, /*no units*/ 0});
    out.word(density.numerator);
    out.word(density.denominator);
    out.bytes({/*no thumbnail*/ 0, 0});
  });
  if (format.profile.suits(geometry.components)) write_profile(out, format.profile.bytes());
  for (int c = 0; c < classes; ++c) {
    out.segment(dqt, [&] {
      out.bytes({c});
      out.table(quantizers[c].steps);
    });
  }
  out.segment(sof0, [&] {
    out.bytes({/*precision*/ 8});
    out.word(geometry.picture_height);
    out.word(geometry.picture_width);
    out.bytes({geometry.components});
    out.bytes({1, 0x10 << geometry.shift_x | 1 << geometry.shift_y, 0});
    for (int c = 1; c < geometry.components; ++c) out.bytes({c + 1, 0x11, 1});
  });
  const auto huffman_segment = [&](int selector, const HuffmanSpec& spec) {
    out.segment(dht, [&] {
      out.bytes({selector});
      out.table(spec.counts);
      out.table(spec.values);
    });
  };
  for (int c = 0; c < classes; ++c) {
    huffman_segment(0x00 | c, huffman.dc[c]);
    huffman_segment(0x10 | c, huffman.ac[c]);
  }
  if (restart > 0) out.segment(dri, [&] { out.word(restart); });
  out.segment(sos, [&] {
    out.bytes({geometry.components});
    for (int c = 0; c < geometry.components; ++c) out.bytes({c + 1, c == 0 ? 0x00 : 0x11});
    out.bytes({/*all coefficients*/ 0, 63, /*whole*/ 0});
  });
  return header;
}

}  // namespace mjpegd::jpeg
