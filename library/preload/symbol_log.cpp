#include "library/preload/symbol_log.h"

#include <algorithm>
#include <new>

namespace mjpegd::preload {
namespace {

constexpr std::size_t kRunSymbols = ScanWriter::kRunBlocks * jpeg::kBlockSize;

}  // namespace

SymbolLog::Page* SymbolLog::new_page() const { return new (host_.allocate<Page>()) Page; }

SymbolLog::Entry* SymbolLog::room() {
  if (last_->entries.size() - last_->count < kRunSymbols) last_ = last_->next = new_page();
  return &last_->entries[last_->count];
}

void SymbolLog::add(const cpu::Blocks& blocks, cpu::ScanOrder order) {
  Entry* next = room();
  for (const int slot : order) {
    const int table_class = slot / cpu::Blocks::kFirstChromaSlot;
    jpeg::emit_block(
        blocks.nonzero[slot], blocks.coefficient(slot, 0),
        [&](int k) { return blocks.coefficient(slot, k); },
        [&](int symbol, jpeg::Amplitude amplitude) {
          ++histogram_[table_class][symbol];
          *next++ = (table_class * jpeg::kSymbols + symbol) << 16 | amplitude.bits;
        });
  }
  last_->count = next - last_->entries.data();
}

void SymbolLog::restart() {
  *room() = kRestart;
  ++last_->count;
}

bool SymbolLog::replay(const jpeg::Codes& codes, ScanWriter& writer) const {
  // Each symbol's code, with zeros for the bits that follow it.
  std::array<std::uint32_t, std::size_t{jpeg::kTableClasses} * jpeg::kSymbols> words{};
  std::array<std::uint8_t, words.size()> lengths{};
  for (int i = 0; i < std::ssize(words); ++i) {
    const jpeg::Code code = codes[i / jpeg::kSymbols][i % jpeg::kSymbols];
    const int size = jpeg::symbol_size(i % jpeg::kSymbols);
    words[i] = std::uint32_t{code.bits} << size;
    lengths[i] = static_cast<std::uint8_t>(code.length + size);
  }

  for (const Page* page = first_; page != nullptr; page = page->next) {
    const Entry* const end = page->entries.data() + page->count;
    for (const Entry* next = page->entries.data(); next < end;) {
      const Entry* const stop = next + std::min<std::size_t>(end - next, kRunSymbols / 2);
      writer.add([&](jpeg::BitWriter& shared) {
        jpeg::BitWriter bits = shared;  // A copy stays in registers.
        const Entry* at = next;
        for (; at < stop && *at != kRestart; ++at) {
          const std::uint64_t word = words[*at >> 16] | (*at & 0xFFFF);
          const std::uint64_t length = lengths[*at >> 16];
          bits.put_top(word << (64 - length), length);
        }
        next = at;
        shared = bits;
      });
      if (next < stop) {
        writer.restart();
        ++next;
      }
      if (!writer.flush()) return false;
    }
  }
  writer.pad();
  return writer.flush();
}

}  // namespace mjpegd::preload
