#pragma once

#include <span>

#include "encoder/base/buffer.h"
#include "encoder/jpeg/merge.h"
#include "encoder/jpeg/patch_painter.h"
#include "encoder/jpeg/scan_reader.h"
#include "encoder/packet.h"

namespace mjpegd::jpeg {

/// Puts patches into a JPEG by coding only the MCUs that they touch, and copying the bits of all
/// others. It keeps its memory from one JPEG to the next. One thread at a time may call it.
class Splicer {
 public:
  /// What becomes of the part of the scan that follows the last patch.
  enum class Rest : std::uint8_t {
    checked,  ///< It is read, so that damage can't have moved a patch off what it must hide.
    unread,
  };

  Splicer(const DecodeKernels& kernels, Stuff stuff)
      : kernels_(kernels), stuff_(stuff), reader_(kernels) {}

  /// Gives a packet that has only its bytes. The JPEG's header is copied, so that must hold no
  /// thumbnail. The code `unavailable` means that this JPEG must be decoded and encoded instead.
  Result<Packet> splice(const BaselineJpeg& jpeg, std::span<const Patch> patches, Rest rest,
                        BufferPool& buffers, Priority priority);

 private:
  const DecodeKernels& kernels_;
  Stuff stuff_;
  ScanReader reader_;
};

}  // namespace mjpegd::jpeg
