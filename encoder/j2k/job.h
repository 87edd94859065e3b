#pragma once

#include <memory>
#include <optional>
#include <vector>

#include "encoder/j2k/klt.h"
#include "encoder/j2k/packets.h"
#include "encoder/j2k/placement.h"
#include "encoder/steps/job.h"

namespace mjpegd::j2k {

/// Decides the rounds that make a frame's codestream.
class Job final : public SteppedJob {
 public:
  Job(std::shared_ptr<const Frame> frame, const Settings& settings, BufferPool& packets,
      Priority priority);

  [[nodiscard]] std::size_t workspace_bytes() const override;
  Round begin(const std::uint8_t* pixels, std::uint8_t* workspace) override;
  std::optional<Round> next() override;
  Result<Packet> take_result() override { return std::move(result_); }

 private:
  enum class Done : std::uint8_t { sums, survey, coding, joining };

  Round transform();
  Round code(Round round = {});
  std::optional<Round> choose_passes();
  std::optional<Round> join(const std::vector<Kept>& kept);
  /// The bytes that the packets may take, which is the frame's limit less its headers.
  [[nodiscard]] std::int64_t budget() const;

  std::shared_ptr<const Frame> frame_;
  Settings settings_;
  BufferPool& packets_;
  Priority priority_;
  Layout layout_;
  std::optional<std::int64_t> most_bytes_;
  std::optional<Placement> placement_;
  Done done_ = Done::sums;  ///< What the latest round has computed.
  bool recoded_ = false;
  std::optional<Klt> klt_;
  Result<Packet> result_;

  // The host's side of the rounds' copies.
  std::vector<std::uint64_t> sums_;
  std::vector<float> matrix_;
  std::vector<Magnitudes> magnitudes_;
  std::vector<CodedBlock> coded_;
  std::vector<std::uint64_t> starts_;
};

}  // namespace mjpegd::j2k
