#include <atomic>
#include <deque>
#include <stdexcept>
#include <thread>

#include "backends/cpu/run_transformer.h"
#include "encoder/jpeg/markers.h"
#include "tests/bench/experiments.h"

namespace mjpegd::bench {
namespace {

/// The layout that the encoder does not use: workers transform MCU rows into a queue, and one
/// thread codes them all. It has the same kernels, and gives the same bytes.
class OneCoder {
 public:
  OneCoder(const Clip& clip, int threads)
      : workers_(std::max(threads - 1, 1)), queue_(std::size_t{2} * workers_) {
    for (const auto& frame : clip) jobs_.emplace_back(frame, kUsual, nullptr);
    codebook_->codes = jobs_[0].pass().huffman->codes;
    kernels_.arrange(*codebook_);
    scan_.resize(jobs_[0].max_jpeg_bytes());
    jpeg_.resize(scan_.size());
    for (Row& row : queue_) row.runs.resize(divide_up(clip[0]->format.width, cpu::Run::kMaxWidth));
  }

  /// Returns the last JPEG.
  std::span<const std::uint8_t> encode(int frames) {
    const int rows = jobs_[0].source().mcus_down();
    coded_ = 0;
    for (Row& row : queue_) row.number = -1;
    std::vector<std::jthread> workers;
    workers.reserve(workers_);
    for (int first = 0; first < workers_; ++first) {
      workers.emplace_back([=, this] {
        for (int number = first; number < frames * rows; number += workers_)
          transform(job(number / rows), number, number % rows);
      });
    }
    std::uint8_t* end = nullptr;
    for (int frame = 0; frame < frames; ++frame) end = code(job(frame), rows);
    return {jpeg_.data(), end};
  }

 private:
  struct Row {
    std::vector<std::pair<cpu::Blocks, cpu::ScanOrder>> runs;
    std::atomic<int> number;
  };

  [[nodiscard]] const jpeg::Job& job(int frame) const { return jobs_[frame % jobs_.size()]; }

  void transform(const jpeg::Job& job, int number, int y) {
    while (number - coded_ >= std::ssize(queue_)) std::this_thread::yield();
    Row& row = queue_[number % queue_.size()];
    const int across = job.source().mcus_across();
    jpeg::Predictors predictors{};
    if (y > 0)
      cpu::RunTransformer(kernels_, job.source(), job.pass().quantizers, {y * across - 1, 1},
                          predictors)
          .next(row.runs[0].first);
    cpu::RunTransformer runs(kernels_, job.source(), job.pass().quantizers, {y * across, across},
                             predictors);
    for (auto& [blocks, order] : row.runs) order = runs.next(blocks);
    row.number = number;
  }

  std::uint8_t* code(const jpeg::Job& job, int rows) {
    jpeg::BitWriter writer{&scan_[1]};
    for (int y = 0; y < rows; ++y, ++coded_) {
      const Row& row = queue_[coded_ % queue_.size()];
      while (row.number != coded_) std::this_thread::yield();
      for (const auto& [blocks, order] : row.runs) kernels_.code(blocks, order, *codebook_, writer);
    }
    jpeg::Merger merger(jpeg_.data(), job.pass().header, kernels_.stuff);
    merger.append(&scan_[1], 8 * (writer.next - &scan_[1]) + writer.count);
    merger.close_interval(jpeg::closing_marker(0, /*last=*/true));
    return merger.end();
  }

  const cpu::Kernels& kernels_ = cpu::best_kernels();
  int workers_;
  std::deque<jpeg::Job> jobs_;
  std::vector<Row> queue_;
  std::atomic<int> coded_ = 0;
  std::unique_ptr<cpu::Codebook> codebook_ = std::make_unique<cpu::Codebook>();
  test::Bytes scan_;
  test::Bytes jpeg_;
};

}  // namespace

void race_entropy_placement(const Clip& clip, int threads) {
  OneCoder one(clip, threads);
  if (!std::ranges::equal(one.encode(1), test::reference_outcome(clip[0], kUsual))) {
    throw std::runtime_error("coding on one thread gave other bytes");
  }
  constexpr int kPasses = 8;
  const int frames = kPasses * static_cast<int>(clip.size());
  const auto workers = open_backend("cpu", threads);
  report("Entropy coding, " + std::to_string(threads) + " threads in all",
         {{"on one thread", [&] { return one.encode(frames).empty() ? 0 : frames; }},
          encoding("on the workers", *workers, clip, kUsual, 0, kPasses)});
}

}  // namespace mjpegd::bench
