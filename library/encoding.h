#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "engine/pipeline.h"
#include "library/keys.h"
#include "library/mjpegd.h"
#include "library/planes.h"

/// The encoder of the C interface: a pipeline that takes one picture at a time.
struct mjpegd_encoder {
  /// `memory` is that of `backend`.
  mjpegd_encoder(const mjpegd::library::Setup& setup, std::unique_ptr<mjpegd::Backend> backend,
                 const std::shared_ptr<mjpegd::MemoryBudget>& memory);

  // If one of these two fails, nothing has changed.
  mjpegd::Result<> resize(mjpegd::Size size);
  mjpegd::Result<> set_metadata(std::string_view exif, std::string_view profile);

  /// The bytes last until the next call.
  mjpegd::Result<std::span<const std::uint8_t>> encode(std::span<const mjpegd_plane> planes);

  /// It has no bytes if the last picture failed, or if there was none.
  [[nodiscard]] const mjpegd::Packet& latest() const { return latest_; }
  [[nodiscard]] std::size_t memory_held() const;

 private:
  mjpegd::Result<> change_input(const mjpegd::InputOptions& options);

  const mjpegd::Recipe recipe_;
  mjpegd::InputOptions options_;
  mjpegd::library::PlaneImporter importer_;
  mjpegd::Engine engine_;
  std::optional<mjpegd::Pipeline> pipeline_;  ///< It is made for the next picture if it is missing.
  std::string exif_segment_;
  mjpegd::Packet latest_;
  std::vector<std::uint8_t> with_exif_;
};
