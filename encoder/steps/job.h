#pragma once

#include <optional>

#include "encoder/packet.h"
#include "encoder/steps/step.h"

namespace mjpegd {

/// Encodes one frame in rounds of steps. The job decides the rounds and a back end only carries
/// them out, so a codec of this kind runs on every back end, with the same bytes.
class SteppedJob {
 public:
  virtual ~SteppedJob() = default;

  [[nodiscard]] virtual std::size_t workspace_bytes() const = 0;

  /// Gives the first round. The addresses are the back end's, and the workspace is on a cache line.
  virtual Round begin(const std::uint8_t* pixels, std::uint8_t* workspace) = 0;

  /// Gives the next round once the last has ended, or nothing if the result is ready.
  virtual std::optional<Round> next() = 0;

  /// May be called only once, after the last round.
  virtual Result<Packet> take_result() = 0;
};

}  // namespace mjpegd
