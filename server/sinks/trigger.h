#pragma once

#include <chrono>
#include <string>

namespace mjpegd {

/// Asks the outputs that have `when=trigger` to record from now on.
struct Trigger {
  std::chrono::duration<double> length{};  ///< With 0, it ends what they are recording.
  std::string label;                       ///< It is fit for a file's name, or empty.
};

}  // namespace mjpegd
