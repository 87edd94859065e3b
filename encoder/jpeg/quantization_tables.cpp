#include "encoder/jpeg/quantization_tables.h"

#include <climits>
#include <cstdlib>

#include "encoder/jpeg/quantizer.h"

namespace mjpegd::jpeg {

QuantizationTables QuantizationTables::of(const Steps& luma, const Steps& chroma) {
  QuantizationTables tables = {{luma, chroma}};
  int least_distance = INT_MAX;
  for (int quality = 1; quality <= 100; ++quality) {
    const Steps standard = scaled_steps(0, scale_for_quality(quality), Coding::standard);
    int distance = 0;
    // The low frequencies decide how a picture looks, so each step counts by its relative error.
    for (int k = 0; k < kBlockSize; ++k)
      distance += 1024 * std::abs(luma[k] - standard[k]) / (luma[k] + standard[k]);
    if (distance > least_distance) continue;
    least_distance = distance;
    tables.quality = quality;
  }
  return tables;
}

QuantizationTables QuantizationTables::transposed() const {
  QuantizationTables turned = *this;
  for (int c = 0; c < kTableClasses; ++c) {
    Steps block{};
    for (int k = 0; k < kBlockSize; ++k) block[kZigzag[k]] = steps[c][k];
    for (int k = 0; k < kBlockSize; ++k)
      turned.steps[c][k] = block[kZigzag[k] % 8 * 8 + kZigzag[k] / 8];
  }
  return turned;
}

}  // namespace mjpegd::jpeg
