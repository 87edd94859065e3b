#pragma once

// What it takes to have FFmpeg open a URL.

#include <chrono>
#include <optional>
#include <string>

#include "encoder/base/text.h"
#include "server/log/errors.h"
#include "server/modules/ffmpeg/ffmpeg.h"
#include "server/sources/source.h"

namespace mjpegd {

/// Options, as FFmpeg takes them.
class Dictionary : NoCopy {
 public:
  explicit Dictionary(const Fields& fields) {
    for (const auto& [key, value] : fields) av_dict_set(&entries_, key.c_str(), value.c_str(), 0);
  }
  ~Dictionary() { av_dict_free(&entries_); }

  AVDictionary** get() { return &entries_; }

 private:
  AVDictionary* entries_ = nullptr;
};

/// Breaks FFmpeg's waits at a stop, when they have lasted too long, and when told to.
class Watchdog {
 public:
  explicit Watchdog(const StopFlag& stop) : stop_(stop) { renew(); }

  void renew(std::chrono::seconds limit = kSourcePatience) {
    limit_ = limit;
    deadline_ = Clock::now() + limit;
  }
  void lift_deadline() { deadline_ = Clock::time_point::max(); }
  [[nodiscard]] std::chrono::seconds limit() const { return limit_; }

  /// Breaks every wait from now on.
  void abort(Error reason) { reason_ = std::move(reason); }
  [[nodiscard]] bool aborted() const { return stop_ || reason_; }
  [[nodiscard]] bool fired() const { return aborted() || Clock::now() > deadline_; }

  AVIOInterruptCB callback() {
    return {[](void* self) { return static_cast<const Watchdog*>(self)->fired() ? 1 : 0; }, this};
  }

  /// A broken wait may end in any of FFmpeg's errors, so this says first if it has broken one.
  [[nodiscard]] Error explain(int result) const {
    if (stop_) return interruption();
    if (reason_) return *reason_;
    if (!fired()) return errors::io(ffmpeg_reason(result));
    return errors::io("no picture came in " + std::to_string(limit_.count()) + " s");
  }

 private:
  using Clock = std::chrono::steady_clock;

  const StopFlag& stop_;
  std::chrono::seconds limit_{};
  Clock::time_point deadline_;
  std::optional<Error> reason_;
};

}  // namespace mjpegd
