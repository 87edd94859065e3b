#include "backends/cuda/cuda_backend.h"

#include <algorithm>
#include <atomic>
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
/// A few pictures are done on the CPU long before a GPU would have started.
constexpr int kFramesBeforeStart = 8;

class CudaBackend final : public Backend {
 public:
  /// With no `devices`, it looks for them once frames have come that suit a GPU.
  CudaBackend(std::vector<Device> devices, std::unique_ptr<cpu::CpuBackend> fallback, Policy policy,
              Warn warn, Warn tell)
      : fallback_(std::move(fallback)),
        policy_(policy),
        warn_(std::move(warn)),
        tell_(std::move(tell)),
        searched_(!devices.empty()) {
    try {
      const std::scoped_lock lock(mutex_);
      if (!searched_) searcher_ = std::thread([this] { search_when_needed(); });
      start_lanes(std::move(devices));
    } catch (...) {
      drain();
      throw;
    }
  }

  ~CudaBackend() override { drain(); }

  void submit(std::shared_ptr<const Frame> frame, const Settings& settings, Priority priority,
              Completion done, std::shared_ptr<jpeg::Reuse> reuse) override {
    Request job = {std::move(frame), settings, priority, std::move(done), std::move(reuse)};
    std::unique_lock lock(mutex_);
    const bool wanted = !stopping_ && check_settings(settings, job.frame->format) &&
                        !skips_after_failed_allocation(job) && suits(job.frame->format, settings);
    if (wanted && frames_before_start_ > 0 && --frames_before_start_ == 0) wake_.notify_all();
    if (wanted && frames_before_start_ == 0 && std::ssize(jobs_) >= ready_lanes() / 2)
      ask_for_another_device();
    if (!wanted || !has_room()) {
      lock.unlock();
      return hand_over(std::move(job));
    }
    jobs_.insert(std::ranges::upper_bound(jobs_, priority, {}, &Request::priority), std::move(job));
    lock.unlock();
    wake_.notify_all();  // Only the lanes of checked devices take it.
  }

  void filter(std::shared_ptr<const Frame> frame, const Filters& filters, Priority priority,
              Filtered done) override {
    fallback_->filter(std::move(frame), filters, priority, std::move(done));
  }
  WorkerPool& workers() override { return fallback_->workers(); }

  [[nodiscard]] int depth() const override { return std::max(lanes_.load(), fallback_->depth()); }

  [[nodiscard]] std::string status() const override {
    const std::scoped_lock lock(mutex_);
    std::string text = devices_.empty() ? fallback_->status() : "cuda, " + describe(devices_);
    if (!devices_.empty() && policy_ == Policy::where_it_pays)
      text += "; small frames on " + fallback_->status();
    if (!last_failure_.empty()) text += "; " + last_failure_;
    if (!devices_.empty() && ready_lanes() == 0) text += "; not started yet";
    if (!searched_) text += "; large frames will start a GPU";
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
    std::shared_ptr<jpeg::Reuse> reuse;  ///< Only the CPU uses it.
  };

  void hand_over(Request job) {
    fallback_->submit(std::move(job.frame), job.settings, job.priority, std::move(job.done),
                      std::move(job.reuse));
  }

  /// It needs the lock.
  void start_lanes(std::vector<Device> devices) {
    for (Device& device : devices) {
      for (int i = 0; i < kLanesPerDevice; ++i) {
        threads_.emplace_back([this, index = device.index] { drive(index); });
        ++lanes_;
      }
      devices_.push_back(std::move(device));
    }
  }

  /// Loading CUDA takes a second or so, and the CPU encodes meanwhile.
  void search_when_needed() try {
    std::unique_lock lock(mutex_);
    wake_.wait(lock, [this] { return stopping_ || frames_before_start_ == 0; });
    if (stopping_) return;
    lock.unlock();
    Result<std::vector<Device>> devices = list_devices();
    if (!devices) tell_("no GPU is used, since " + devices.error().message);
    lock.lock();
    searched_ = true;
    if (devices && !stopping_) start_lanes(std::move(*devices));
  } catch (const std::exception& exception) {
    warn_(std::string("a GPU can't be started (") + exception.what() + "), so it is not used");
  }

  void drain() {
    {
      const std::scoped_lock lock(mutex_);
      stopping_ = true;
    }
    wake_.notify_all();
    if (searcher_.joinable()) searcher_.join();
    for (std::thread& thread : threads_) thread.join();
    fallback_->drain();  // Its completions may still submit to us.
  }

  [[nodiscard]] std::ptrdiff_t ready_lanes() const {
    return kLanesPerDevice * std::ranges::count(devices_, true, &Device::checked);
  }

  /// The CPU takes frames while a GPU starts, and while every lane has a frame waiting behind it.
  [[nodiscard]] bool has_room() const {
    return policy_ == Policy::every_frame ? !devices_.empty() : std::ssize(jobs_) < ready_lanes();
  }

