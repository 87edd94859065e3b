#pragma once

#include "encoder/j2k/bit_planes.h"
#include "encoder/j2k/mq_coder.h"

namespace mjpegd::j2k {

/// The three coding passes of T.800, Annex D. A pass decides by logic on words which samples it
/// codes and what each sees around it, lists their symbols, and hands a stripe's to the MQ coder.
/// It lives in a team's scratch, and is never constructed.
template <class Team>
class Ebcot {
 public:
  /// Planes below the last that is coded, from which the gains are worked out.
  static constexpr int kFraction = 4;

  MJPEGD_SHARED void code(const Team& team, const CodeBlocks& step, const Block& block,
                          CodedBlock& coded) {
    const int stripes = divide_up(block.height, 4);
    const int dropped = step.measures ? step.skipped_planes - kFraction : 0;
    const float scale =
        block.per_step * (1 << kFraction) / static_cast<float>(1 << (dropped + kFraction));
    team.each(stripes, [&](int stripe) {
      planes_.slice_stripe(block, stripe, scale, std::max(block.most_planes - dropped, 0));
    });
    std::uint32_t used = 0;
    for (int stripe = 0; stripe < stripes; ++stripe) used |= planes_.used[stripe];
    const int top = bits_in(used) - 1;
    const int bottom = step.measures ? 1 + kFraction : 1;
    if (top >= bottom)
      team.each(stripes, [&](int stripe) { planes_.fill_stripe(stripe, top + 1); });
    team.each(1, [&](int /*only*/) {
      coded = {.planes = top + dropped};
      if (top < bottom) return;
      begin(step, block);
      code_planes(block, top, bottom, dropped, coded);
    });
  }

 private:
  /// Words with a border of zeros, so that each has eight neighbours.
  static constexpr int kPitch = kStripeWords + 2;
  using Field = std::array<Word, std::size_t{kStripes + 2} * kPitch>;
  enum class Pass : std::uint8_t { significance, refinement, cleanup };

  /// A word's index among a plane's, and in a field.
  struct Place {
    int word;
    int cell;
  };

  /// Each sample's neighbours, in the order of CoderTables, as it sees them when its turn comes:
  /// its own word has become `after` for those that precede it.
  MJPEGD_SHARED static std::array<Word, 8> neighbours(const Word* at, Word after) {
    const Word before = at[0];
    const Word above = north(after, at[-kPitch]);
    const Word below = south(before, at[kPitch]);
    return {west(after, at[-1]),
            east(before, at[1]),
            above,
            below,
            west(above, north(at[-1], at[-kPitch - 1])),
            east(north(before, at[-kPitch]), north(at[1], at[-kPitch + 1])),
            west(south(after, at[kPitch]), south(at[-1], at[kPitch - 1])),
            east(below, south(at[1], at[kPitch + 1]))};
  }

  /// The samples that have a significant neighbour, or are so themselves.
  MJPEGD_SHARED static Word nearby(const Word* at) {
    const auto column = [](const Word* own) {
      return own[0] | north(own[0], own[-kPitch]) | south(own[0], own[kPitch]);
    };
    const Word middle = column(at);
    return middle | west(middle, column(at - 1)) | east(middle, column(at + 1));
  }

  /// The neighbours of `fresh` that come later in the same word's scan, and so see it as
  /// significant.
  MJPEGD_SHARED static Word following(Word fresh) {
    return north(fresh, 0) | west(fresh | north(fresh, 0) | south(fresh, 0), 0);
  }

  template <class Visit>
  MJPEGD_SHARED void for_stripe(int stripe, Visit visit) const {
    for (int w = 0; w < words_across_; ++w)
      visit(Place{stripe * kStripeWords + w, (stripe + 1) * kPitch + w + 1});
  }

  MJPEGD_SHARED void begin(const CodeBlocks& step, const Block& block) {
    tables_ = step.tables;
    zero_symbols_ = tables_->zero_symbols[block.orientation].data();
    measures_ = step.measures;
    states_ = tables_->first_states;
    stripes_ = divide_up(block.height, 4);
    words_across_ = divide_up(block.width, 16);
    significant_ = {};
    for (int stripe = 0; stripe < stripes_; ++stripe) {
      const Word rows = kTopRow * ((1 << std::min(block.height - 4 * stripe, 4)) - 1);
      for_stripe(stripe, [&](Place at) {
        const int columns = std::min(block.width - at.word % kStripeWords * 16, 16);
        inside_[at.word] = rows >> (64 - 4 * columns);
        visited_[at.word] = refined_[at.word] = 0;
        significant_[at.cell] = planes_.words[0][at.word];
      });
    }
    // `significant_` holds the signs for now, so that neighbours() can gather them.
    for (int stripe = 0; stripe < stripes_; ++stripe) {
      for_stripe(stripe, [&](Place at) {
        const Word own = significant_[at.cell];
        const std::array<Word, 8> around = neighbours(&significant_[at.cell], own);
        signs_[at.word] = {around[0], around[1], around[2], around[3], own, 0, 0, 0};
        transpose(signs_[at.word]);
      });
    }
    significant_ = {};
  }

