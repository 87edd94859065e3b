#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace mjpegd {

/// A path such as frames/%04d.jpg, which names a file for each number. Only the last %d or %0Nd in
/// the file's name counts. The path is never given to printf, so any other % is just text.
class NumberPattern {
 public:
  /// Nothing if the path is an ordinary one.
  static std::optional<NumberPattern> find(std::string_view path);

  [[nodiscard]] std::string path_of(std::uint64_t number) const;

  /// The numbers from 1 up whose files exist, in rising order.
  [[nodiscard]] std::vector<std::uint64_t> existing() const;

 private:
  NumberPattern(std::string_view before, std::size_t digits, std::string_view after)
      : before_(before), digits_(digits), after_(after) {}

  std::string before_;
  std::size_t digits_;
  std::string after_;
};

}  // namespace mjpegd
