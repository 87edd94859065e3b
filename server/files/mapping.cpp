#include "server/files/mapping.h"

#include <sys/mman.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <atomic>
#include <csignal>
#include <mutex>

namespace mjpegd {
namespace {

/// A signal's handler can take no lock, so the mappings are in a table of atomics.
struct MappedRange {
  std::atomic<std::uint8_t*> start = nullptr;
  std::atomic<std::size_t> bytes = 0;
};

std::array<MappedRange, 512> mapped_ranges;
std::atomic<bool> mapping_failed = false;

void on_bus_error(int /*signal*/, siginfo_t* info, void* /*context*/) {
  const auto address = reinterpret_cast<std::uintptr_t>(info->si_addr);
  for (const MappedRange& range : mapped_ranges) {
    std::uint8_t* start = range.start;
    const std::size_t bytes = range.bytes;
    if (address - reinterpret_cast<std::uintptr_t>(start) >= bytes || start != range.start)
      continue;
    mapping_failed = true;
    if (mmap(start, bytes, PROT_READ, MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED, -1, 0) != MAP_FAILED)
      return;
  }
  std::signal(SIGBUS, SIG_DFL);
  std::raise(SIGBUS);
}

/// A prefetch does nothing on a page that has not been touched. Linux maps 64 KiB around each
/// fault, so this is quicker than MAP_POPULATE, which then looks up every page.
void fault_in(const volatile std::uint8_t* start, std::size_t bytes) {
  constexpr std::size_t kFaultAround = 64 << 10;
  for (std::size_t at = 0; at < bytes; at += kFaultAround) {
    [[maybe_unused]] const std::uint8_t touched = start[at];
  }
}

}  // namespace

std::shared_ptr<std::uint8_t> map_file(int descriptor, std::uint64_t offset, std::size_t bytes) {
  static std::once_flag handled;
  std::call_once(handled, [] {
    struct sigaction action{};
    action.sa_sigaction = on_bus_error;
    action.sa_flags = SA_SIGINFO;
    sigaction(SIGBUS, &action, nullptr);
  });

  const std::size_t lead = offset % getpagesize();
  bytes += lead;
  void* mapping =
      mmap(nullptr, bytes, PROT_READ, MAP_SHARED, descriptor, static_cast<off_t>(offset - lead));
  if (mapping == MAP_FAILED) return nullptr;
  auto* start = static_cast<std::uint8_t*>(mapping);
  auto* range = std::ranges::find_if(mapped_ranges, [start](MappedRange& one) {
    std::uint8_t* none = nullptr;
    return one.start.compare_exchange_strong(none, start);
  });
  if (range == mapped_ranges.end()) {
    munmap(start, bytes);
    return nullptr;
  }
  range->bytes = bytes;
  fault_in(start, bytes);
  return {start + lead, [range](std::uint8_t* /*data*/) {
            const std::size_t length = range->bytes.exchange(0);
            munmap(range->start.exchange(nullptr), length);
          }};
}

bool mapping_has_failed() { return mapping_failed; }

}  // namespace mjpegd
