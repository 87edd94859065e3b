#include "backends/cpu/jpeg_runner.h"

#include <algorithm>
#include <utility>

#include "backends/tuning.h"
#include "encoder/jpeg/reuse.h"

namespace mjpegd::cpu {
namespace {

/// The size of coded bytes is known only once they are written, so they are charged afterwards, a
/// slice at a time. If there is no room for them, the error takes the buffer's place.
void charge_written(Result<std::shared_ptr<Buffer>>& buffer, std::size_t bytes, Priority priority) {
  if (const Result<> charged = (*buffer)->charge(bytes, priority); !charged)
    buffer = charged.error();
}

}  // namespace

struct JpegRunner::Encoding {
  struct Slice {
    Result<std::shared_ptr<Buffer>> bytes;
    bool coded = false;
    SliceCoder::Coded size;
  };

  Priority priority = Priority::recording;
  std::vector<jpeg::McuRange> ranges;
  std::vector<Slice> slices;
  std::shared_ptr<jpeg::CodedRegions> regions;  ///< It may be null.

  std::mutex mutex;
  bool merging = false;  ///< While set, the members below are the merging worker's.
  std::size_t merged = 0;
  Result<std::shared_ptr<Buffer>> packet;
  jpeg::Merger merger;

  void report_to(jpeg::Reuse& reuse) const {
    SliceCoder::Coded total;
    for (const Slice& slice : slices) {
      total.all += slice.size.all;
      total.reused += slice.size.reused;
    }
    if (total.all.blocks > 0) reuse.end(total.reused, total.all);
  }

  [[nodiscard]] std::size_t packet_bytes() const {
    return static_cast<std::size_t>(merger.end() - (*packet)->data());
  }
};

JpegRunner::JpegRunner(Workers& workers, const Kernels& kernels, int slice_blocks,
                       BufferPool& packets, std::shared_ptr<MemoryBudget> memory)
    : workers_(workers),
      kernels_(kernels),
      slice_blocks_(slice_blocks),
      slices_(std::size_t{8} * workers.count(), std::move(memory)),
      packets_(packets) {}

void JpegRunner::run(const std::shared_ptr<jpeg::Job>& job, Workers::Rank rank) {
  job->pass().kind == jpeg::Pass::Kind::survey ? survey(job, rank) : encode(job, rank);
}

/// Slices shrink as a frame nears its end, so that its workers finish together.
std::vector<jpeg::McuRange> JpegRunner::cut(int units, int blocks_each, int granule) const {
  std::vector<jpeg::McuRange> ranges;
  for (int first = 0; first < units; first = ranges.back().end()) {
    const int left = units - first;
    const int fair = workers_.count() == 1 ? left : left / (2 * workers_.count());
    const int wanted =
        std::clamp(fair, Tuning::kLeastSlice / blocks_each, slice_blocks_ / blocks_each);
    ranges.push_back({first, std::min(left, std::max(wanted / granule, 1) * granule)});
  }
  return ranges;
}

void JpegRunner::survey(const std::shared_ptr<jpeg::Job>& job, Workers::Rank rank) {
  struct Total {
    std::mutex mutex;
    jpeg::Histogram histogram{};
  };
  const auto total = std::make_shared<Total>();
  const jpeg::Survey survey(job->source());
  const auto ranges =
      cut(survey.patches(), jpeg::Survey::kPatchMcus * job->source().mcu_blocks(), 1);
  workers_.run(
      static_cast<int>(ranges.size()), rank,
      [=](int index, WorkerMemory& memory) {
        jpeg::Histogram counts{};
        for (int i = ranges[index].first; i < ranges[index].end(); ++i)
          memory.coder.survey(*job, survey.patch(i), counts);
        const std::scoped_lock lock(total->mutex);
        for (int c = 0; c < jpeg::kTableClasses; ++c) {
          for (int symbol = 0; symbol < jpeg::kSymbols; ++symbol)
            total->histogram[c][symbol] += counts[c][symbol];
        }
      },
      [this, job, total, rank] {
        job->surveyed(total->histogram);
        next_pass(job, rank);
      });
}

void JpegRunner::encode(const std::shared_ptr<jpeg::Job>& job, Workers::Rank rank) {
  const jpeg::Source& source = job->source();
  const auto encoding = std::make_shared<Encoding>();
  encoding->priority = rank.priority;
  encoding->ranges = cut(source.mcus(), source.mcu_blocks(), source.mcus_across());
  encoding->slices.resize(encoding->ranges.size());
  if (job->reuse() != nullptr) encoding->regions = job->reuse()->begin(*job);
  workers_.run(
      static_cast<int>(encoding->ranges.size()), rank,
      [this, job, encoding](int index, WorkerMemory& memory) {
        Result<std::shared_ptr<Buffer>>& bytes = encoding->slices[index].bytes;
        bytes = slices_.acquire(max_slice_bytes(Tuning::kMostSlice));
        if (bytes) {
          SliceCoder::Coded& size = encoding->slices[index].size;
          size = memory.coder.encode(*job, encoding->ranges[index], (*bytes)->data(),
                                     encoding->regions.get());

          charge_written(bytes, size.all.bytes, encoding->priority);
        }
        merge_ready(*job, *encoding, index);
      },
      [this, job, encoding, rank] {
        if (std::exchange(encoding->regions, nullptr)) encoding->report_to(*job->reuse());
        if (encoding->packet) {
          const std::size_t bytes = encoding->packet_bytes();
          job->encoded(std::move(*encoding->packet), bytes);
        } else {
          job->fail(encoding->packet.error());
        }
        next_pass(job, rank);
      });
}

/// Merges as far as the slices are coded, while other workers go on coding later ones.
void JpegRunner::merge_ready(const jpeg::Job& job, Encoding& encoding, int coded) {
  std::unique_lock lock(encoding.mutex);
  encoding.slices[coded].coded = true;
  if (std::exchange(encoding.merging, true)) return;
  for (std::size_t& next = encoding.merged;
       next < encoding.slices.size() && encoding.slices[next].coded; ++next) {
    lock.unlock();
    const Result<std::shared_ptr<Buffer>> slice = std::move(encoding.slices[next].bytes);
    if (next == 0) {
      encoding.packet = packets_.acquire(job.max_jpeg_bytes());
      if (encoding.packet)
        encoding.merger = {(*encoding.packet)->data(), job.pass().header, kernels_.stuff};
    }
    if (!slice) encoding.packet = slice.error();
    if (encoding.packet) {
      merge_slice(job, encoding.ranges[next], (*slice)->data(), encoding.merger);
      charge_written(encoding.packet, encoding.packet_bytes(), encoding.priority);
    }
    lock.lock();
  }
  encoding.merging = false;
}

void JpegRunner::next_pass(const std::shared_ptr<jpeg::Job>& job, Workers::Rank rank) {
  job->finished() ? job->complete() : run(job, rank.continued());
}

}  // namespace mjpegd::cpu
