#include "backends/cuda/cuda_backend.h"

#include <algorithm>
#include <optional>
#include <utility>

#include "backends/cuda/devices.h"
#include "backends/cuda/lane.h"
#include "encoder/codecs.h"

namespace mjpegd::cuda {
namespace {

/// Enough that the bus stays busy while other lanes compute, wake and copy their JPEGs out.
constexpr int kLanesPerDevice = 6;
constexpr std::chrono::seconds kKeepIdleLane{30};

/// Below this, encoding a frame costs the CPU less than handing it to a GPU does.
constexpr int kLeastPixelsThatPay = 640 * 480;

class CudaBackend final : public Backend {
 public:
  CudaBackend(std::vector<Device> devices, std::unique_ptr<cpu::CpuBackend> fallback, Policy policy,
              Warn warn)
      : fallback_(std::move(fallback)),
        policy_(policy),
        warn_(std::move(warn)),
        devices_(std::move(devices)) {
    try {
      const std::scoped_lock lock(mutex_);
      for (const Device& device : devices_) {
        for (int i = 0; i < kLanesPerDevice; ++i)
          threads_.emplace_back([this, index = device.index] { drive(index); });
      }
    } catch (...) {
      drain();
      throw;
    }
  }

  ~CudaBackend() override { drain(); }

  void submit(std::shared_ptr<const Frame> frame, const Settings& settings, Priority priority,
              Completion done) override {
    Request job = {std::move(frame), settings, priority, std::move(done)};
    std::unique_lock lock(mutex_);
    if (devices_.empty() || stopping_ || !check_settings(settings, job.frame->format) ||
        skips_after_failed_allocation(job) || !suits(job.frame->format, settings)) {
      lock.unlock();
      return hand_over(std::move(job));
    }
    jobs_.insert(std::ranges::upper_bound(jobs_, priority, {}, &Request::priority), std::move(job));
    lock.unlock();
    wake_.notify_one();
  }

  void filter(std::shared_ptr<const Frame> frame, const Filters& filters, Priority priority,
              Filtered done) override {
    fallback_->filter(std::move(frame), filters, priority, std::move(done));
  }
  WorkerPool& workers() override { return fallback_->workers(); }

  [[nodiscard]] int depth() const override {
    return std::max(static_cast<int>(threads_.size()), fallback_->depth());
  }

  [[nodiscard]] std::string status() const override {
    const std::scoped_lock lock(mutex_);
    std::string text = devices_.empty() ? fallback_->status() : "cuda, " + describe(devices_);
    if (!devices_.empty() && policy_ == Policy::where_it_pays)
      text += "; small frames on " + fallback_->status();
    if (moved_frames_ > 0) text += "; " + last_failure_;
    return text;
  }

  [[nodiscard]] std::uint64_t moved_frames() const override {
    const std::scoped_lock lock(mutex_);
    return moved_frames_;
  }

 private:
  struct Request {
    std::shared_ptr<const Frame> frame;
    Settings settings;
    Priority priority;
    Completion done;
  };

  void hand_over(Request job) {
    fallback_->submit(std::move(job.frame), job.settings, job.priority, std::move(job.done));
  }

  void drain() {
    {
      const std::scoped_lock lock(mutex_);
      stopping_ = true;
    }
    wake_.notify_all();
    for (std::thread& thread : threads_) thread.join();
    fallback_->drain();  // Its completions may still submit to us.
  }

  /// Not for small frames, for short restart intervals, which each take a thread block, or while
  /// every lane has a frame waiting behind it. Nor for JPEG 2000, whose code-blocks are serial
  /// work.
  [[nodiscard]] bool suits(const FrameFormat& format, const Settings& settings) const {
    if (policy_ == Policy::every_frame) return true;
    const int restart = settings.restart;
    return format.width * format.height >= kLeastPixelsThatPay &&
           codec_info(settings.codec).make_job == nullptr &&
           (restart == 0 || restart >= Tiling::kMcus / 2) &&
           jobs_.size() < devices_.size() * kLanesPerDevice;
  }

