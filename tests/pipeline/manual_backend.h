#pragma once

#include <map>
#include <memory>
#include <utility>

#include "encoder/backend.h"

namespace mjpegd {

/// A back end whose frames finish when the test says so, in any order.
class ManualBackend final : public Backend {
 public:
  explicit ManualBackend(int depth) : depth_(depth) {}

  void submit(std::shared_ptr<const Frame> frame, const Settings& settings,
              Completion done) override {
    jobs_[frame->stamp.sequence] = {{.stamp = frame->stamp, .quality = settings.quality},
                                    std::move(done)};
  }
  void filter(std::shared_ptr<const Frame> frame, const Filters& /*filters*/,
              Filtered done) override {
    done(std::move(frame));
  }
  void share(int count, const std::function<void(int)>& each) override {
    for (int i = 0; i < count; ++i) each(i);
  }
  [[nodiscard]] filters::Fft::Kernel fourier() const override { return nullptr; }
  [[nodiscard]] int depth() const override { return depth_; }
  [[nodiscard]] std::string status() const override { return "manual"; }

  [[nodiscard]] std::size_t in_flight() const { return jobs_.size(); }

  void finish(std::uint64_t sequence) { complete(sequence, jobs_.at(sequence).packet); }
  void fail(std::uint64_t sequence) { complete(sequence, Error{Error::Code::does_not_fit, "big"}); }

 private:
  struct Job {
    Packet packet;
    Completion done;
  };

  void complete(std::uint64_t sequence, Result<Packet> outcome) {
    const Completion done = std::move(jobs_.at(sequence).done);
    jobs_.erase(sequence);
    done(std::move(outcome));
  }

  int depth_;
  std::map<std::uint64_t, Job> jobs_;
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
