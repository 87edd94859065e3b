#pragma once

#include "encoder/filters/fft_passes.h"
#include "encoder/steps/run.h"

namespace mjpegd::cpu::MJPEGD_ISA {

/// One core as the team of encoder/steps/run.h. The compiler vectorises its plain loops.
struct Team {
  using Lanes = Vec;

  struct Columns {
    template <class Each>
    MJPEGD_INLINE void operator()(int first, int end, Each each) const {
      MJPEGD_INDEPENDENT
      for (int x = first; x < end; ++x) each(x);
    }
    template <class Each>
    MJPEGD_INLINE void few(int first, int end, Each each) const {
      for (int x = first; x < end; ++x) each(x);
    }
    template <class Each>
    MJPEGD_INLINE void wide(int count, Each each) const {
      for (int x = 0; x < count; x += Lanes::kLanes) each(x);
    }
    MJPEGD_INLINE static void prefetch(const void* bytes, int count) {
      for (int i = 0; i < count; i += Arena::kLine)
        __builtin_prefetch(static_cast<const char*>(bytes) + i);
    }
  };

  std::uint8_t* memory;

  template <class Each>
  MJPEGD_INLINE void rows(int count, Each each) const {
    for (int y = 0; y < count; ++y) each(y, Columns());
  }
  template <class Each>
  MJPEGD_INLINE void each(int count, Each each) const {
    for (int i = 0; i < count; ++i) each(i);
  }
  [[nodiscard]] MJPEGD_INLINE std::uint8_t* scratch() const { return memory; }
};

template <class Kind>
MJPEGD_FLATTEN void run_kind(const Kind& step, Area area, std::uint8_t* scratch) {
  run_tile(Team{scratch}, step, area);
}

inline void run_step(const Step& step, Area area, std::uint8_t* scratch) {
  std::visit([=](const auto& kind) { run_kind(kind, area, scratch); }, step);
}

}  // namespace mjpegd::cpu::MJPEGD_ISA
