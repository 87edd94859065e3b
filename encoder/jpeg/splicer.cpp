#include "encoder/jpeg/splicer.h"

#include <algorithm>
#include <bit>

#include "encoder/base/flag_bits.h"
#include "encoder/base/text.h"
#include "encoder/jpeg/bit_writer.h"
#include "encoder/jpeg/markers.h"
#include "encoder/jpeg/scanner.h"

namespace mjpegd::jpeg {
namespace {

/// A code and its value take at most 31 bits.
constexpr std::size_t kMostBlockBytes = 4 * kBlockSize;
/// Filler needs blocks that end early. If so many MCUs have none, the rest is read after all.
constexpr int kMostFilledMcus = 64;

/// The codes of one table by their symbols. A symbol that has none has the length 0.
struct CodeTable : std::array<Code, kSymbols> {
  explicit CodeTable(std::string_view spec) : array{} {
    for_each_code(spec, [this](std::uint8_t symbol, Code code) { (*this)[symbol] = code; });
  }
};

/// Bit k is set if a block's k-th coefficient in zigzag order is not zero.
std::uint64_t nonzero_in(const std::int16_t* block) {
  // For each row of a block, and each set of its columns, their bits.
  static constexpr auto kBits = [] {
    std::array<std::array<std::uint64_t, 256>, 8> bits{};
    for (int k = 0; k < kBlockSize; ++k) {
      for (std::uint64_t columns = 0; columns < 256; ++columns)
        bits[kZigzag[k] / 8][columns] |= (columns >> kZigzag[k] % 8 & 1) << k;
    }
    return bits;
  }();
  const std::uint64_t rows = flag_bits([block](std::size_t i) { return block[i] != 0; });
  std::uint64_t nonzero = 0;
  for (int row = 0; row < 8; ++row) nonzero |= kBits[row][rows >> 8 * row & 255];
  return nonzero;
}

/// Writes a scan from pieces of the reader's scan, and from MCUs that it codes itself.
class ScanWriter {
 public:
  /// It codes with the tables of `target`.
  ScanWriter(const BaselineJpeg& target, std::uint8_t* out, Stuff stuff)
      : target_(target), merger_(out, bytes_of(target.header), stuff) {
    for (const BaselineJpeg::Component& component : target.components)
      tables_.emplace_back(CodeTable(component.dc_table), CodeTable(component.ac_table));
  }

  /// Copies the bits from `from` to `to`. It overwrites a byte of `scan` that lies before them.
  void copy(std::uint8_t* scan, std::size_t from, std::size_t to) {
    if (const std::size_t head = std::min(-from % 8, to - from); head > 0) {
      piece_[kFront] = static_cast<std::uint8_t>(scan[from / 8] << from % 8);
      append(&piece_[kFront], head);
      from += head;
    }
    if (from < to) append(&scan[from / 8], to - from);
  }

  /// It is false if the tables lack a symbol that is needed.
  bool code(const std::int16_t* block, ScanReader::Predictors& predictors) {
    BitWriter writer = {&piece_[kFront]};
    for (int c = 0; c < target_.count(); ++c) {
      for (int i = target_.first_block(c); i < target_.first_block(c + 1); ++i, block += kBlockSize)
        writer = code_block(writer, c, block, std::exchange(predictors[c], block[0]));
    }
    append(&piece_[kFront], 8 * (writer.next - &piece_[kFront]) + writer.count);
    return complete_;
  }

  /// Plans to lengthen the next MCUs until the scan is in step with that bit of the reader's, and
  /// says whether it can. It does so with runs of zeros before a block's end, which change nothing.
  bool plan_filler(std::size_t position) {
    for (filler_ = 1; filler_ < 8; ++filler_) {
      if (in_step(position - std::size_t{1} * filler_ * tables_[0].second[kSixteenZeros].length))
        return true;
    }
    filler_ = 0;
    return false;
  }

  /// Whether the bits from there on would keep their places within their bytes.
  [[nodiscard]] bool in_step(std::size_t position) const { return (position - bits_) % 8 == 0; }

