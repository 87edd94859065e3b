#include "server/cli/progress.h"

#include <unistd.h>

#include <cinttypes>
#include <cstdio>

namespace mjpegd {

Progress::Progress() : on_terminal_(isatty(STDERR_FILENO) != 0) {}

void Progress::add(std::size_t jpeg_bytes) {
  constexpr std::chrono::milliseconds kInterval{200};
  ++frames_;
  bytes_ += jpeg_bytes;
  if (!on_terminal_ || Clock::now() - shown_ < kInterval) return;
  shown_ = Clock::now();
  print("\r");
}

void Progress::finish() const {
  if (frames_ > 0) print("\n");
}

void Progress::print(const char* end) const {
  const double seconds = std::chrono::duration<double>(Clock::now() - start_).count();
  const auto frames = static_cast<double>(frames_);
  const auto bytes = static_cast<double>(bytes_);
  std::fprintf(stderr,
               "%" PRIu64 " frame%s in %.2f s (%.0f a second), %.2f MB (%.1f kB a frame)%s%s",
               frames_, frames_ == 1 ? "" : "s", seconds, frames / seconds, bytes / 1e6,
               bytes / frames / 1e3, on_terminal_ ? "\033[K" : "", end);
}

}  // namespace mjpegd
