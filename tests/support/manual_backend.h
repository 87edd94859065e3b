#pragma once

#include <deque>
#include <map>
#include <memory>
#include <utility>
#include <vector>

#include "encoder/backend.h"

namespace mjpegd {

/// A back end without threads. Its tasks run, and its frames finish, when the test says so.
class ManualBackend final : public Backend, public WorkerPool {
 public:
  explicit ManualBackend(int depth) : depth_(depth) {}

  void submit(std::shared_ptr<const Frame> frame, const Settings& settings, Priority priority,
              Completion done, std::shared_ptr<jpeg::Reuse> /*reuse*/) override {
    const Packet packet = {.stamp = frame->stamp,
                           .quality = settings.quality,
                           .format = frame->format,
                           .codec = settings.codec};
    jobs_.insert({frame->stamp.sequence, {packet, priority, std::move(done)}});
  }
  void filter(std::shared_ptr<const Frame> frame, const Filters& /*filters*/, Priority /*priority*/,
              Filtered done) override {
    ++frames_filtered;
    done(std::move(frame));
  }
  WorkerPool& workers() override { return *this; }
  [[nodiscard]] int depth() const override { return depth_; }
  [[nodiscard]] std::string status() const override { return "manual"; }

  void post(Priority /*priority*/, std::function<void()> task) override {
    tasks_.push_back(std::move(task));
  }
  void parallel_for(int count, const std::function<void(int)>& each) override {
    for (int i = 0; i < count; ++i) each(i);
  }

  void run_tasks() {
    while (!tasks_.empty()) {
      const std::function<void()> task = std::move(tasks_.front());
      tasks_.pop_front();
      task();
    }
  }

  /// The numbers of the frames that have been submitted and not finished.
  std::vector<std::uint64_t> in_flight() {
    run_tasks();
    std::vector<std::uint64_t> sequences;
    sequences.reserve(jobs_.size());
    for (const auto& [sequence, job] : jobs_) sequences.push_back(sequence);
    return sequences;
  }

  Priority priority_of(std::uint64_t sequence) { return find(sequence)->second.priority; }

  // Each of these ends the earliest job of that number.
  void finish(std::uint64_t sequence) {
    const Job job = take(sequence);
    job.done(job.packet);
  }
  void fail(std::uint64_t sequence, Error::Code code = Error::Code::does_not_fit) {
    take(sequence).done(Error{code, "it failed"});
  }
  /// As the workers do when the heap runs out.
  void abandon(std::uint64_t sequence) { take(sequence); }

  /// Ends all that is left, which must happen before the engine goes.
  void finish_all() {
    while (!in_flight().empty()) finish(in_flight().front());
  }

  int frames_filtered = 0;

 private:
  struct Job {
    Packet packet;
    Priority priority;
    Completion done;
  };

  std::multimap<std::uint64_t, Job>::iterator find(std::uint64_t sequence) {
    run_tasks();
    if (!jobs_.contains(sequence)) throw std::out_of_range("no such frame is in flight");
    return jobs_.lower_bound(sequence);
  }

  Job take(std::uint64_t sequence) { return std::move(jobs_.extract(find(sequence)).mapped()); }

  int depth_;
  std::deque<std::function<void()>> tasks_;
  std::multimap<std::uint64_t, Job> jobs_;
};

/// Its one pixel is the number too.
inline std::shared_ptr<Frame> numbered_frame(std::uint64_t sequence = 0) {
  const FrameFormat format = {find_pixel_format("gray"), 1, 1};
  std::shared_ptr<Frame> frame = *FramePool(format, *lay_out(format), 0).acquire();
  frame->stamp = {sequence, std::chrono::system_clock::now()};
  frame->bytes[0] = static_cast<std::uint8_t>(sequence);
  return frame;
}

}  // namespace mjpegd
