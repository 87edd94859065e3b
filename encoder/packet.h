#pragma once

#include <cstdint>
#include <memory>
#include <span>

#include "encoder/base/buffer.h"
#include "encoder/base/frame.h"
#include "encoder/settings.h"

namespace mjpegd {

/// An encoded frame. Copies share its bytes, which never change.
struct Packet {
  FrameStamp stamp;
  int quality = 0;  ///< The quality that was used, which rate control may have chosen.
  std::span<const std::uint8_t> bytes;
  std::shared_ptr<const Buffer> buffer;  ///< Holds `bytes`.
  FrameFormat format;                    ///< The format of the frame that was encoded.
  Codec codec = Codec::jpeg;
  std::chrono::steady_clock::time_point ready;  ///< When it entered a stream's channel.
  bool admin_only = false;  ///< It shows what its stream's own keys keep from viewers.
  bool squeezed = false;    ///< Its pixels are not square, though no key asked for that.

  /// Whether it is its producer's own JPEG. Its `quality` is then 0, for unknown.
  [[nodiscard]] bool passed() const { return format.jpeg != Jpeg::no; }
};

}  // namespace mjpegd