  MJPEGD_SHARED void code_planes(const Block& block, int top, int bottom, int dropped,
                                 CodedBlock& coded) {
    MqCoder coder(block.code);
    int passes = 0;
    for (int plane = top; plane >= bottom; --plane) {
      for (int pass = plane == top ? 2 : 0; pass < 3; ++pass, ++passes) {
        gain_ = 0;
        for (int stripe = 0; stripe < stripes_; ++stripe) {
          const std::uint8_t* end = list_symbols(static_cast<Pass>(pass), plane, stripe);
          const std::ptrdiff_t most = MqCoder::kMostBytes * (end - symbols_.data()) + 16;
          if (coder.position() - block.code + most > block.capacity) {
            coded.passes = CodedBlock::kOverflow;
            return;
          }
          encode(coder, end);
        }
        marks_[passes] = coder.mark();
        const auto step = static_cast<float>(std::uint64_t{1} << (plane - 1 + dropped));
        coded.gains[passes] = static_cast<float>(gain_) * step * step / 32;
      }
    }
    coder.finish();
    coded.passes = passes;
    for (int pass = 0; pass < passes; ++pass)
      coded.lengths[pass] =
          static_cast<std::uint16_t>(marks_[pass].cut(block.code, coder) - block.code);
  }

  MJPEGD_APART void encode(MqCoder& coder, const std::uint8_t* end) {
    coder.encode(symbols_.data(), end, states_.data(), tables_->next_states.data());
  }

  MJPEGD_APART std::uint8_t* list_symbols(Pass pass, int plane, int stripe) {
    std::uint8_t* out = symbols_.data();
    for_stripe(stripe, [&](Place at) {
      out = pass == Pass::significance ? propagate(at, plane, out)
            : pass == Pass::refinement ? refine(at, plane, out)
                                       : clean_up(at, plane, out);
    });
    return out;
  }

  MJPEGD_SHARED std::uint8_t* propagate(Place at, int plane, std::uint8_t* out) {
    Word* significant = &significant_[at.cell];
    const Word open = inside_[at.word] & ~*significant;
    const Word bits = planes_.words[plane][at.word];
    Word coded = nearby(significant) & open;
    for (Word before = 0; coded != before; coded |= following(coded & bits) & open) before = coded;
    visited_[at.word] = coded;
    if (coded == 0) return out;
    const Word fresh = coded & bits;
    return list(at, plane, neighbours(significant, *significant | fresh), coded, fresh, 0, out);
  }

  MJPEGD_SHARED std::uint8_t* refine(Place at, int plane, std::uint8_t* out) {
    const Word* significant = &significant_[at.cell];
    const Word coded = *significant & ~visited_[at.word];
    if (coded == 0) return out;
    const Word bits = planes_.words[plane][at.word];
    const Word again = refined_[at.word];
    refined_[at.word] = coded;
    if (measures_) {
      gain_ += remainders(at, plane, coded & bits) - 8 * ones(coded & bits) +
               24 * ones(coded & ~bits) - remainders(at, plane, coded & ~bits);
    }
    Word accompanied = 0;
    for (const Word side : neighbours(significant, *significant)) accompanied |= side;
    accompanied &= ~again;
    for (Word left = coded; left != 0; left &= left - 1) {
      const int i = lowest_one(left);
      *out++ = static_cast<std::uint8_t>(2 * kFirstRefinementContext + (bits >> i & 1) +
                                         2 * (accompanied >> i & 1) + 4 * (again >> i & 1));
    }
    return out;
  }

