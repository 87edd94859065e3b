#pragma once

#include <functional>
#include <memory>
#include <string>

#include "encoder/base/frame.h"
#include "encoder/base/result.h"
#include "encoder/base/worker_pool.h"
#include "encoder/packet.h"
#include "encoder/settings.h"

namespace mjpegd {

namespace jpeg {
class Reuse;
}

inline Error no_memory_to_encode() {
  return {Error::Code::out_of_memory,
          "no memory to encode a frame: send smaller frames or fewer streams"};
}

/// Encodes whole frames, asynchronously. Every back end gives the same bytes. Thread-safe.
/// The destructor finishes all that was submitted, so it must not run inside a completion.
class Backend : NoCopy {
 public:
  /// Runs once, on a thread of the back end, after it has let go of the frame. It must not block,
  /// and may submit more frames. If the heap runs out on the way, it is destroyed without being
  /// run.
  using Completion = std::function<void(Result<Packet>)>;

  using Filtered = std::function<void(Result<std::shared_ptr<const Frame>>)>;

  virtual ~Backend() = default;

  /// Never blocks: callers bound how many frames they have in flight. Frames start by priority and
  /// then in the order given, and may finish in any order. With a `reuse` that is the same for a
  /// series of frames, it may save work on what they have in common.
  virtual void submit(std::shared_ptr<const Frame> frame, const Settings& settings,
                      Priority priority, Completion done,
                      std::shared_ptr<jpeg::Reuse> reuse = nullptr) = 0;

  /// Filters a frame without encoding it. `done` has the rules of a Completion, and may get the
  /// same frame back.
  virtual void filter(std::shared_ptr<const Frame> frame, const Filters& filters, Priority priority,
                      Filtered done) = 0;

  /// Its CPU threads, which do all other work on pixels too.
  virtual WorkerPool& workers() = 0;

  /// How many frames in flight keep it busy.
  [[nodiscard]] virtual int depth() const = 0;

  /// What is encoding now, for people: "avx2, 4 workers". It tells of a device that has failed.
  [[nodiscard]] virtual std::string status() const = 0;

  /// How many frames the CPU has encoded because a device failed at them.
  [[nodiscard]] virtual std::uint64_t moved_frames() const { return 0; }
};

}  // namespace mjpegd
