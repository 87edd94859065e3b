#pragma once

// Four ways to the same DCT, for comparison only. `T` is a float, or a vector of them with a block
// in each lane. Each reads and writes 64 values, and gives T.81's coefficients.

#include <array>
#include <cmath>
#include <numbers>

#include "encoder/base/arithmetic.h"

namespace mjpegd::bench {

struct DctTables {
  std::array<std::array<float, 8>, 8> cosine;  ///< By frequency and position.
  std::array<float, 8> norm;
  std::array<std::array<float, 8>, 8> matrix;  ///< The cosines times their norms.
  std::array<float, 64> aan_scale;

  static DctTables make() {
    DctTables tables{};
    std::array<double, 8> aan{};
    for (int u = 0; u < 8; ++u) {
      tables.norm[u] = u == 0 ? std::sqrt(0.125F) : 0.5F;
      aan[u] = tables.norm[u] / (u == 0 ? 1 : 2 * std::cos(u * std::numbers::pi / 16));
      for (int x = 0; x < 8; ++x) {
        tables.cosine[u][x] = static_cast<float>(std::cos((2 * x + 1) * u * std::numbers::pi / 16));
        tables.matrix[u][x] = tables.norm[u] * tables.cosine[u][x];
      }
    }
    for (int i = 0; i < 64; ++i) tables.aan_scale[i] = static_cast<float>(aan[i / 8] * aan[i % 8]);
    return tables;
  }
};

/// The definition: 64 terms for each coefficient.
struct DirectDct {
  static constexpr const char* kName = "direct 2-D";

  template <class T>
  MJPEGD_SHARED static void run(const DctTables& tables, const T* in, T* out) {
    for (int k = 0; k < 64; ++k) {
      T sum{};
      MJPEGD_UNROLL
      for (int i = 0; i < 64; ++i)
        sum += in[i] * tables.cosine[k / 8][i / 8] * tables.cosine[k % 8][i % 8];
      out[k] = sum * (tables.norm[k / 8] * tables.norm[k % 8]);
    }
  }
};

/// The one-dimensional definition on rows, and then on columns.
struct SeparableDct {
  static constexpr const char* kName = "separable";

  template <class T>
  MJPEGD_SHARED static void run(const DctTables& tables, const T* in, T* out) {
    std::array<T, 64> half;
    pass(tables, in, half.data());
    pass(tables, half.data(), out);
  }

  template <class T>
  MJPEGD_SHARED static void pass(const DctTables& tables, const T* in, T* transposed) {
    MJPEGD_UNROLL
    for (int k = 0; k < 64; ++k) {
      T sum{};
      for (int x = 0; x < 8; ++x) sum += in[k / 8 * 8 + x] * tables.cosine[k % 8][x];
      transposed[k % 8 * 8 + k / 8] = sum * tables.norm[k % 8];
    }
  }
};

/// M X M', as two products that add whole rows at a time.
struct MatrixDct {
  static constexpr const char* kName = "matrix";

  template <class T>
  MJPEGD_SHARED static void run(const DctTables& tables, const T* in, T* out) {
    MJPEGD_UNROLL
    for (int v = 0; v < 8; ++v) {
      std::array<T, 8> left{};
      std::array<T, 8> right{};
      MJPEGD_UNROLL
      for (int i = 0; i < 64; ++i) left[i % 8] += tables.matrix[v][i / 8] * in[i];
      MJPEGD_UNROLL
      for (int i = 0; i < 64; ++i) right[i % 8] += left[i / 8] * tables.matrix[i % 8][i / 8];
      for (int u = 0; u < 8; ++u) out[8 * v + u] = right[u];
    }
  }
};

/// Arai, Agui and Nakajima: five multiplications a pass, and a scaling at the end.
struct AanDct {
  static constexpr const char* kName = "AAN";

  template <class T>
  MJPEGD_SHARED static void run(const DctTables& tables, const T* in, T* out) {
    std::array<T, 64> half;
    pass(in, half.data());
    pass(half.data(), out);
    MJPEGD_UNROLL
    for (int i = 0; i < 64; ++i) out[i] *= tables.aan_scale[i];
  }

  template <class T>
  MJPEGD_SHARED static void pass(const T* x, T* y) {
    MJPEGD_UNROLL
    for (int row = 0; row < 8; ++row, x += 8, ++y) {
      const T s0 = x[0] + x[7], s1 = x[1] + x[6], s2 = x[2] + x[5], s3 = x[3] + x[4];
      const T d0 = x[0] - x[7], d1 = x[1] - x[6], d2 = x[2] - x[5], d3 = x[3] - x[4];
      const T even = (s1 - s2 + (s0 - s3)) * 0.70710678F;
      const T shared = (d3 + d2 - (d1 + d0)) * 0.38268343F;
      const T inner = (d3 + d2) * 0.54119610F + shared;
      const T outer = (d1 + d0) * 1.30656296F + shared;
      const T middle = (d2 + d1) * 0.70710678F;
      y[0] = s0 + s3 + (s1 + s2);
      y[32] = s0 + s3 - (s1 + s2);
      y[16] = s0 - s3 + even;
      y[48] = s0 - s3 - even;
      y[8] = d0 + middle + outer;
      y[56] = d0 + middle - outer;
      y[40] = d0 - middle + inner;
      y[24] = d0 - middle - inner;
    }
  }
};

}  // namespace mjpegd::bench
