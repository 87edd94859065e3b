#include "encoder/j2k/contexts.h"

#include <algorithm>
#include <bit>
#include <cstdlib>
#include <utility>

namespace mjpegd::j2k {
namespace {

struct Estimate {
  std::uint32_t qe;
  int after_more_probable;
  int after_less_probable;
};

/// T.800, table C.2. The bit that is more probable switches in rows 0, 6 and 14.
constexpr std::array<Estimate, 47> kEstimates = {
    {{0x5601, 1, 1},   {0x3401, 2, 6},   {0x1801, 3, 9},   {0x0AC1, 4, 12},  {0x0521, 5, 29},
     {0x0221, 38, 33}, {0x5601, 7, 6},   {0x5401, 8, 14},  {0x4801, 9, 14},  {0x3801, 10, 14},
     {0x3001, 11, 17}, {0x2401, 12, 18}, {0x1C01, 13, 20}, {0x1601, 29, 21}, {0x5601, 15, 14},
     {0x5401, 16, 14}, {0x5101, 17, 15}, {0x4801, 18, 16}, {0x3801, 19, 17}, {0x3401, 20, 18},
     {0x3001, 21, 19}, {0x2801, 22, 19}, {0x2401, 23, 20}, {0x2201, 24, 21}, {0x1C01, 25, 22},
     {0x1801, 26, 23}, {0x1601, 27, 24}, {0x1401, 28, 25}, {0x1201, 29, 26}, {0x1101, 30, 27},
     {0x0AC1, 31, 28}, {0x09C1, 32, 29}, {0x08A1, 33, 30}, {0x0521, 34, 31}, {0x0441, 35, 32},
     {0x02A1, 36, 33}, {0x0221, 37, 34}, {0x0141, 38, 35}, {0x0111, 39, 36}, {0x0085, 40, 37},
     {0x0049, 41, 38}, {0x0025, 42, 39}, {0x0015, 43, 40}, {0x0009, 44, 41}, {0x0005, 45, 42},
     {0x0001, 45, 43}, {0x5601, 46, 46}}};

std::uint32_t state_of(int row, int more_probable) {
  return kEstimates[row].qe << 16 | row << 1 | more_probable;
}

/// Table D.1.
int zero_context(int orientation, unsigned neighbours) {
  int along = std::popcount(neighbours & 3);
  int across = std::popcount(neighbours & 12);
  const int diagonal = std::popcount(neighbours >> 4);
  if (orientation == 3) {
    if (diagonal >= 3) return 8;
    return 3 * diagonal + std::min(along + across, diagonal == 2 ? 1 : 2);
  }
  if (orientation == 1) std::swap(along, across);
  if (along == 2) return 8;
  if (along == 1) return across > 0 ? 7 : diagonal > 0 ? 6 : 5;
  return across > 0 ? 2 + across : std::min(diagonal, 2);
}

/// Tables D.2 and D.3.
int sign_symbol(int index) {
  const auto vote = [index](int neighbour) {
    return (index >> neighbour & 1) * (1 - 2 * (index >> (4 + neighbour) & 1));
  };
  const int pattern =
      3 * std::clamp(vote(0) + vote(1), -1, 1) + std::clamp(vote(2) + vote(3), -1, 1);
  return 2 * (kFirstSignContext + std::abs(pattern)) + ((index >> 8) ^ (pattern < 0 ? 1 : 0));
}

CoderTables make_coder_tables() {
  CoderTables tables{};
  for (int i = 0; i < 4 * 256; ++i)
    tables.zero_symbols[i / 256][i % 256] = 2 * zero_context(i / 256, i % 256);
  for (int i = 0; i < 512; ++i) tables.sign_symbols[i] = sign_symbol(i);
  for (int i = 0; i < std::ssize(tables.next_states); ++i) {
    const int row = i / 4;
    const int more_probable = i / 2 % 2;
    const bool switches = row == 0 || row == 6 || row == 14;
    tables.next_states[i] =
        i % 2 == more_probable
            ? state_of(kEstimates[row].after_more_probable, more_probable)
            : state_of(kEstimates[row].after_less_probable, switches ? i % 2 : more_probable);
  }
  tables.first_states.fill(state_of(0, 0));
  tables.first_states[0] = state_of(4, 0);
  tables.first_states[kRunContext] = state_of(3, 0);
  tables.first_states[kUniformContext] = state_of(46, 0);
  return tables;
}

}  // namespace

const CoderTables& coder_tables() {
  static const CoderTables tables = make_coder_tables();
  return tables;
}

}  // namespace mjpegd::j2k
