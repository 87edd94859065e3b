#include "encoder/jpeg/tokens.h"

#include <algorithm>

namespace mjpegd::jpeg {
namespace {

void fill_table(ScanAutomaton::Table& table, std::string_view spec, bool is_dc) {
  table.quick.fill(0);
  table.slow = HuffmanDecoder(spec);
  table.is_dc = is_dc;
  for_each_code(spec, [&](int symbol, Code code) {
    const int spare = ScanAutomaton::kQuickBits - code.length;
    if (spare >= 0 && code.length + (symbol & 15) <= ScanAutomaton::kLongestQuickSymbol)
      std::fill_n(&table.quick[code.bits << spare], 1 << spare,
                  table.fields_of({symbol, code.length}));
  });
}

}  // namespace

void ScanAutomaton::build(const BaselineJpeg& jpeg) {
  const std::uint32_t blocks = jpeg.mcu_blocks();
  std::array<const Table*, BaselineJpeg::kMostMcuBlocks> tables_of_block{};
  Table* pair = tables.data();
  for (int c = 0; c < jpeg.count(); ++c) {
    const BaselineJpeg::Component& component = jpeg.components[c];
    // Cb and Cr nearly always share their tables, which then take less of the cache.
    if (c == 0 || component.dc_table != jpeg.components[c - 1].dc_table ||
        component.ac_table != jpeg.components[c - 1].ac_table) {
      pair = &tables[std::size_t{2} * c];
      fill_table(pair[0], component.dc_table, /*is_dc=*/true);
      fill_table(pair[1], component.ac_table, /*is_dc=*/false);
    }
    std::fill(&tables_of_block[jpeg.first_block(c)], tables_of_block.end(), pair);
  }

  for (std::uint32_t state = 0; state < blocks * kBlockStates; ++state) {
    const std::uint32_t block = state / kBlockStates;
    const bool ended = state % kBlockStates >= kBlockSize;
    const std::uint32_t next = ended ? (block + 1) % blocks * kBlockStates : state;
    table[state] = tables_of_block[next / kBlockStates] + (next % kBlockStates > 0 ? 1 : 0);
    base[state] = next << Token::kStateShift;
  }
  table[kInvalid] = table[0];
  base[kInvalid] = base[0];
}

}  // namespace mjpegd::jpeg