  void close_interval(int interval, bool last) {
    merger_.close_interval(closing_marker(interval, last));
    bits_ = 0;
  }

  [[nodiscard]] std::uint8_t* end() const { return merger_.end(); }

 private:
  static constexpr std::size_t kFront = 16;

  void append(std::uint8_t* piece, std::size_t bits) {
    merger_.append(piece, bits);
    bits_ += bits;
  }

  /// It takes the writer by value, so that the compiler keeps that in registers.
  BitWriter code_block(BitWriter writer, int component, const std::int16_t* block, int predictor) {
    const auto put = [&](const CodeTable& table, int run, int value) {
      const Amplitude amplitude(value);
      const Code code = amplitude.size < 16 ? table[ac_symbol(run, amplitude.size)] : Code{};
      if (code.length > 0) return writer.put({code, amplitude});
      complete_ = false;
    };
    const auto& [dc, ac] = tables_[component];
    put(dc, 0, block[0] - predictor);
    int last = 0;
    for (std::uint64_t rest = nonzero_in(block) & ~1ULL; rest != 0; rest &= rest - 1) {
      const int k = std::countr_zero(rest);
      for (; k - last > 16; last += 16) put(ac, 15, 0);
      put(ac, k - last - 1, block[kZigzag[k]]);
      last = k;
    }
    for (; component == 0 && filler_ > 0 && last + 17 < kBlockSize; last += 16, --filler_)
      put(ac, 15, 0);
    if (last + 1 < kBlockSize) put(ac, 0, 0);
    return writer;
  }

  const BaselineJpeg& target_;
  std::vector<std::pair<CodeTable, CodeTable>> tables_;  ///< By component, DC and then AC.
  Merger merger_;
  std::size_t bits_ = 0;  ///< So many have been written of this interval.
  std::array<std::uint8_t,
             kFront + BaselineJpeg::kMostMcuBlocks * kMostBlockBytes + kStuffOvershoot>
      piece_{};
  int filler_ = 0;
  bool complete_ = true;
};

/// One pass over a scan, in which each MCU is either copied or coded again.
class Splice {
 public:
  enum class Mode : std::uint8_t { leaves_rest_unread, checks_rest, codes_all };

  Splice(const BaselineJpeg& jpeg, ScanReader& reader, PatchPainter& painter, ScanWriter& writer,
         Mode mode)
      : jpeg_(jpeg), reader_(reader), painter_(painter), writer_(writer), mode_(mode) {}

  Result<> run() {
    reader_.open(jpeg_);
    const std::span<const std::size_t> ends = reader_.interval_ends();
    for (int interval = 0; interval < std::ssize(ends); ++interval) {
      TRY(splice_interval(interval * jpeg_.restart_interval,
                          interval == 0 ? 0 : 8 * ends[interval - 1], 8 * ends[interval]));
      writer_.close_interval(interval, interval + 1 == std::ssize(ends));
    }
    return {};
  }

 private:
  Result<> splice_interval(int mcu, std::size_t from, std::size_t last_bit) {
    const int first = mcu;
    const int end = std::min(mcu + jpeg_.restart_interval, jpeg_.mcus());
    ScanReader::Predictors predictors{};
    while (mcu < end) {
      bool fills = false;
      // Where the scan ends is unknown, so its padding must keep its place in the last byte.
      if (mode_ == Mode::leaves_rest_unread && mcu >= painter_.end() && !must_code(mcu, first)) {
        if (writer_.in_step(from) && from <= last_bit) {
          writer_.copy(reader_.data(), from, last_bit);
          break;
        }
        fills = mcu < painter_.end() + kMostFilledMcus && writer_.plan_filler(from);
      }
      if (fills || must_code(mcu, first)) {
        TRY(reader_.read(1, coefficients_.data()));
        if (painter_.touches(mcu)) painter_.paint(mcu, coefficients_.data());
        if (!writer_.code(coefficients_.data(), predictors))
          return Error{Error::Code::unavailable, "a JPEG's Huffman tables lack a symbol"};
        ++mcu;
        // Finding the position takes time, and it is needed only where copying may begin.
        if (mcu < end && !must_code(mcu, first)) from = reader_.position();
        continue;
      }
      const int next = painter_.next_touched(mcu, end);
      TRY(reader_.skip(next - std::exchange(mcu, next)));
      const std::size_t to = reader_.position();
      if (to > last_bit) return damaged_jpeg("has lost a part of its data");
      writer_.copy(reader_.data(), from, to);
      predictors = reader_.predictors();
    }
    return {};
  }

