#include <algorithm>
#include <stdexcept>

#include "backends/cpu/kernels.h"
#include "backends/cuda/kernels/tile.h"
#include "backends/cuda/lane.h"
#include "backends/cuda/module/launch.h"
#include "encoder/jpeg/markers.h"
#include "tests/bench/gpu_entrants.h"
#include "tests/bench/textbook_dcts.h"

namespace mjpegd::bench {
namespace {

using cuda::check;

constexpr int kThreads = 128;

struct TangentDct {
  static constexpr const char* kName = "ours, in integers";
};

/// Value i of every block comes before value i + 1 of any, so that all accesses coalesce.
template <class Dct>
__global__ void transform(const __grid_constant__ DctTables tables, const std::uint8_t* samples,
                          std::int16_t* coefficients, int blocks) {
  const int block = blockIdx.x * kThreads + threadIdx.x;
  if (block >= blocks) return;
  constexpr bool kOurs = std::is_same_v<Dct, TangentDct>;
  std::array<std::conditional_t<kOurs, int, float>, 64> in, out;
  MJPEGD_UNROLL
  for (int i = 0; i < 64; ++i)
    in[i] = kOurs ? 4 * samples[i * blocks + block] : samples[i * blocks + block] - 128;
  if constexpr (kOurs) {
    out = in;
    jpeg::dct(out.data());
  } else {
    Dct::run(tables, in.data(), out.data());
  }
  MJPEGD_UNROLL
  for (int i = 0; i < 64; ++i) coefficients[i * blocks + block] = static_cast<std::int16_t>(out[i]);
}

struct HostBlock {
  std::array<cuda::Eight, 8> zigzag;
  std::uint64_t nonzero;
};

__global__ void transform_for_host(const __grid_constant__ cuda::Work work, HostBlock* blocks) {
  const jpeg::Source& source = work.source;
  const int index = blockIdx.x * kThreads + threadIdx.x;
  if (index >= source.mcus() * source.mcu_blocks()) return;
  const int mcu = index / source.mcu_blocks();
  const int k = index % source.mcu_blocks();
  const int c = std::max(k - source.luma_blocks() + 1, 0);
  const int left = mcu % source.mcus_across() * source.mcu_width(c) + (c == 0 ? k % 2 * 8 : 0);
  const int top = mcu / source.mcus_across() * source.mcu_height(c) + (c == 0 ? k / 2 * 8 : 0);

  constexpr auto kZigzag = jpeg::kZigzag;
  std::array<int, 64> values;
  MJPEGD_UNROLL
  for (int i = 0; i < 64; ++i) {
    values[i] = source.raw(c, std::min(left + i / 8, source.width(c) - 1),
                           std::min(top + i % 8, source.height(c) - 1)) >>
                6;
  }
  jpeg::dct(values.data());
  work.tables->quantizers[std::min(c, 1)](values.data());
  HostBlock block{};
  MJPEGD_UNROLL
  for (int i = 0; i < 64; ++i) block.nonzero |= std::uint64_t{values[kZigzag[i]] != 0} << i;
  MJPEGD_UNROLL
  for (int row = 0; row < 8; ++row)
    block.zigzag[row] = cuda::Eight::of([&](int i) { return values[kZigzag[8 * row + i]]; });
  blocks[index] = block;
}

class HostCoder {
 public:
  explicit HostCoder(const std::shared_ptr<const Frame>& frame) : job_(frame, kUsual, nullptr) {
    lane_.upload(*frame);
    work_ = lane_.prepare(job_);
    on_device_.reserve(count_);
    on_host_.reserve(count_);
  }

  std::span<const std::uint8_t> encode() {
    transform_for_host<<<divide_up(count_, kThreads), kThreads, 0, lane_.stream()>>>(
        work_, on_device_.data());
    check(cudaMemcpyAsync(on_host_.data(), on_device_.data(), count_ * sizeof(HostBlock),
                          cudaMemcpyDeviceToHost, lane_.stream()));
    check(cudaStreamSynchronize(lane_.stream()));

    jpeg::BitWriter writer{&scan_[1]};
    std::array<int, 3> predictors{};
    for (int i = 0; i < count_; ++i) {
      const int c = std::max(i % job_.source().mcu_blocks() - job_.source().luma_blocks() + 1, 0);
      const HostBlock& block = on_host_.data()[i];
      const auto coefficient = [&](int k) {
        return static_cast<std::int16_t>(block.zigzag[k / 8].pairs[k % 8 / 2] >> k % 2 * 16);
      };
      const auto& codes = job_.pass().huffman->codes[std::min(c, 1)];
      jpeg::emit_block(
          block.nonzero, coefficient(0) - std::exchange(predictors[c], coefficient(0)), coefficient,
          [&](int symbol, jpeg::Amplitude amplitude) { writer.put({codes[symbol], amplitude}); });
    }
    jpeg::Merger merger(jpeg_.data(), job_.pass().header, cpu::best_kernels().stuff);
    merger.append(&scan_[1], 8 * (writer.next - &scan_[1]) + writer.count);
    merger.close_interval(jpeg::closing_marker(0, /*last=*/true));
    return {jpeg_.data(), merger.end()};
  }

 private:
  jpeg::Job job_;
  int count_ = job_.source().mcus() * job_.source().mcu_blocks();
  cuda::Lane lane_{0};
  cuda::Work work_;
  cuda::Array<HostBlock> on_device_;
  cuda::PinnedArray<HostBlock> on_host_;
  test::Bytes scan_ = test::Bytes(job_.max_jpeg_bytes());
  test::Bytes jpeg_ = scan_;
};

}  // namespace

void race_gpu_dcts(const Frame& frame) {
  const int blocks = static_cast<int>(frame.bytes.size() / 64);
  cuda::Array<std::uint8_t> samples;
  cuda::Array<std::int16_t> coefficients;
  check(cudaMemcpy(samples.reserve(frame.bytes.size()), frame.bytes.data(), frame.bytes.size(),
                   cudaMemcpyHostToDevice));
  coefficients.reserve(frame.bytes.size());
  const DctTables tables = DctTables::make();
  const auto entrant = [&]<class Dct>(Dct) {
    return Entrant{Dct::kName, [&] {
                     constexpr int kLaunches = 100;
                     for (int i = 0; i < kLaunches; ++i) {
                       transform<Dct><<<divide_up(blocks, kThreads), kThreads>>>(
                           tables, samples.data(), coefficients.data(), blocks);
                     }
                     check(cudaGetLastError());
                     check(cudaDeviceSynchronize());
                     return kLaunches;
                   }};
  };
  report("The DCTs of a frame, a thread a block",
         {entrant(DirectDct()), entrant(SeparableDct()), entrant(MatrixDct()), entrant(AanDct()),
          entrant(TangentDct())});
}

Entrant entropy_on_host(const std::shared_ptr<const Frame>& frame) {
  const auto coder = std::make_shared<HostCoder>(frame);
  if (!std::ranges::equal(coder->encode(), test::reference_outcome(frame, kUsual))) {
    throw std::runtime_error("coding on the host gave other bytes");
  }
  return {"on one host thread", [coder] { return coder->encode().empty() ? 0 : 1; }};
}

}  // namespace mjpegd::bench
