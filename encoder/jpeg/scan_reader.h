#pragma once

#include <memory>
#include <span>
#include <vector>

#include "encoder/jpeg/decode_kernels.h"

namespace mjpegd::jpeg {

/// Reads the coefficients of a scan, MCU after MCU. Its time is linear in the scan's bytes and
/// blocks, whatever they hold. It keeps its memory from one JPEG to the next.
class ScanReader {
 public:
  /// The DC of each component's last block.
  using Predictors = std::array<std::int16_t, 3>;

  /// So many MCUs stay in the first cache on their way through the stages.
  static constexpr int kMostMcus = 16;
  struct alignas(64) Coefficients
      : std::array<std::int16_t,
                   std::size_t{kMostMcus} * BaselineJpeg::kMostMcuBlocks * kBlockSize> {};

  /// With `dcs`, the other coefficients are neither decoded nor written.
  enum class Wanted : std::uint8_t { all, dcs };

  explicit ScanReader(const DecodeKernels& kernels);

  /// `jpeg` must outlive the reading.
  void open(const BaselineJpeg& jpeg);

  /// Gives 64 coefficients for each block, in the order of a transformed block, with true DCs.
  /// It reads at most kMostMcus at a time.
  Result<> read(int mcus, std::int16_t* coefficients, Wanted wanted = Wanted::all);

  /// Passes over any number of MCUs. It checks them and keeps track of the DCs, as reading does.
  Result<> skip(int mcus);

  /// Fails if an interval that has been read goes on after its last block, with more than padding.
  [[nodiscard]] Result<> check_no_surplus() const;

  // The rest is for editing a scan where it lies.

  /// The scan without its stuffing and its markers. A few bytes before it may be written too.
  [[nodiscard]] std::uint8_t* data() { return &data_[kFrontBytes]; }
  /// Where each restart interval ends, in bytes of data().
  [[nodiscard]] std::span<const std::size_t> interval_ends() const { return ends_; }
  /// Where the last MCU that was read ends, in bits of data().
  [[nodiscard]] std::size_t position() const;
  [[nodiscard]] const Predictors& predictors() const { return predictors_; }

 private:
  static constexpr std::size_t kFrontBytes = 16;

  /// What one lane has read of one interval. Unless that started with the interval, its first
  /// tokens are a guess, until it falls into step with the tokens before it.
  struct Stretch {
    std::size_t interval = 0;
    ScanCursor start;
    std::size_t stop = 0;  ///< In bytes.
    std::span<const Token> tokens;
    ScanCursor end;
  };

  void take_stuffing_out(std::string_view coded);
  template <class Take>
  Result<> by_interval(int mcus, Take take);
  Result<> close_interval();
  Result<> want_tokens();
  [[nodiscard]] Error no_code() const;
  void sum_dcs(int mcus, std::int16_t* coefficients);
  void find_tokens();
  bool joins(Stretch& stretch) const;
  void read_alone(int most);
  void plan_stretches();
  void read_stretches();

  const DecodeKernels& kernels_;
  const std::unique_ptr<ScanAutomaton> automaton_;
  const std::unique_ptr<Token[]> token_memory_;
  std::unique_ptr<std::uint8_t[]> data_;
  std::size_t capacity_ = 0;
  std::vector<std::size_t> ends_;
  std::vector<Stretch> stretches_;

  const BaselineJpeg* jpeg_ = nullptr;
  std::size_t interval_ = 0;
  int mcus_left_ = 0;  ///< In this interval.
  bool has_surplus_ = false;
  Predictors predictors_{};
  std::span<const Token> tokens_;  ///< These are known to be true, and have yet to be used.
  ScanCursor cursor_;              ///< It is where they end.
  std::size_t next_stretch_ = 0;
  int wrong_guesses_ = 0;        ///< How many stretches in a row never fell into step.
  std::size_t alone_until_ = 0;  ///< Up to this byte, it makes no guesses.
};

}  // namespace mjpegd::jpeg
