#include "engine/preprocessor.h"

#include <atomic>
#include <condition_variable>
#include <cstring>
#include <deque>
#include <mutex>
#include <utility>

#include "backends/registry.h"
#include "encoder/filters/stabilizer.h"
#include "engine/converter.h"
#include "engine/holder.h"
#include "engine/temporal_denoiser.h"

namespace mjpegd {
namespace {

/// The comparison starts a third of the way in: the top of a picture is often sky or a still bar,
/// so a difference is found sooner there.
bool same_pixels(const Frame& a, const Frame& b) {
  if (a.format != b.format || a.shake != b.shake || a.bytes.size() != b.bytes.size() ||
      a.bytes.empty())
    return false;
  const std::size_t start = a.bytes.size() / 3;
  return std::memcmp(&a.bytes[start], &b.bytes[start], a.bytes.size() - start) == 0 &&
         std::memcmp(a.bytes.data(), b.bytes.data(), start) == 0;
}

/// Numbers are never used twice, so an encoder may go from one producer to another.
std::uint64_t new_content_number() {
  static std::atomic<std::uint64_t> last = 0;
  return ++last;
}

}  // namespace

class Preprocessor::State : public std::enable_shared_from_this<State> {
 public:
  struct Item {
    std::shared_ptr<PreparedFrame> prepared;
    Preparation steps;
    Receiver receiver;
  };

  State(const Engine& engine, std::function<void()> on_progress)
      : limits_(engine.limits),
        workers_(engine.backend.workers()),
        on_progress_(std::move(on_progress)),
        converter_(engine.tools, engine.limits, &workers_) {}

  void push(Item item) {
    // Two JPEGs are compared in less time than it takes to wake a worker.
    const bool reads_pixels = item.steps.deinterlace || item.steps.stabilize ||
                              item.steps.read_scene || item.steps.denoising ||
                              (item.steps.compare && item.prepared->frame->format.jpeg == Jpeg::no);
    std::unique_lock lock(mutex_);
    const bool idle = size_ == 0;
    waiting_.push_back(std::move(item));
    try {
      if (idle && reads_pixels) post();
    } catch (const std::bad_alloc&) {
      waiting_.pop_back();
      throw;
    }
    ++size_;
    lock.unlock();
    if (idle && !reads_pixels) run_waiting();
  }

  void cancel() {
    std::unique_lock lock(mutex_);
    size_ -= waiting_.size();
    waiting_.clear();
    empty_.wait(lock, [this] { return size_ == 0; });
  }

  [[nodiscard]] std::size_t size() const {
    const std::scoped_lock lock(mutex_);
    return size_;
  }

  void wait_until_empty() const {
    std::unique_lock lock(mutex_);
    empty_.wait(lock, [this] { return size_ == 0; });
  }

 private:
  void post() {
    workers_.post(Priority::recording, [self = shared_from_this()] { self->run_waiting(); });
  }

  /// One thread at a time is in here: it is started only when there are no frames, or by the one
  /// that is leaving. Each frame gets a task of its own, so that other work has its turn between.
  void run_waiting() {
    std::unique_lock lock(mutex_);
    while (!waiting_.empty()) {
      Item item = std::move(waiting_.front());
      waiting_.pop_front();
      lock.unlock();
      run(std::move(item));
      lock.lock();
      --size_;
      on_progress_();
      try {
        if (!waiting_.empty()) return post();
      } catch (const std::bad_alloc&) {  // NOLINT(bugprone-empty-catch): this task goes on instead.
      }
    }
    empty_.notify_all();
  }

  void run(Item item) {
    try {
      prepare(*item.prepared, item.steps);
    } catch (const std::bad_alloc&) {
      item.prepared->fault = heap_exhausted();
    }
    try {
      item.receiver(item.prepared);
    } catch (const std::bad_alloc&) {
      previous_.reset();  // That frame is lost, and the memory of this one may save the next.
    }
  }

  void prepare(PreparedFrame& prepared, const Preparation& steps) {
    // A JPEG may still be passed on as it is, so it is decoded here only if it must be.
    const bool raw = prepared.frame->format.jpeg == Jpeg::no;
    use_mask(steps.mask);
    Converter::Converted pixels = prepared.frame;
    if (steps.deinterlace)
      pixels = converter_.deinterlace(prepared.frame, mask_, Priority::recording);
    if (pixels && (steps.stabilize || steps.denoising || (steps.read_scene && raw)))
      pixels = converter_.convert(*pixels, {.mask = mask_}, Priority::recording);
    if (!pixels) {
      prepared.fault = pixels.error();
      return;
    }
    prepared.frame = std::move(*pixels);

    Frame& frame = *prepared.frame;
    if (!steps.stabilize) stabilizer_.reset();
    if (steps.stabilize && !stabilizer_) stabilizer_.emplace(fft_kernel());
    if (stabilizer_) frame.shake = stabilizer_->track(frame, workers_);
    const bool same = steps.compare && previous_ && same_pixels(*previous_, frame);
    if (same) prepared.content = previous_content_;
    previous_.reset();
    const std::optional<PreparedFrame::Stage> whole =
        steps.hold ? convert_whole(prepared, steps) : std::nullopt;
    read_scene(prepared, steps, whole, same);
    denoise(prepared, steps.denoising, same);
    hold(prepared, whole);
    if (steps.remember) previous_ = prepared.frame;
    previous_content_ = prepared.content;
  }

