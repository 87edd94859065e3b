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
  int quality = 0;  ///< As it was used, which rate control may decide. A passed JPEG has 0.
  std::span<const std::uint8_t> bytes;
  std::shared_ptr<const Buffer> buffer;  ///< Holds `bytes`.
  FrameFormat format;                    ///< The format of the frame that was encoded.
  Codec codec = Codec::jpeg;
  std::chrono::steady_clock::time_point ready;  ///< When it entered a stream's channel.
  bool admin_only = false;  ///< It shows what its stream's own keys keep from viewers.
  bool squeezed = false;    ///< Its pixels are not square, though no key asked for that.

  /// Whether it has the header and the tables of its producer's JPEG, whole or spliced.
  [[nodiscard]] bool is_cameras() const { return format.jpeg != Jpeg::no; }
};

}  // namespace mjpegd