  void ask_for_another_device() {
    const auto unchecked = std::ranges::find(devices_, false, &Device::checked);
    if (unchecked == devices_.end() || checking_) return;
    to_check_ = unchecked->index;
    checking_ = true;
    wake_.notify_all();
  }

  /// On one of that device's threads. It lets go of the lock meanwhile.
  void check(int index, std::unique_lock<std::mutex>& lock) {
    to_check_.reset();
    if (stopping_ && jobs_.empty()) return;
    const Device device = *std::ranges::find(devices_, index, &Device::index);
    lock.unlock();
    const Result<> sound = check_device(device, fallback_->tuning().gpu_block);
    if (!sound) warn_(sound.error().message + ", so it is not used");
    lock.lock();
    checking_ = false;
    const auto found = std::ranges::find(devices_, index, &Device::index);
    found->checked = true;
    if (!sound) {
      devices_.erase(found);
      last_failure_ = sound.error().message;
    }
    if (ready_lanes() == 0 && !jobs_.empty()) ask_for_another_device();
    const std::deque<Request> stranded =
        devices_.empty() ? std::exchange(jobs_, {}) : std::deque<Request>();
    moved_frames_ += stranded.size();
    lock.unlock();
    wake_.notify_all();
    for (const Request& job : stranded) hand_over(job);
    lock.lock();
  }

  /// Not for small frames, or for short restart intervals, which each take a thread block. Nor for
  /// JPEG 2000, whose code-blocks are serial work.
  [[nodiscard]] bool suits(const FrameFormat& format, const Settings& settings) const {
    if (policy_ == Policy::every_frame) return true;
    const int restart = settings.restart;
    return format.width * format.height >= kLeastPixelsThatPay &&
           codec_info(settings.codec).make_job == nullptr &&
           (restart == 0 || restart >= Tiling::kMcus / 2);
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
    const auto ready = [&] {
      return !retired() && std::ranges::find(devices_, device, &Device::index)->checked;
    };
    // At a stop, an unchecked device stays until no frame is left that might need it.
    const auto wanted = [&] {
      return retired() || to_check_ == device || (jobs_.empty() ? stopping_ : ready());
    };
    if (lane && !wake_.wait_for(lock, kKeepIdleLane, wanted)) {
      lock.unlock();
      lane.reset();
      lock.lock();
    }
    for (wake_.wait(lock, wanted); to_check_ == device; wake_.wait(lock, wanted))
      check(device, lock);
    if (retired() || jobs_.empty()) return {};
    Request job = std::move(jobs_.front());
    jobs_.pop_front();
    if (stopping_) wake_.notify_all();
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
      if (ready_lanes() == 0) ask_for_another_device();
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
  Warn tell_;
  std::atomic<int> lanes_ = 0;

  mutable std::mutex mutex_;
  std::condition_variable wake_;
  bool searched_;                ///< CUDA has been asked for its devices.
  std::vector<Device> devices_;  ///< Those that still work.
  std::deque<Request> jobs_;
  int frames_before_start_ = policy_ == Policy::every_frame ? 0 : kFramesBeforeStart;
  std::optional<int> to_check_;
  bool checking_ = false;  ///< One device is checked at a time.
  std::string last_failure_;
  std::uint64_t moved_frames_ = 0;
  std::size_t too_large_ = 0;  ///< Bytes of the last frame for which there was no memory.
  int frames_to_skip_ = 0;
  bool stopping_ = false;
  std::thread searcher_;
  std::vector<std::thread> threads_;
};

}  // namespace

Result<std::string> probe() {
  std::vector<Device> devices = TRY(list_devices());
  Result<> sound;
  std::erase_if(devices, [&](const Device& device) {
    sound = check_device(device, Tuning().gpu_block);
    return !sound;
  });
  if (devices.empty()) return sound.error();
  return describe(devices);
}

Result<std::unique_ptr<Backend>> make_backend(const MakeFallback& make_fallback, Policy policy,
                                              const Warn& warn, const Warn& tell) {
  std::vector<Device> devices =
      TRY(policy == Policy::every_frame ? list_devices() : std::vector<Device>());
  std::unique_ptr<cpu::CpuBackend> fallback = make_fallback();
  while (policy == Policy::every_frame) {
    const Result<> sound = check_device(devices.front(), fallback->tuning().gpu_block);
    devices.front().checked = true;
    if (sound) break;
    warn(sound.error().message + ", so it is not used");
    devices.erase(devices.begin());
    if (devices.empty()) return sound.error();
  }
  return std::unique_ptr<Backend>(
      std::make_unique<CudaBackend>(std::move(devices), std::move(fallback), policy, warn, tell));
}

}  // namespace mjpegd::cuda