  /// A failed allocation stalls the whole device, so it is not tried again at every frame.
  bool skips_after_failed_allocation(const Request& job) {
    if (frames_to_skip_ == 0 || job.frame->bytes.size() < too_large_) return false;
    --frames_to_skip_;
    return true;
  }

  /// A lane's thread. It has a lane, and so memory, only while there is work.
  void drive(int device) {
    std::optional<Lane> lane;
    while (std::optional<Request> job = next_job(device, lane)) {
      Result<Packet> result;
      try {
        if (!lane) lane.emplace(device, Lane::Wait::asleep, fallback_->tuning().gpu_block);
        result = lane->encode(job->frame, job->settings, fallback_->packets(), job->priority);
      } catch (const Failure& failure) {
        lane.reset();
        move_to_cpu(std::move(*job), device, failure);
        continue;
      } catch (const std::bad_alloc&) {
        lane.reset();
        result = no_memory_to_encode();
      }
      job->frame.reset();
      try {
        job->done(std::move(result));
      } catch (const std::bad_alloc&) {
        lane.reset();  // That frame is abandoned, and the lane's memory may save the next.
      }
    }
  }

  /// Nothing when the thread should end.
  std::optional<Request> next_job(int device, std::optional<Lane>& lane) {
    std::unique_lock lock(mutex_);
    const auto retired = [&] { return std::ranges::count(devices_, device, &Device::index) == 0; };
    const auto wanted = [&] { return stopping_ || retired() || !jobs_.empty(); };
    if (lane && !wake_.wait_for(lock, kKeepIdleLane, wanted)) {
      lock.unlock();
      lane.reset();
      lock.lock();
    }
    wake_.wait(lock, wanted);
    if (retired() || jobs_.empty()) return {};
    Request job = std::move(jobs_.front());
    jobs_.pop_front();
    return job;
  }

  /// Memory may come free again, but after any other error a CUDA context can't be trusted.
  void move_to_cpu(Request job, int device, const Failure& failure) {
    std::deque<Request> jobs;
    std::string warning;
    {
      const std::scoped_lock lock(mutex_);
      const std::string gpu = "GPU " + std::to_string(device);
      if (failure.out_of_memory()) {
        too_large_ = job.frame->bytes.size();
        frames_to_skip_ = kFramesBeforeRetry;
        if (moved_frames_ == 0) warning = last_failure_ = gpu + " ran out of memory";
      } else if (std::erase_if(devices_, [&](const Device& d) { return d.index == device; }) > 0) {
        warning = last_failure_ = gpu + " failed (" + failure.what() + ") and is no longer used";
      }
      if (devices_.empty()) jobs.swap(jobs_);
      jobs.push_front(std::move(job));
      moved_frames_ += jobs.size();
    }
    wake_.notify_all();
    if (!warning.empty()) warn_(warning + "; its frames are encoded on the CPU, and none is lost");
    for (Request& moved : jobs) hand_over(std::move(moved));
  }

  std::unique_ptr<cpu::CpuBackend> fallback_;
  Policy policy_;
  Warn warn_;

  mutable std::mutex mutex_;
  std::condition_variable wake_;
  std::vector<Device> devices_;  ///< Those that still work.
  std::deque<Request> jobs_;
  std::string last_failure_;
  std::uint64_t moved_frames_ = 0;
  std::size_t too_large_ = 0;  ///< Bytes of the last frame for which there was no memory.
  int frames_to_skip_ = 0;
  bool stopping_ = false;
  std::vector<std::thread> threads_;
};

}  // namespace

Result<std::string> probe() {
  const auto devices = find_devices(Tuning().gpu_block, [](const std::string& /*warning*/) {});
  if (!devices) return devices.error();
  return describe(*devices);
}

Result<std::unique_ptr<Backend>> make_backend(std::unique_ptr<cpu::CpuBackend>& fallback,
                                              Policy policy, const Warn& warn) {
  auto devices = find_devices(fallback->tuning().gpu_block, warn);
  if (!devices) return devices.error();
  return std::unique_ptr<Backend>(
      std::make_unique<CudaBackend>(std::move(*devices), std::move(fallback), policy, warn));
}

}  // namespace mjpegd::cuda
