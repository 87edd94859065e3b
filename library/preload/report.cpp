#include "library/preload/report.h"

#include <pthread.h>
#include <unistd.h>

#include <array>
#include <atomic>
#include <cerrno>
#include <cstdio>
#include <cstdlib>

namespace mjpegd::preload {
namespace {

constexpr std::array kOutcomeTexts = {
    "taken",
    "left to libjpeg: it is not libjpeg-turbo with the interface of version 6.2 or 8",
    "left to libjpeg: this processor has neither AVX2 nor NEON",
    "left to libjpeg: too small to gain",
    "left to libjpeg: samples of other than 8 bits",
    "left to libjpeg: progressive, lossless or in several scans",
    "left to libjpeg: arithmetic coding",
    "left to libjpeg: stored as neither YCbCr nor grey",
    "left to libjpeg: smoothing",
    "left to libjpeg: a sampling other than 4:2:0, 4:2:2 and 4:4:4",
    "left to libjpeg: quantization steps over 255, or other steps for Cr than for Cb",
    "left to libjpeg: unusual or incomplete Huffman tables",
};
static_assert(kOutcomeTexts.size() == static_cast<std::size_t>(Outcome::huffman) + 1);

std::array<std::atomic<unsigned long>, kOutcomeTexts.size()> counts;

/// `mjpegd run` sets it to the id of the program's process.
const char* verbose() {
  const char* value = std::getenv("MJPEGD_PRELOAD_VERBOSE");
  return value != nullptr && *value != '\0' ? value : nullptr;
}

void forget_counts() {
  for (auto& count : counts) count = 0;
}

void say_count(unsigned long count, const char* outcome) {
  dprintf(STDERR_FILENO, "mjpegd: %s[%d]: %lu %s %s\n", program_invocation_short_name, getpid(),
          count, count == 1 ? "picture" : "pictures", outcome);
}

/// Of the processes that encoded nothing, only the program itself says so, and not each child.
[[gnu::destructor]] void say_counts() {
  const char* program = verbose();
  if (program == nullptr) return;
  bool any = false;
  for (std::size_t i = 0; i < counts.size(); ++i) {
    if (counts[i] > 0) say_count(counts[i], kOutcomeTexts[i]);
    any = any || counts[i] > 0;
  }
  if (!any && std::strtol(program, nullptr, 10) == getpid())
    say_count(0, "taken: this process gave no pixels to a shared libjpeg or TurboJPEG");
}

}  // namespace

void report(Outcome outcome) {
  const auto index = static_cast<std::size_t>(outcome);
  if (counts[index]++ > 0 || verbose() == nullptr) return;
  static std::atomic_flag watching_forks;
  if (!watching_forks.test_and_set()) pthread_atfork(nullptr, nullptr, forget_counts);
  // A server is usually ended by a signal, and then never gets to its counts.
  dprintf(STDERR_FILENO, "mjpegd: %s[%d]: first picture %s\n", program_invocation_short_name,
          getpid(), kOutcomeTexts[index]);
}

}  // namespace mjpegd::preload