  /// The MCU after a touched one is coded again too, since its DCs are differences from that.
  [[nodiscard]] bool must_code(int mcu, int first_of_interval) const {
    return mode_ == Mode::codes_all || painter_.touches(mcu) ||
           (mcu > first_of_interval && painter_.touches(mcu - 1));
  }

  const BaselineJpeg& jpeg_;
  ScanReader& reader_;
  PatchPainter& painter_;
  ScanWriter& writer_;
  const Mode mode_;
  std::array<std::int16_t, std::size_t{BaselineJpeg::kMostMcuBlocks} * kBlockSize> coefficients_;
};

/// The same JPEG with the standard's Huffman tables, which have every symbol. Its header is kept in
/// `header`.
BaselineJpeg with_standard_tables(BaselineJpeg jpeg, std::string& header) {
  const std::size_t scan_header = jpeg.header.size() - 8 - 2 * jpeg.components.size();
  header = jpeg.header.substr(0, scan_header);
  // A table that is defined again replaces the one before.
  for (int table = 0; table < 4; ++table) header += standard_huffman_segment(table);
  const std::size_t selectors = header.size() + 6;
  header += jpeg.header.substr(scan_header);
  for (int c = 0; c < jpeg.count(); ++c) {
    header[selectors + std::size_t{2} * c] = c == 0 ? '\x00' : '\x11';
    jpeg.components[c].dc_table = standard_huffman_segment(std::min(c, 1)).substr(5);
    jpeg.components[c].ac_table = standard_huffman_segment(2 + std::min(c, 1)).substr(5);
  }
  jpeg.header = header;
  return jpeg;
}

}  // namespace

Result<Packet> Splicer::splice(const BaselineJpeg& jpeg, std::span<const Patch> patches, Rest rest,
                               BufferPool& buffers, Priority priority) {
  PatchPainter painter(kernels_, jpeg, patches);
  const auto attempt = [&](const BaselineJpeg& target, Splice::Mode mode) -> Result<Packet> {
    // Pages cost nothing until they are written, so there is room for the very worst.
    const std::size_t coded_mcus = mode == Splice::Mode::codes_all
                                       ? jpeg.mcus()
                                       : 2 * painter.touched_mcus() + kMostFilledMcus;
    const std::size_t most =
        target.header.size() + 4 * jpeg.mcus() / jpeg.restart_interval + 4096 +
        2 * (jpeg.coded.size() + coded_mcus * jpeg.mcu_blocks() * kMostBlockBytes);
    const std::shared_ptr<Buffer> buffer =
        TRY(buffers.acquire(std::bit_ceil(most), jpeg.coded.size(), priority));
    ScanWriter writer(target, buffer->data(), stuff_);
    TRY(Splice(jpeg, reader_, painter, writer, mode).run());
    if (rest == Rest::checked) TRY(reader_.check_no_surplus());
    TRY(buffer->charge(writer.end() - buffer->data(), priority));
    return Packet{.bytes = {buffer->data(), writer.end()}, .buffer = buffer};
  };

  Result<Packet> packet = attempt(
      jpeg, rest == Rest::checked ? Splice::Mode::checks_rest : Splice::Mode::leaves_rest_unread);
  if (packet || packet.error().code != Error::Code::unavailable) return packet;
  // Tables that were fitted to the picture have only its symbols. Coding all of it again with other
  // tables still keeps its coefficients.
  std::string header;
  return attempt(with_standard_tables(jpeg, header), Splice::Mode::codes_all);
}

}  // namespace mjpegd::jpeg
