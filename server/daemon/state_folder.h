#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "encoder/base/result.h"
#include "proto/address.h"

namespace mjpegd {

/// Where the daemon keeps what must outlast a restart. A daemon that can't write there still runs,
/// and whatever needs the folder says so.
class StateFolder : NoCopy {
 public:
  /// It is `given`, or else systemd's, or else one for this HTTP port or socket under the XDG state
  /// folder. Nothing is touched yet.
  StateFolder(const std::string& given, const Address& http);
  ~StateFolder();

  /// Makes the folder, and keeps other daemons out of it. It fails only if another has it.
  Result<> claim();

  /// It gives nothing if there is no such file.
  [[nodiscard]] Result<std::optional<std::string>> read(std::string_view name,
                                                        std::size_t limit) const;

  /// Replaces a file in one step, and returns once it is on the disk. Only its owner may read it.
  [[nodiscard]] Result<> write(std::string_view name, std::string_view text) const;

  [[nodiscard]] std::string path_of(std::string_view name) const;

 private:
  Result<std::string> path_;
  bool named_;  ///< The operator or systemd has named it.
  int lock_ = -1;
};

}  // namespace mjpegd
