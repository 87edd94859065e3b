#pragma once

#include <memory>

#include "engine/pipeline.h"
#include "server/stream/publisher.h"

namespace mjpegd {

/// The way in for one producer's frames, whether it is a connection or a source: to its stream,
/// back to it as a reply, or both. One thread may call it.
class Intake {
 public:
  /// `on_progress` is as for a Preprocessor.
  Intake(const Engine& engine, const Publisher& publisher, std::function<void()> on_progress)
      : publisher_(&publisher),
        preprocessor_(std::make_unique<Preprocessor>(engine, std::move(on_progress))) {}

  /// The frames come back through `reply`. `publisher` is null if they go to no stream.
  Intake(Pipeline& reply, const Publisher* publisher) : publisher_(publisher), reply_(&reply) {}

  /// Takes what a reader of frames gave: a frame, an error, or null at the end. A damaged frame is
  /// counted and left out, unless its producer waits for a reply. Any failure is final.
  Result<> take(Result<std::shared_ptr<Frame>> frame, Guesses guessed);

  /// Whether the next frame must wait. One may be read while the one before is prepared.
  [[nodiscard]] bool full() const {
    return reply_ != nullptr ? reply_->full() : preprocessor_->size() > 1;
  }
  /// Whether the stream has yet to get a frame that was taken.
  [[nodiscard]] bool preparing() const {
    return reply_ != nullptr ? reply_->preprocessing() : preprocessor_->size() > 0;
  }
  /// Blocks while it is preparing(). It is only for a producer without a reply.
  void wait() const { preprocessor_->wait_until_empty(); }

  [[nodiscard]] std::uint64_t frames() const { return frames_; }

 private:
  Result<> publish(std::shared_ptr<Frame> frame, Guesses guessed);

  const Publisher* publisher_;
  Pipeline* reply_ = nullptr;
  std::unique_ptr<Preprocessor> preprocessor_;
  Stream::Admission admission_;
  FrameFormat admitted_format_;
  std::uint64_t frames_ = 0;
};

}  // namespace mjpegd
