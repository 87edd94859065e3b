#include "backends/cpu/cpu_backend.h"

#include <algorithm>
#include <utility>

#include "backends/cpu/slice_coder.h"

namespace mjpegd::cpu {
namespace {

// Slices shrink as a frame nears its end, so that its workers finish together.
constexpr int kMaxSliceBlocks = 16384;
constexpr int kMinSliceBlocks = 720;
constexpr std::size_t kIdlePackets = 32;

}  // namespace

struct CpuBackend::Slice {
  jpeg::McuRange mcus;
  std::shared_ptr<Buffer> bytes;  ///< Null if there was no memory.
  bool coded = false;
};

/// One pass of a job. Its units are patches for a survey, and MCUs for an encoding.
struct CpuBackend::Task {
  std::unique_ptr<jpeg::Job> job;
  int units = 0;
  int claimed = 0;
  int done = 0;
  jpeg::Histogram histogram{};

  std::deque<Slice> slices;  ///< Claimed and not yet merged, in order.
  bool merging = false;      ///< While set, the members below are the merging worker's.
  std::shared_ptr<Buffer> packet;
  jpeg::Merger merger;
};

CpuBackend::CpuBackend(const Kernels& kernels, int threads)
    : kernels_(kernels),
      threads_(threads),
      slices_(std::size_t{8} * threads),
      packets_(kIdlePackets) {
  try {
    for (int i = 0; i < threads; ++i) workers_.emplace_back([this] { work(); });
  } catch (...) {
    drain();
    throw;
  }
}

CpuBackend::~CpuBackend() { drain(); }

void CpuBackend::drain() {
  {
    const Lock lock(mutex_);
    stopping_ = true;
  }
  wake_.notify_all();
  for (std::thread& worker : workers_) worker.join();
  workers_.clear();
}

int CpuBackend::depth() const { return 2 + threads_ / 4; }

std::string CpuBackend::status() const {
  return std::string(kernels_.name) + ", " + std::to_string(threads_) +
         (threads_ == 1 ? " worker" : " workers");
}

void CpuBackend::submit(std::shared_ptr<const Frame> frame, const Settings& settings,
                        Completion done) {
  adopt(std::make_unique<jpeg::Job>(std::move(frame), settings, std::move(done)));
}

void CpuBackend::adopt(std::unique_ptr<jpeg::Job> job) { enqueue(std::move(job), /*first=*/false); }

void CpuBackend::enqueue(std::unique_ptr<jpeg::Job> job, bool first) {
  auto task = std::make_shared<Task>();
  const bool survey = job->pass().kind == jpeg::Pass::Kind::survey;
  task->units = survey ? jpeg::Survey(job->source()).patches() : job->source().mcus();
  task->job = std::move(job);
  {
    const Lock lock(mutex_);
    tasks_.insert(first ? tasks_.begin() : tasks_.end(), std::move(task));
  }
  wake_.notify_one();
}

void CpuBackend::work() {
  const auto coder = std::make_unique<SliceCoder>(kernels_);
  Lock lock(mutex_);
  while (true) {
    wake_.wait(lock, [&] { return stopping_ || !tasks_.empty(); });
    if (tasks_.empty()) return;
    const std::shared_ptr<Task> task = tasks_.front();
    if (task->job->pass().kind == jpeg::Pass::Kind::survey) {
      survey_some(*task, *coder, lock);
    } else {
      encode_some(*task, *coder, lock);
    }
  }
}

/// Takes the next units of the first task: a multiple of `granule`, where that many are left.
jpeg::McuRange CpuBackend::claim(Task& task, int blocks_each, int granule) {
  const int left = task.units - task.claimed;
  const int fair = threads_ == 1 ? left : left / (2 * threads_);
  const int wanted = std::clamp(fair, kMinSliceBlocks / blocks_each, kMaxSliceBlocks / blocks_each);
  const jpeg::McuRange range = {task.claimed,
                                std::min(left, std::max(wanted / granule, 1) * granule)};
  task.claimed = range.end();
  if (task.claimed == task.units) tasks_.pop_front();
  // Each worker wakes the next, so a small frame wakes no more than it can use.
  if (!tasks_.empty()) wake_.notify_one();
  return range;
}

void CpuBackend::survey_some(Task& task, SliceCoder& coder, Lock& lock) {
  const jpeg::Job& job = *task.job;
  const jpeg::McuRange patches =
      claim(task, jpeg::Survey::kPatchMcus * job.source().mcu_blocks(), 1);
  lock.unlock();
  const jpeg::Survey survey(job.source());
  jpeg::Histogram counts{};
  for (int i = patches.first; i < patches.end(); ++i) coder.survey(job, survey.patch(i), counts);
  lock.lock();

  for (int c = 0; c < jpeg::kTableClasses; ++c) {
    for (int symbol = 0; symbol < jpeg::kSymbols; ++symbol)
      task.histogram[c][symbol] += counts[c][symbol];
  }
  task.done += patches.count;
  if (task.done == task.units) end_pass(task, lock);
}

void CpuBackend::encode_some(Task& task, SliceCoder& coder, Lock& lock) {
  const jpeg::Job& job = *task.job;
  Slice& slice = task.slices.emplace_back();
  slice.mcus = claim(task, job.source().mcu_blocks(), job.source().mcus_across());
  lock.unlock();
  slice.bytes = slices_.acquire(max_slice_bytes(kMaxSliceBlocks));
  if (slice.bytes) coder.encode(job, slice.mcus, slice.bytes->data());
  lock.lock();

  slice.coded = true;
  if (task.merging) return;
  merge_ready(task, lock);
  if (task.done == task.units) end_pass(task, lock);
}

/// Merges as far as the slices are coded, while other workers go on coding later ones.
void CpuBackend::merge_ready(Task& task, Lock& lock) {
  task.merging = true;
  while (!task.slices.empty() && task.slices.front().coded) {
    Slice slice = std::move(task.slices.front());
    task.slices.pop_front();
    lock.unlock();
    if (slice.mcus.first == 0) {
      task.packet = packets_.acquire(task.job->max_jpeg_bytes());
      if (task.packet) task.merger = {task.packet->data(), task.job->pass().header, kernels_.stuff};
    }
    if (!slice.bytes) task.packet.reset();
    if (task.packet) merge_slice(*task.job, slice.mcus, slice.bytes->data(), task.merger);
    slice.bytes.reset();
    lock.lock();
    task.done += slice.mcus.count;
  }
  task.merging = false;
}

void CpuBackend::end_pass(Task& task, Lock& lock) {
  lock.unlock();
  std::unique_ptr<jpeg::Job> job = std::move(task.job);
  if (job->pass().kind == jpeg::Pass::Kind::survey) {
    job->surveyed(task.histogram);
  } else if (task.packet) {
    const auto bytes = static_cast<std::size_t>(task.merger.end() - task.packet->data());
    job->encoded(std::move(task.packet), bytes);
  } else {
    job->ran_out_of_memory();
  }
  if (job->finished()) {
    job->complete();
    job.reset();
  } else {
    enqueue(std::move(job), /*first=*/true);
  }
  lock.lock();
}

}  // namespace mjpegd::cpu
