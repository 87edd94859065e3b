#pragma once

#include <array>
#include <cstdint>
#include <mutex>
#include <span>
#include <vector>

#include "encoder/base/buffer.h"
#include "encoder/jpeg/job.h"

namespace mjpegd::jpeg {

/// The DC of each component's latest block.
using Predictors = std::array<int, 3>;

/// A copy of a picture, and the coded bits of each of its regions. A region is a stretch of one row
/// of MCUs.
///
/// Each region says only that these pixels, after these predictors, give these bits. That holds
/// whichever frame it came from, so frames may come in any order, and several at once.
class CodedRegions {
  struct Region;

 public:
  static constexpr int kWidth = 256;  ///< Pixels.

  /// One row of regions, which no other thread can use meanwhile.
  class Row {
   public:
    /// Forgets the regions whose pixels differ from the frame's, and copies those.
    Row(CodedRegions& regions, const Frame& frame, int row);

    /// The bits of a region, with `predictors` moved past it. Empty if it must be coded again.
    std::span<const std::uint8_t> find(int column, Predictors& predictors) const;

    /// Bits that take more than the room of a region are not kept.
    void keep(int column, const Predictors& before, const Predictors& after,
              std::span<const std::uint8_t> bits);

   private:
    void compare_line(const std::uint8_t* line, std::uint8_t* copy, std::size_t bytes,
                      std::size_t region_bytes);

    const std::scoped_lock<std::mutex> lock_;
    std::span<Region> regions_;
    std::uint8_t* bits_;
    std::size_t room_;
  };

  /// The bytes that the buffer must have.
  static std::size_t bytes_for(const Job& job);

  /// For frames that are coded as this job's is in its present pass.
  CodedRegions(const Job& job, std::unique_ptr<Buffer> buffer);

  /// Whether equal pixels give the same bits in that job's present pass.
  [[nodiscard]] bool suits(const Job& job) const;
  [[nodiscard]] std::size_t bytes() const { return buffer_->charged(); }

 private:
  struct Region {
    Predictors before{};
    Predictors after{};
    std::size_t bytes = 0;  ///< None if its bits are not known.
  };

  const FrameFormat format_;
  const Geometry geometry_;
  const Coding coding_;
  const std::vector<std::uint8_t> header_;  ///< It has the tables, the sampling and the restarts.
  const std::unique_ptr<Buffer> buffer_;    ///< The room of each region, and then tight planes.
  std::vector<Region> regions_;
  std::vector<std::mutex> rows_;
};

}  // namespace mjpegd::jpeg