  /// What a new mask hides must not come back out of the history.
  void use_mask(const Mask& mask) {
    if (mask == mask_) return;
    mask_ = mask;
    converter_.forget_last_frame();
    denoiser_.reset();
    holder_.reset();
    previous_.reset();
  }

  /// The encoders that need the same pixels share them. If this fails, they tell why.
  std::optional<PreparedFrame::Stage> convert_whole(PreparedFrame& prepared,
                                                    const Preparation& steps) {
    const Conversion conversion = conversion_for_jpeg(prepared.frame->format, mask_, steps.levels);
    const Converter::Converted whole =
        converter_.convert(prepared.frame, conversion, Priority::recording);
    if (!whole) return std::nullopt;
    prepared.converted.get(
        conversion, [&](const auto& finish) { finish(whole); }, [](const auto&) {});
    const Filtering filtering = {conversion};
    return PreparedFrame::Stage{filtering, *whole};
  }

  void read_scene(PreparedFrame& prepared, const Preparation& steps,
                  const std::optional<PreparedFrame::Stage>& whole, bool same) {
    if (!steps.read_scene) return scenes_.reset();
    if (!scenes_) scenes_.emplace(limits_, workers_);
    // A scene that was read without the whole picture may be too coarse for `hold`.
    if (same && (!whole || held_)) prepared.scene = scenes_->repeat();
    if (prepared.scene) return;
    const std::shared_ptr<const Frame> seen =
        whole ? whole->frame : convert_for_scene(prepared, steps);
    if (!seen) return scenes_.reset();
    prepared.scene = scenes_->read(*seen, {prepared.upright.width, prepared.upright.height});
  }

  std::shared_ptr<const Frame> convert_for_scene(const PreparedFrame& prepared,
                                                 const Preparation& steps) {
    // At this size, a JPEG's blocks need no transform.
    Conversion conversion = {.levels = steps.levels};
    if (const Jpeg jpeg = prepared.frame->format.jpeg; jpeg != Jpeg::no) {
      conversion.mask = mask_;
      if (jpeg != Jpeg::two_fields) conversion.shrink = Conversion::kMostShrink;
    }
    const Converter::Converted seen =
        converter_.convert(prepared.frame, conversion, Priority::recording);
    return seen ? *seen : nullptr;
  }

  /// If this fails, the frame is encoded as it is.
  void hold(PreparedFrame& prepared, std::optional<PreparedFrame::Stage> stage) {
    const auto before = std::exchange(held_, std::nullopt);
    if (stage && prepared.denoised) stage = prepared.denoised;
    // The temporal denoiser undoes a shake, and its picture then no longer lies on the scene.
    const bool moved = prepared.denoised && prepared.frame->shake.value_or(Point()) != Point();
    if (!stage || !prepared.scene || moved) return holder_.reset();
    stage->filtering.held = true;
    if (before && before->filtering != stage->filtering) holder_.reset();
    if (!holder_) holder_.emplace(limits_);
    const auto held = holder_->hold(*stage->frame, prepared.scene);
    if (!held) return holder_.reset();
    // Regions are renewed even while the same frame comes again and again.
    prepared.content = new_content_number();
    prepared.held = held_ = {stage->filtering, *held};
  }

  /// If this fails, the frame is still filtered by itself, as it is encoded.
  void denoise(PreparedFrame& prepared, const std::optional<Filtering>& filtering, bool same) {
    const auto before = std::exchange(denoised_, std::nullopt);
    if (!filtering) return denoiser_.reset();
    // A frame that comes twice has no noise of its own to measure, or to average.
    if (same && before && before->filtering == *filtering) {
      prepared.denoised = denoised_ = before;
      return;
    }
    prepared.content = new_content_number();
    if (!denoiser_) denoiser_.emplace(limits_, workers_, tile_kernel());
    const auto converted =
        converter_.convert(prepared.frame, filtering->conversion, Priority::recording);
    const auto filtered =
        converted ? denoiser_->filter(*converted, filtering->filters) : converted.error();
    if (filtered) prepared.denoised = denoised_ = {*filtering, *filtered};
  }

  const FrameLimits& limits_;
  WorkerPool& workers_;
  const std::function<void()> on_progress_;
  mutable std::mutex mutex_;
  mutable std::condition_variable empty_;
  std::deque<Item> waiting_;
  std::size_t size_ = 0;  ///< Those waiting, and the one that is being worked on.

  // The history, which only the thread in run_waiting() touches.
  Mask mask_;
  Converter converter_;
  std::optional<filters::Stabilizer> stabilizer_;
  std::optional<SceneReader> scenes_;
  std::optional<TemporalDenoiser> denoiser_;
  std::optional<PreparedFrame::Stage> denoised_;
  std::optional<Holder> holder_;
  std::optional<PreparedFrame::Stage> held_;
  std::shared_ptr<const Frame> previous_;
  std::uint64_t previous_content_ = 0;
};

Preprocessor::Preprocessor(const Engine& engine, std::function<void()> on_progress)
    : state_(std::make_shared<State>(engine, std::move(on_progress))) {}

Preprocessor::~Preprocessor() { state_->cancel(); }

void Preprocessor::push(std::shared_ptr<Frame> frame, Preparation steps, Receiver receiver) {
  state_->push({std::make_shared<PreparedFrame>(std::move(frame), new_content_number()),
                std::move(steps), std::move(receiver)});
}

std::size_t Preprocessor::size() const { return state_->size(); }

void Preprocessor::wait_until_empty() const { state_->wait_until_empty(); }

}  // namespace mjpegd
