#pragma once

// What it takes to have FFmpeg open a URL.

#include <chrono>
#include <string>

#include "proto/text.h"
#include "server/media/ffmpeg.h"
#include "server/sources/source.h"

namespace mjpegd {

/// Options, as FFmpeg takes them.
class Dictionary {
 public:
  explicit Dictionary(const Fields& fields) {
    for (const auto& [key, value] : fields) av_dict_set(&entries_, key.c_str(), value.c_str(), 0);
  }
  ~Dictionary() { av_dict_free(&entries_); }
  Dictionary(const Dictionary&) = delete;
  Dictionary& operator=(const Dictionary&) = delete;

  AVDictionary** get() { return &entries_; }

 private:
  AVDictionary* entries_ = nullptr;
};

/// For SourceRequest::authorities.
inline Fields tls_options(const std::string& authorities) {
  if (authorities.empty()) return {};
  if (authorities == "system") return {{"tls_verify", "1"}};
  return {{"tls_verify", "1"}, {"ca_file", authorities}};
}

/// Breaks FFmpeg's waits at a stop, and when they have lasted too long.
class Watchdog {
 public:
  explicit Watchdog(const StopFlag& stop) : stop_(stop) { renew(); }

  void renew(std::chrono::seconds limit = kSourcePatience) {
    limit_ = limit;
    deadline_ = Clock::now() + limit;
  }
  void lift_deadline() { deadline_ = Clock::time_point::max(); }
  [[nodiscard]] bool fired() const { return stop_ || Clock::now() > deadline_; }

  AVIOInterruptCB callback() {
    return {[](void* self) { return static_cast<const Watchdog*>(self)->fired() ? 1 : 0; }, this};
  }

  /// A broken wait may end in any of FFmpeg's errors, so this says first if it has broken one.
  [[nodiscard]] Error explain(int result) const {
    if (stop_) return interruption();
    if (!fired()) return {Error::Code::io, ffmpeg_reason(result)};
    return {Error::Code::io, "no picture came in " + std::to_string(limit_.count()) + " s"};
  }

 private:
  using Clock = std::chrono::steady_clock;

  const StopFlag& stop_;
  std::chrono::seconds limit_{};
  Clock::time_point deadline_;
};

}  // namespace mjpegd
