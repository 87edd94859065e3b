#include "encoder/j2k/klt.h"

#include <algorithm>
#include <array>
#include <cmath>

namespace mjpegd::j2k {
namespace {

using Rows = std::vector<std::vector<double>>;

double dot(const std::vector<double>& a, const std::vector<double>& b) {
  // Four sums, so that they need not wait for each other.
  std::array<double, 4> sums{};
  for (std::size_t i = 0; i < a.size(); i += 4) {
    for (std::size_t j = 0; j < 4; ++j) sums[j] += a[i + j] * b[i + j];
  }
  return (sums[0] + sums[1]) + (sums[2] + sums[3]);
}

/// One-sided Jacobi: turns pairs of rows until all are orthogonal. Those of a positive definite
/// matrix are then its eigenvectors, each times its eigenvalue.
void make_orthogonal(Rows& rows) {
  constexpr int kMostSweeps = 40;
  constexpr double kOrthogonal = 1e-6;
  std::vector<double> energies(rows.size());
  for (int sweep = 0, turns = 1; turns > 0 && sweep < kMostSweeps; ++sweep) {
    turns = 0;
    std::ranges::transform(rows, energies.begin(), [](const auto& row) { return dot(row, row); });
    for (std::size_t p = 0; p < rows.size(); ++p) {
      const auto strongest =
          std::max_element(energies.begin() + static_cast<std::ptrdiff_t>(p), energies.end());
      std::swap(rows[p], rows[strongest - energies.begin()]);
      std::swap(energies[p], *strongest);
      for (std::size_t q = p + 1; q < rows.size(); ++q) {
        const double shared = dot(rows[p], rows[q]);
        if (shared * shared <= kOrthogonal * kOrthogonal * energies[p] * energies[q]) continue;
        ++turns;
        const double ratio = (energies[q] - energies[p]) / (2 * shared);
        const double tangent =
            std::copysign(1 / (std::abs(ratio) + std::sqrt(1 + ratio * ratio)), ratio);
        const double cosine = 1 / std::sqrt(1 + tangent * tangent);
        for (std::size_t i = 0; i < rows[p].size(); ++i) {
          const double first = rows[p][i];
          rows[p][i] = cosine * (first - tangent * rows[q][i]);
          rows[q][i] = cosine * (rows[q][i] + tangent * first);
        }
        energies[p] = std::max(energies[p] - tangent * shared, 0.0);
        energies[q] = std::max(energies[q] + tangent * shared, 0.0);
      }
    }
  }
}

}  // namespace

Klt::Klt(int bands, std::span<const std::uint64_t> sums, int picks) {
  const auto mean_at = [&](int row, int column) {
    return static_cast<double>(sums[row * (bands + 1) + column]) / picks;
  };
  Rows rows(bands, std::vector<double>((bands + 3) / 4 * std::size_t{4}));
  double trace = 0;
  for (int i = 0; i < bands; ++i) {
    means.push_back(static_cast<std::uint16_t>(std::lround(mean_at(i, i + 1))));
    for (int j = 0; j <= i; ++j)
      rows[i][j] = rows[j][i] = mean_at(i, j) - mean_at(i, i + 1) * mean_at(j, j + 1);
    trace += rows[i][i];
  }
  // This moves no eigenvector, and gives one to a band that is flat or a copy of another.
  for (int i = 0; i < bands; ++i) rows[i][i] += 1 + 1e-9 * trace;
  make_orthogonal(rows);
  for (const std::vector<double>& row : rows) {
    const double scale = kUnit / std::sqrt(dot(row, row));
    for (int i = 0; i < bands; ++i)
      vectors.push_back(static_cast<std::int16_t>(std::lround(row[i] * scale)));
  }
}

std::vector<float> Klt::matrix() const {
  std::vector<float> values;
  values.reserve(vectors.size() + means.size());
  for (const std::int16_t weight : vectors) values.push_back(static_cast<float>(weight) / kUnit);
  values.insert(values.end(), means.begin(), means.end());
  return values;
}

}  // namespace mjpegd::j2k
