#include "encoder/jpeg/block_counter.h"

#include <algorithm>

#include "encoder/base/text.h"
#include "encoder/jpeg/markers.h"

namespace mjpegd {
namespace {

// Any bytes may pass for codes, so a JPEG that is cut near its end could be completed by what
// follows it: the headers of the next part, or a buffer's padding.

bool ends_in_boundary(std::string_view coded) {
  const auto is_text = [](char c) { return c == '\r' || c == '\n' || (c >= ' ' && c <= '~'); };
  const auto text = std::find_if_not(coded.rbegin(), coded.rend(), is_text).base();
  return std::string_view(text, coded.end()).find("--") != std::string_view::npos;
}

/// A flat area may be coded as zeros too, but those stop with the last block.
bool may_end_in_padding(std::string_view coded, std::string_view after, bool ended) {
  constexpr std::size_t kLeastPadding = 16;
  return coded.size() - (coded.find_last_not_of('\0') + 1) >= kLeastPadding &&
         (after.empty() ? !ended : after[0] == 0);
}

}  // namespace

BlockCounter::BlockCounter(const CodedScan& scan)
    : scan_{scan.start, scan.mcus, scan.restart_interval}, bits_{scan.start} {
  for (const CodedScan::Component& component : scan.components)
    components_.push_back({component.blocks, Table(component.dc_table), Table(component.ac_table)});
}

BlockCounter::Table::Table(std::string_view spec) : slow(spec) {
  jpeg::for_each_code(spec, [this](int symbol, jpeg::Code code) {
    if (const int spare = kQuickBits - code.length; spare >= 0)
      std::fill_n(&quick[code.bits << spare], 1 << spare, code.length << 8 | symbol);
  });
}

void BlockCounter::Bits::refill(std::string_view jpeg) {
  for (; count <= 56 && at < jpeg.size(); count += 8) {
    const auto byte = static_cast<std::uint8_t>(jpeg[at]);
    if (byte == 0xFF && (at + 1 == jpeg.size() || jpeg[at + 1] != 0)) return;
    at += byte == 0xFF ? 2 : 1;
    next |= std::uint64_t{byte} << (56 - count);
  }
}

int BlockCounter::Bits::take_symbol(const Table& table) {
  const int entry = table.quick[next >> (64 - Table::kQuickBits)];
  auto [symbol, length] = entry != 0 ? jpeg::HuffmanDecoder::Match{entry & 0xFF, entry >> 8}
                                     : table.slow.match(next, Table::kQuickBits + 1);
  if (length == 0) return -1;
  length += symbol & 15;
  next <<= length;
  count -= length;
  return count < 0 ? -1 : symbol;
}

std::size_t BlockCounter::Bits::end(std::string_view jpeg) const {
  std::size_t place = at;
  for (int unread = count / 8; unread > 0; --unread)
    place -= jpeg[place - 1] == 0 && jpeg[place - 2] == '\xFF' ? 2 : 1;
  return place;
}

std::optional<std::size_t> BlockCounter::find_end(std::string_view jpeg, bool ended) {
  for (; passed_ < scan_.mcus; ++passed_) {
    if (passed_ == (restarts_ + 1) * scan_.restart_interval && !pass_restart_marker(jpeg))
      return {};
    Bits bits = bits_;
    for (const Component& component : components_) {
      for (int block = 0; block < component.blocks; ++block) {
        if (!pass_block(jpeg, component, bits)) return {};
      }
    }
    bits_ = bits;
  }
  const std::size_t end = bits_.end(jpeg);
  const std::string_view coded = jpeg.substr(scan_.start, end - scan_.start);
  if (ends_in_boundary(coded) || may_end_in_padding(coded, jpeg.substr(end), ended)) return {};
  return end;
}

bool BlockCounter::pass_block(std::string_view jpeg, const Component& component, Bits& bits) {
  const auto take = [&](const Table& table) {
    if (bits.count < 2 * jpeg::kLongestCode) bits.refill(jpeg);
    return bits.take_symbol(table);
  };
  if (take(component.dc) < 0) return false;
  for (int k = 1; k < 64; ++k) {
    const int symbol = take(component.ac);
    if (symbol < 0) return false;
    if ((symbol & 15) == 0 && symbol != jpeg::kSixteenZeros) break;
    k += symbol >> 4;
    if (k >= 64) return false;
  }
  return true;
}

/// As libjpeg does, it passes over padding before the marker.
bool BlockCounter::pass_restart_marker(std::string_view jpeg) {
  bits_ = {bits_.at};
  for (std::size_t& at = bits_.at; at + 2 <= jpeg.size(); ++at) {
    const auto marker = static_cast<std::uint8_t>(jpeg[at + 1]);
    if (jpeg[at] != '\xFF' || marker == 0 || marker == 0xFF) continue;
    if (marker != jpeg::rst0 + restarts_ % 8) return false;
    at += 2;
    ++restarts_;
    return true;
  }
  return false;
}

}  // namespace mjpegd
