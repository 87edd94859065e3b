#pragma once

#include <string>

#include "encoder/base/result.h"

namespace mjpegd {

/// A token as it was configured: its text, or the file that holds it, or neither if none is set.
struct Secret {
  std::string text;
  std::string file;
  bool off = false;  ///< The configuration turns the token off, and does not just omit it.

  bool operator==(const Secret&) const = default;
  [[nodiscard]] bool empty() const { return text.empty() && file.empty(); }

  /// Empty if there is none. A file's white space at either end does not count. An error never
  /// quotes the token.
  [[nodiscard]] Result<std::string> read() const;
};

}  // namespace mjpegd
