#pragma once

#include <filesystem>

#include "encoder/base/result.h"

namespace mjpegd {

/// A hidden folder in which new files are written, until they take the place of the files of the
/// same names beside it. It stays on the disk unless it is committed or discarded.
class Replacement {
 public:
  using Path = std::filesystem::path;

  /// Creates it in the folder of that file.
  static Result<Replacement> beside(const Path& file);

  [[nodiscard]] const Path& folder() const { return folder_; }
  [[nodiscard]] Path draft_of(const Path& file) const { return folder_ / file.filename(); }

  /// Moves the drafts into place once the disk has them. Each keeps the old file's permissions.
  [[nodiscard]] Result<> commit() const;
  void discard() const;

 private:
  explicit Replacement(Path folder) : folder_(std::move(folder)) {}

  Path folder_;
};

}  // namespace mjpegd