  MJPEGD_SHARED std::uint8_t* clean_up(Place at, int plane, std::uint8_t* out) {
    const Word* significant = &significant_[at.cell];
    const Word coded = inside_[at.word] & ~*significant & ~visited_[at.word];
    if (coded == 0) return out;
    const Word fresh = coded & planes_.words[plane][at.word];
    const std::array<Word, 8> around = neighbours(significant, *significant | fresh);

    // A whole column that sees nothing begins as a run, which ends at its first fresh sample.
    Word quiet = coded & ~(around[0] | around[1] | (around[2] & kTopRow) | around[3] | around[4] |
                           around[5] | around[6] | around[7]);
    quiet &= quiet >> 1;
    quiet &= quiet >> 2 & kTopRow;
    if (quiet == kTopRow && fresh == 0) {
      for (int i = 0; i < 16; ++i) out[i] = 2 * kRunContext;
      return out + 16;
    }
    const Word in_runs = quiet * 15;
    Word from_first = (fresh | north(fresh, 0)) & in_runs;
    from_first |= from_first << 2 & kTopRow * 12;
    const Word runs = (from_first & ~north(from_first, 0)) | (quiet & ~(from_first >> 3));
    return list(at, plane, around, (coded & ~in_runs) | from_first | runs, fresh, runs, out);
  }

  /// Lists the symbols of `coded`, of which `fresh` become significant, and `runs` stand for a run.
  MJPEGD_SHARED std::uint8_t* list(Place at, int plane, std::array<Word, 8> around, Word coded,
                                   Word fresh, Word runs, std::uint8_t* out) {
    significant_[at.cell] |= fresh;
    if (measures_ && fresh != 0) gain_ += 3 * remainders(at, plane, fresh) + 24 * ones(fresh);
    transpose(around);
    const std::uint8_t* zero_symbols = zero_symbols_;
    const std::uint8_t* sign_symbols = tables_->sign_symbols.data();
    const std::array<Word, 8>& signs = signs_[at.word];
    // To avoid branches, optional symbols are always written, and `out` advances only if they
    // apply.
    const auto list_each = [&](auto with_runs) {
      for (; coded != 0; coded &= coded - 1) {
        const unsigned i = lowest_one(coded);
        const unsigned seen = byte_of(around, i);
        const unsigned bit = fresh >> i & 1;
        const unsigned run = with_runs ? runs >> i & 1 : 0;
        *out++ = static_cast<std::uint8_t>(zero_symbols[seen] + run * 2 * kRunContext + bit);
        if (with_runs) {
          out[0] = static_cast<std::uint8_t>(2 * kUniformContext + i / 2 % 2);
          out[1] = static_cast<std::uint8_t>(2 * kUniformContext + i % 2);
          out += 2 * (run & bit);
        }
        *out = sign_symbols[seen % 16 | byte_of(signs, i) << 4];
        out += bit;
      }
    };
    runs == 0 ? list_each(std::false_type()) : list_each(std::true_type());
    return out;
  }

  /// The sum of what these samples have below `plane`, in 32nds of its bit. With a decoder that
  /// takes the middle of what it knows, each pass's gain is linear in that.
  [[nodiscard]] MJPEGD_SHARED int remainders(Place at, int plane, Word samples) const {
    int sum = 0;
    MJPEGD_UNROLL
    for (int i = 1; i <= kFraction; ++i)
      sum = 2 * sum + ones(samples & planes_.words[plane - i][at.word]);
    return 2 * sum + ones(samples);
  }

  using Words = std::array<Word, std::size_t{kStripes} * kStripeWords>;

  BitPlanes planes_;
  Field significant_;
  Words inside_;
  Words visited_;  ///< The samples that this plane's significance pass has coded.
  Words refined_;
  std::array<std::array<Word, 8>, std::size_t{kStripes} * kStripeWords> signs_;
  std::array<MqCoder, kMaxPasses> marks_;
  std::array<std::uint32_t, kContexts> states_;
  /// A column has at most ten symbols, and list() writes a few past the end.
  std::array<std::uint8_t, 10 * kBlockSide + 8> symbols_;
  const CoderTables* tables_;
  const std::uint8_t* zero_symbols_;
  int stripes_;
  int words_across_;
  int gain_;
  bool measures_;
};

template <class Team>
MJPEGD_SHARED void run_tile(const Team& team, const CodeBlocks& step, Area area) {
  static_assert(sizeof(Ebcot<Team>) <= scratch_bytes({}));
  reinterpret_cast<Ebcot<Team>*>(team.scratch())
      ->code(team, step, step.blocks[area.x], step.coded[area.x]);
}

template <class Team>
MJPEGD_SHARED void run_tile(const Team& team, const JoinCodes& step, Area area) {
  const std::uint8_t* in = step.blocks[area.x].code;
  std::uint8_t* out = step.out + step.starts[area.x];
  const auto length = static_cast<int>(step.starts[area.x + 1] - step.starts[area.x]);
  team.rows(1,
            [&](int /*y*/, auto columns) { columns(0, length, [=](int i) { out[i] = in[i]; }); });
}

}  // namespace mjpegd::j2k
