#include "encoder/jpeg/scan_reader.h"

#include <algorithm>
#include <cstring>

#include "encoder/base/flag_bits.h"
#include "encoder/jpeg/markers.h"
#include "encoder/jpeg/merge.h"

namespace mjpegd::jpeg {
namespace {

/// A guess takes about a hundred bytes to fall into step, and a stretch's tokens should stay in
/// the second cache.
constexpr std::size_t kStretchBytes = 8192;
constexpr std::size_t kShortestGuess = 512;
constexpr std::size_t kMostStretches = 1024;
/// One lane alone reads so many tokens at a time, unless it is looking for a stretch to join.
constexpr int kLoneTokens = 64 * Lanes::kStride;

Error lost_data() { return damaged_jpeg("has lost a part of its data"); }

/// As DecodeKernels::scatter, for DCs alone. It goes from block to block within the first 64
/// tokens, and reads so many even if there are fewer.
std::size_t scatter_dcs(std::span<const Token> tokens, std::int16_t* coefficients, int& at,
                        int end) {
  // These are the tokens that end a block, or are no code.
  std::uint64_t stops = flag_bits([all = tokens.data()](std::size_t i) {
    return static_cast<std::uint8_t>(all[i].passed() - 1) >= kBlockSize - 1;
  });
  const std::size_t count = std::min<std::size_t>(tokens.size(), 64);
  std::size_t used = 0;
  for (; used < count && at < end; stops &= stops - 1, at += kBlockSize) {
    if (tokens[used].passed() == 1) coefficients[at] = tokens[used].value();
    const std::size_t stop = std::countr_zero(stops);
    if (stop >= count) return count;
    if (tokens[stop].passed() == 0) return stop;
    used = stop + 1;
  }
  return used;
}

}  // namespace

ScanReader::ScanReader(const DecodeKernels& kernels)
    : kernels_(kernels),
      automaton_(std::make_unique_for_overwrite<ScanAutomaton>()),
      token_memory_(
          std::make_unique_for_overwrite<Token[]>(Lanes::kCount * Lanes::kGap + 2 * kLoneTokens)) {}

void ScanReader::open(const BaselineJpeg& jpeg) {
  jpeg_ = &jpeg;
  automaton_->build(jpeg);
  take_stuffing_out(jpeg.coded);
  stretches_.clear();
  interval_ = next_stretch_ = alone_until_ = 0;
  mcus_left_ = std::min(jpeg.restart_interval, jpeg.mcus());
  wrong_guesses_ = 0;
  has_surplus_ = false;
  predictors_ = {};
  tokens_ = {};
  cursor_ = {};
}

void ScanReader::take_stuffing_out(std::string_view coded) {
  constexpr std::size_t kPadding = std::max(Lanes::kOverread, kStuffOvershoot);
  constexpr std::size_t kAlwaysKept = 1 << 20;
  // The memory of one huge JPEG is not kept for the small ones after it.
  const std::size_t needed = kFrontBytes + coded.size() + kPadding;
  if (capacity_ < needed || capacity_ > 4 * needed + kAlwaysKept) {
    capacity_ = 0;
    data_ = std::make_unique_for_overwrite<std::uint8_t[]>(needed + needed / 4);
    capacity_ = needed + needed / 4;
  }
  ends_.clear();
  std::size_t size = 0;
  while (!coded.empty()) {
    const std::size_t plain = std::min(coded.find('\xFF'), coded.size());
    std::memcpy(data() + size, coded.data(), plain);
    size += plain;
    // Any number of FFs may stand before a marker.
    const std::size_t after = coded.find_first_not_of('\xFF', plain);
    if (after == std::string_view::npos) break;
    const auto marker = static_cast<std::uint8_t>(coded[after]);
    coded.remove_prefix(after + 1);
    if (marker == 0) {
      data()[size++] = 0xFF;
    } else if (marker >= rst0 && marker <= rst7) {
      ends_.push_back(size);
    } else {
      break;
    }
  }
  ends_.push_back(size);
  ends_.resize(divide_up(jpeg_->mcus(), jpeg_->restart_interval), size);
  std::memset(data() + size, 0, kPadding);
}

/// Calls `take` with each number of the next MCUs that lie in one interval.
template <class Take>
Result<> ScanReader::by_interval(int mcus, Take take) {
  while (mcus > 0) {
    if (mcus_left_ == 0) {
      cursor_ = {8 * ends_[interval_++]};
      mcus_left_ =
          std::min<int>(jpeg_->restart_interval,
                        jpeg_->mcus() - static_cast<int>(interval_) * jpeg_->restart_interval);
      predictors_ = {};
      tokens_ = {};
    }
    const int count = std::min(mcus, mcus_left_);
    TRY(take(count));
    mcus -= count;
    mcus_left_ -= count;
    if (mcus_left_ == 0) TRY(close_interval());
  }
  return {};
}

Result<> ScanReader::read(int mcus, std::int16_t* coefficients, Wanted wanted) {
  const int mcu_size = kBlockSize * jpeg_->mcu_blocks();
  const auto scatter = wanted == Wanted::all ? kernels_.scatter : scatter_dcs;
  if (wanted == Wanted::all) std::fill_n(coefficients, mcus * mcu_size, 0);
  return by_interval(mcus, [&](int count) -> Result<> {
    const int end = count * mcu_size;
    for (int at = 0; at < end;) {
      TRY(want_tokens());
      if (tokens_.front().passed() == 0) return no_code();
      tokens_ = tokens_.subspan(scatter(tokens_, coefficients, at, end));
    }
    sum_dcs(count, std::exchange(coefficients, coefficients + end));
    return {};
  });
}

Result<> ScanReader::skip(int mcus) {
  const int first_cb_block = jpeg_->first_block(1);
  const int first_cr_block = jpeg_->first_block(std::min(jpeg_->count(), 2));
  return by_interval(mcus, [&](int count) -> Result<> {
    for (std::size_t blocks = std::size_t{1} * count * jpeg_->mcu_blocks(); blocks > 0;) {
      TRY(want_tokens());
      // A block has two tokens or more, so these can't reach past the last one.
      const std::size_t used = std::min(tokens_.size(), 2 * blocks - 1);
      const Tally tally = kernels_.tally(tokens_.first(used), first_cb_block, first_cr_block);
      if (!tally.sound) {
        while (tokens_.front().passed() > 0) tokens_ = tokens_.subspan(1);
        return no_code();
      }
      tokens_ = tokens_.subspan(used);
      blocks -= tally.blocks;
      for (std::size_t c = 0; c < predictors_.size(); ++c)
        predictors_[c] = static_cast<std::int16_t>(predictors_[c] + tally.dcs[c]);
    }
    return {};
  });
}

Result<> ScanReader::want_tokens() {
  if (!tokens_.empty()) return {};
  if (cursor_.bit >= 8 * ends_[interval_]) return lost_data();
  find_tokens();
  return {};
}

/// The error for the next token. The ones that pad an interval are no code either.
Error ScanReader::no_code() const {
  return position() + 8 > 8 * ends_[interval_] ? lost_data()
                                               : damaged_jpeg("has bits that are no code");
}

Result<> ScanReader::close_interval() {
  // A lane reads on past its interval, so the last blocks may have been made of other bits.
  const std::size_t used = divide_up<std::size_t>(position(), 8);
  if (used > ends_[interval_]) return lost_data();
  const auto is_data = [](std::uint8_t byte) { return byte != 0 && byte != 0xFF; };
  has_surplus_ |=
      std::count_if(data() + used, data() + ends_[interval_], is_data) > kMostSurplusBytes;
  return {};
}

Result<> ScanReader::check_no_surplus() const { return has_surplus_ ? surplus_data() : Result<>(); }

void ScanReader::sum_dcs(int mcus, std::int16_t* coefficients) {
  const std::ptrdiff_t mcu_size = std::ptrdiff_t{kBlockSize} * jpeg_->mcu_blocks();
  for (int c = 0; c < jpeg_->count(); ++c) {
    const int first = kBlockSize * jpeg_->first_block(c);
    const int last = kBlockSize * jpeg_->first_block(c + 1);
    std::int16_t dc = predictors_[c];
    for (std::int16_t* mcu = coefficients; mcu < coefficients + mcus * mcu_size; mcu += mcu_size) {
      for (int at = first; at < last; at += kBlockSize)
        mcu[at] = dc = static_cast<std::int16_t>(dc + mcu[at]);
    }
    predictors_[c] = dc;
  }
}

std::size_t ScanReader::position() const {
  std::uint32_t unused = 0;
  for (const Token& token : tokens_) unused += token.length();
  return cursor_.bit - unused;
}

/// Finds the tokens that follow the cursor: those of a stretch that is in step with it, or else a
/// few that one lane reads alone.
void ScanReader::find_tokens() {
  while (true) {
    if (next_stretch_ == stretches_.size()) {
      // Some scans never fall into step, such as noise in which no block ends early.
      if (wrong_guesses_ >= Lanes::kCount - 1) {
        wrong_guesses_ = 0;
        alone_until_ = cursor_.bit / 8 + 64 * kStretchBytes;
      }
      if (cursor_.bit / 8 < alone_until_) return read_alone(kLoneTokens);
      plan_stretches();
      read_stretches();
    }
    Stretch& stretch = stretches_[next_stretch_];
    if (stretch.interval > interval_) return read_alone(kLoneTokens);
    const bool guessed = stretch.interval == interval_ && stretch.start.bit < cursor_.bit;
    if (stretch.interval == interval_ && joins(stretch)) {
      if (guessed) wrong_guesses_ = 0;
      tokens_ = stretch.tokens;
      cursor_ = stretch.end;
      ++next_stretch_;
      return;
    }
    if (stretch.interval == interval_ && !stretch.tokens.empty()) return read_alone(Lanes::kStride);
    if (guessed) ++wrong_guesses_;
    ++next_stretch_;
  }
}

/// Drops the stretch's tokens that lie before the cursor, and says whether the rest are true.
bool ScanReader::joins(Stretch& stretch) const {
  auto& [bit, state] = stretch.start;
  for (; bit < cursor_.bit && !stretch.tokens.empty(); stretch.tokens = stretch.tokens.subspan(1)) {
    bit += stretch.tokens.front().length();
    state = stretch.tokens.front().state();
  }
  return !stretch.tokens.empty() && bit == cursor_.bit &&
         automaton_->base[state] == automaton_->base[cursor_.state];
}

void ScanReader::read_alone(int most) {
  Lanes lanes = {{cursor_}, {ends_[interval_]}};
  Token* const out = &token_memory_[std::size_t{Lanes::kCount} * Lanes::kGap];
  tokens_ = {out, out + kernels_.tokenize_first_lane(*automaton_, data(), lanes, out, most)};
  cursor_ = lanes.cursors[0];
}

/// Cuts what follows the cursor into enough stretches to keep all lanes busy for one round.
void ScanReader::plan_stretches() {
  stretches_.clear();
  next_stretch_ = 0;
  const std::size_t first = cursor_.bit / 8;
  // The first rounds are short, since a splice of text needs only the top of the picture.
  const std::size_t length =
      std::clamp(divide_up<std::size_t>(ends_.back() - first, Lanes::kCount), kShortestGuess,
                 std::min(2 * kShortestGuess + first / 8, kStretchBytes));
  ScanCursor start = cursor_;
  for (std::size_t interval = interval_; interval < ends_.size() &&
                                         start.bit / 8 < first + Lanes::kCount * length &&
                                         stretches_.size() < kMostStretches;) {
    const std::size_t stop = std::min(start.bit / 8 + length, ends_[interval]);
    stretches_.push_back({interval, start, stop});
    start = {8 * stop};
    if (stop == ends_[interval]) ++interval;
  }
}

/// Each lane takes the next stretch as soon as it has finished one. A stretch for which the tokens'
/// memory runs out stays short or empty.
void ScanReader::read_stretches() {
  Lanes lanes{};
  std::array<Stretch*, Lanes::kCount> current{};
  std::size_t begun = 0;
  for (int used = 0; used < Lanes::kMostTokens;) {
    for (int i = 0; i < Lanes::kCount; ++i) {
      if (lanes.cursors[i].bit / 8 < lanes.stops[i]) continue;
      // A lane without a stretch still runs with the others, and its tokens are not used.
      current[i] = begun < stretches_.size() ? &stretches_[begun++] : nullptr;
      lanes.cursors[i] = current[i] != nullptr ? current[i]->start : stretches_[0].start;
      lanes.stops[i] = current[i] != nullptr ? current[i]->stop : ends_.back();
    }
    if (current == decltype(current){}) break;

    const int count = kernels_.tokenize_all_lanes(*automaton_, data(), lanes, &token_memory_[used],
                                                  Lanes::kMostTokens - used);
    used += count;
    for (int i = 0; i < Lanes::kCount; ++i) {
      if (current[i] == nullptr) continue;
      const Token* const end = &token_memory_[std::size_t{Lanes::kGap} * i + used];
      current[i]->tokens = {end - count - current[i]->tokens.size(), end};
      current[i]->end = lanes.cursors[i];
    }
  }
}

}  // namespace mjpegd::jpeg
