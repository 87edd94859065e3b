#pragma once

#include <string>

#include "encoder/base/result.h"

namespace mjpegd {

/// A token as it was configured: itself, or the file that holds it. Neither, if there is none.
struct Secret {
  std::string text;
  std::string file;
  bool off = false;  ///< The configuration says that there is none, and does not merely omit it.

  bool operator==(const Secret&) const = default;
  [[nodiscard]] bool empty() const { return text.empty() && file.empty(); }

  /// Empty if there is none. A file's white space at either end does not count. An error never
  /// quotes the token.
  [[nodiscard]] Result<std::string> read() const;
};

}  // namespace mjpegd
