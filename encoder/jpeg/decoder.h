#pragma once

#include <array>
#include <vector>

#include "encoder/base/worker_pool.h"
#include "encoder/jpeg/scan_reader.h"

namespace mjpegd::jpeg {

/// Where the rows of a picture or of one of its planes go.
struct OutputRows {
  std::uint8_t* first = nullptr;
  std::size_t stride = 0;

  [[nodiscard]] std::uint8_t* at(int y) const { return first + y * stride; }
};

/// Decodes baseline JPEGs, and keeps its memory from one to the next. One thread at a time may call
/// it. It writes nothing outside the picture, and after a failure the picture is incomplete.
///
/// The picture's sides are divided by `shrink`, which is 1, 2, 4 or 8, and rounded up. If `workers`
/// are given, those that are free share the frame.
class Decoder {
 public:
  explicit Decoder(const DecodeKernels& kernels) : kernels_(kernels), reader_(kernels) {}

  /// Each plane has the size that BaselineJpeg::plane_size gives. One without rows is left out.
  Result<> to_planes(const BaselineJpeg& jpeg, const std::array<OutputRows, 3>& planes,
                     int shrink = 1, WorkerPool* workers = nullptr);

  /// It interpolates chroma as libjpeg does by default.
  Result<> to_rgb(const BaselineJpeg& jpeg, RgbOrder order, OutputRows rows, int shrink = 1,
                  WorkerPool* workers = nullptr);

  /// Judges the JPEG that was decoded last, as ScanReader does.
  [[nodiscard]] Result<> check_no_surplus() const { return reader_.check_no_surplus(); }

 private:
  Result<> decode(const BaselineJpeg& jpeg, const std::array<OutputRows, 3>& planes,
                  std::array<int, 3> shrinks, WorkerPool* workers);

  const DecodeKernels& kernels_;
  ScanReader reader_;
  std::vector<std::uint8_t> planes_;  ///< It holds the planes on the way to RGB.
};

}  // namespace mjpegd::jpeg
