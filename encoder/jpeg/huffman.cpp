#include "encoder/jpeg/huffman.h"

#include <algorithm>
#include <numeric>

namespace mjpegd::jpeg {
namespace {

using Values = std::vector<std::uint8_t>;

Values dc_values() {
  Values values(kMaxDcSize + 1);
  std::iota(values.begin(), values.end(), 0);
  return values;
}

/// `first`, and then the other legal AC symbols in rising order.
Values ac_values(Values first = {}) {
  const auto given = static_cast<std::ptrdiff_t>(first.size());
  for (int symbol = 0; symbol < kSymbols; ++symbol) {
    const int size = symbol & 0xF;
    const bool legal =
        size == 0 ? symbol == kEndOfBlock || symbol == kSixteenZeros : size <= kMaxAcSize;
    if (legal && std::count(first.begin(), first.begin() + given, symbol) == 0) {
      first.push_back(static_cast<std::uint8_t>(symbol));
    }
  }
  return first;
}

int same_symbol(int value) { return value; }

/// Gives each symbol its code, as T.81 C.2 does.
void assign_codes(const HuffmanSpec& spec, int (*symbol_of)(int),
                  std::array<Code, kSymbols>& codes) {
  auto value = spec.values.begin();
  unsigned bits = 0;
  for (std::uint16_t length = 1; length <= kLongestCode; ++length, bits <<= 1) {
    for (int i = 0; i < spec.counts[length - 1]; ++i) {
      codes[symbol_of(*value++)] = {static_cast<std::uint16_t>(bits++), length};
    }
  }
}

std::shared_ptr<const HuffmanTables> with_codes(HuffmanTables tables) {
  for (int c = 0; c < kTableClasses; ++c) {
    assign_codes(tables.dc[c], dc_symbol, tables.codes[c]);
    assign_codes(tables.ac[c], same_symbol, tables.codes[c]);
  }
  return std::make_shared<const HuffmanTables>(std::move(tables));
}

/// Counts the leaves of a Huffman tree at each depth. The weights must be in rising order.
std::vector<int> leaves_by_depth(std::vector<std::uint64_t> weights) {
  // Inner nodes are made in rising order too, so the lightest node heads one of two queues.
  const std::size_t leaves = weights.size();
  std::vector<std::size_t> parents(2 * leaves - 1);
  std::size_t next_leaf = 0;
  std::size_t next_inner = leaves;
  const auto take_lightest = [&] {
    const bool leaf = next_leaf < leaves &&
                      (next_inner == weights.size() || weights[next_leaf] <= weights[next_inner]);
    const std::size_t node = leaf ? next_leaf++ : next_inner++;
    parents[node] = weights.size();
    return weights[node];
  };
  while (weights.size() < parents.size()) {
    const std::uint64_t lightest = take_lightest();
    weights.push_back(lightest + take_lightest());
  }

  std::vector<int> depths(parents.size());
  std::vector<int> counts(std::max<std::size_t>(leaves, kLongestCode + 1));
  for (std::size_t node = parents.size() - 1; node-- > 0;) {
    depths[node] = depths[parents[node]] + 1;
    if (node < leaves) ++counts[depths[node]];
  }
  return counts;
}

/// T.81 figure K.3: two leaves that are too deep take their parent's place, and a shorter leaf's.
void limit_depth(std::vector<int>& counts) {
  for (std::size_t depth = counts.size() - 1; depth > kLongestCode; --depth) {
    while (counts[depth] > 0) {
      std::size_t shorter = depth - 2;
      while (counts[shorter] == 0) --shorter;
      counts[depth] -= 2;
      counts[depth - 1] += 1;
      counts[shorter + 1] += 2;
      counts[shorter] -= 1;
    }
  }
}

HuffmanSpec fit(Values values, int (*symbol_of)(int),
                const std::array<std::uint32_t, kSymbols>& seen) {
  std::ranges::sort(values, {},
                    [&](int value) { return std::pair(~seen[symbol_of(value)], value); });
  // The first leaf stands for the all-ones code, which T.81 reserves. A symbol that the sample
  // lacks may yet be in the frame: it counts as a small fraction of a sighting.
  std::vector<std::uint64_t> weights = {0};
  std::transform(values.rbegin(), values.rend(), std::back_inserter(weights),
                 [&](int value) { return std::uint64_t{seen[symbol_of(value)]} * 16 + 1; });
  std::vector<int> counts = leaves_by_depth(std::move(weights));
  limit_depth(counts);
  --*std::find_if(counts.rbegin(), counts.rend(), [](int count) { return count > 0; });

  HuffmanSpec spec{{}, std::move(values)};
  std::copy_n(counts.begin() + 1, kLongestCode, spec.counts.begin());
  return spec;
}

}  // namespace

std::shared_ptr<const HuffmanTables> HuffmanTables::standard() {
  static const auto tables = with_codes({
      .dc = {{{{0, 1, 5, 1, 1, 1, 1, 1, 1}, dc_values()},
              {{0, 3, 1, 1, 1, 1, 1, 1, 1, 1, 1}, dc_values()}}},
      .ac = {{{{0, 2, 1, 3, 3, 2, 4, 3, 5, 5, 4, 4, 0, 0, 1, 125},
               ac_values({0x01, 0x02, 0x03, 0x00, 0x04, 0x11, 0x05, 0x12, 0x21, 0x31,
                          0x41, 0x06, 0x13, 0x51, 0x61, 0x07, 0x22, 0x71, 0x14, 0x32,
                          0x81, 0x91, 0xA1, 0x08, 0x23, 0x42, 0xB1, 0xC1, 0x15, 0x52,
                          0xD1, 0xF0, 0x24, 0x33, 0x62, 0x72, 0x82})},
              {{0, 2, 1, 2, 4, 4, 3, 4, 7, 5, 4, 4, 0, 1, 2, 119},
               ac_values({0x00, 0x01, 0x02, 0x03, 0x11, 0x04, 0x05, 0x21, 0x31, 0x06, 0x12,
                          0x41, 0x51, 0x07, 0x61, 0x71, 0x13, 0x22, 0x32, 0x81, 0x08, 0x14,
                          0x42, 0x91, 0xA1, 0xB1, 0xC1, 0x09, 0x23, 0x33, 0x52, 0xF0, 0x15,
                          0x62, 0x72, 0xD1, 0x0A, 0x16, 0x24, 0x34, 0xE1, 0x25, 0xF1})}}},
  });
  return tables;
}

std::shared_ptr<const HuffmanTables> HuffmanTables::fitted_to(const Histogram& histogram) {
  HuffmanTables tables;
  for (int c = 0; c < kTableClasses; ++c) {
    tables.dc[c] = fit(dc_values(), dc_symbol, histogram[c]);
    tables.ac[c] = fit(ac_values(), same_symbol, histogram[c]);
  }
  return with_codes(std::move(tables));
}

std::int64_t HuffmanTables::bits_for(const Histogram& histogram) const {
  std::int64_t bits = 0;
  for (int c = 0; c < kTableClasses; ++c) {
    for (int symbol = 0; symbol < kSymbols; ++symbol) {
      bits += std::int64_t{histogram[c][symbol]} * (codes[c][symbol].length + symbol_size(symbol));
    }
  }
  return bits;
}

}  // namespace mjpegd::jpeg
