#pragma once

#include <memory>
#include <vector>

#include "backends/cpu/workers.h"
#include "encoder/jpeg/job.h"

namespace mjpegd::cpu {

/// Carries out the passes of JPEG jobs, in slices. The bytes don't depend on how a frame was
/// sliced.
class JpegRunner {
 public:
  /// A slice has at most `slice_blocks`, which is from Tuning::kLeastSlice to kMostSlice.
  JpegRunner(Workers& workers, const Kernels& kernels, int slice_blocks, BufferPool& packets,
             std::shared_ptr<MemoryBudget> memory);

  void run(const std::shared_ptr<jpeg::Job>& job, Workers::Rank rank);

 private:
  struct Encoding;

  /// Cuts `units` into ranges, each a multiple of `granule` where that many are left.
  [[nodiscard]] std::vector<jpeg::McuRange> cut(int units, int blocks_each, int granule) const;
  void survey(const std::shared_ptr<jpeg::Job>& job, Workers::Rank rank);
  void encode(const std::shared_ptr<jpeg::Job>& job, Workers::Rank rank);
  void merge_ready(const jpeg::Job& job, Encoding& encoding, int coded);
  void next_pass(const std::shared_ptr<jpeg::Job>& job, Workers::Rank rank);

  Workers& workers_;
  const Kernels& kernels_;
  int slice_blocks_;
  BufferPool slices_;
  BufferPool& packets_;
};

}  // namespace mjpegd::cpu
