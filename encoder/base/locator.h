#pragma once

#include <string>
#include <utility>

namespace mjpegd {

/// Where a source or an output is: a file's path, or a URL. Any part of a URL but its scheme, its
/// host and its port may be a secret, so this does not convert to text by itself.
class Locator {
 public:
  Locator() = default;
  explicit Locator(std::string text) : text_(std::move(text)) {}

  /// For messages, the status and metrics: a whole path, or as in rtsp://camera.local:554.
  [[nodiscard]] std::string shown() const;

  /// The whole text, secrets included. It is for opening and for comparing, and never goes into a
  /// message.
  [[nodiscard]] const std::string& in_full() const { return text_; }

  /// Whether it is a URL on a network. One that starts with file: or unix: is not.
  [[nodiscard]] bool is_url() const;

  /// What a URL has before its ://, in lower case. It is empty for a path.
  [[nodiscard]] std::string scheme() const;

  bool operator==(const Locator&) const = default;

 private:
  std::string text_;
};

}  // namespace mjpegd
