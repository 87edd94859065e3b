#pragma once

#include <functional>
#include <memory>
#include <string>

#include "encoder/frame.h"
#include "encoder/packet.h"
#include "encoder/result.h"
#include "encoder/settings.h"

namespace mjpegd {

/// Encodes whole frames, asynchronously. Every back end gives the same bytes. Thread-safe.
/// The destructor finishes all that was submitted, so it must not run inside a completion.
class Backend {
 public:
  /// Runs once, on a thread of the back end, after it has let go of the frame. It must not block or
  /// throw, and may submit more frames.
  using Completion = std::function<void(Result<Packet>)>;

  Backend() = default;
  Backend(const Backend&) = delete;
  Backend& operator=(const Backend&) = delete;
  virtual ~Backend() = default;

  /// Never blocks: callers bound how many frames they have in flight. Frames start in the order
  /// given, and may finish in any.
  virtual void submit(std::shared_ptr<const Frame> frame, const Settings& settings,
                      Completion done) = 0;

  /// How many frames in flight keep it busy.
  [[nodiscard]] virtual int depth() const = 0;

  /// What is encoding now, for people: "avx2, 4 workers". It tells of a device that has failed.
  [[nodiscard]] virtual std::string status() const = 0;
};

}  // namespace mjpegd
