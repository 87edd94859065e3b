#pragma once

#include <cstddef>
#include <cstdint>
#include <span>

#include "backends/cpu/kernels.h"
#include "library/preload/host.h"

namespace mjpegd::preload {

/// Makes a scan's bytes, and holds them until the host's destination has taken them.
class ScanWriter {
 public:
  /// The most blocks in a run.
  static constexpr std::size_t kRunBlocks = 3 * cpu::Run::kMaxWidth / 8;

  /// Between two flushes, it has room for what `blocks` blocks can code to.
  ScanWriter(Host host, const cpu::Kernels& kernels, std::size_t blocks);

  /// Has `write(BitWriter&)` add no more bits than a run can have.
  template <class Write>
  void add(Write write) {
    write(bits_);
    stuff();
  }

  /// Fills the last byte with ones.
  void pad();
  /// Pads, and writes the next restart marker.
  void restart();

  /// False if the destination suspends. Nothing may then be added until another flush succeeds.
  [[nodiscard]] bool flush();

 private:
  void stuff();

  Host host_;
  jpeg::Stuff stuff_;
  std::uint8_t* unstuffed_;
  jpeg::BitWriter bits_;
  std::uint8_t* bytes_;
  std::size_t made_ = 0;
  std::size_t sent_ = 0;
  int restarts_ = 0;
};

}  // namespace mjpegd::preload
