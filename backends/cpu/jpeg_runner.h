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
  JpegRunner(Workers& workers, const Kernels& kernels, int slice_blocks, BufferPool& packets);

  void run(const std::shared_ptr<jpeg::Job>& job, Workers::Turn turn);

 private:
  struct Encoding;

  /// Cuts `units` into ranges, each a multiple of `granule` where that many are left.
  [[nodiscard]] std::vector<jpeg::McuRange> cut(int units, int blocks_each, int granule) const;
  void survey(const std::shared_ptr<jpeg::Job>& job, Workers::Turn turn);
  void encode(const std::shared_ptr<jpeg::Job>& job, Workers::Turn turn);
  void merge_ready(const jpeg::Job& job, Encoding& encoding, int coded);
  void go_on(const std::shared_ptr<jpeg::Job>& job);

  Workers& workers_;
  const Kernels& kernels_;
  int slice_blocks_;
  BufferPool slices_;
  BufferPool& packets_;
};

}  // namespace mjpegd::cpu
