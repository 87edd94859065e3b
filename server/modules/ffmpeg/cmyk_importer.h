#pragma once

#include <memory>
#include <optional>
#include <string>
#include <string_view>

#include "encoder/base/frame_limits.h"
#include "encoder/jpeg/scanner.h"
#include "engine/keys/input_format.h"
#include "server/pictures/icc.h"

namespace mjpegd {

/// Makes sRGB frames of CMYK and YCCK JPEGs, by their profiles. FFmpeg can't serve here, since it
/// mixes the black into the other inks as it decodes.
class CmykImporter {
 public:
  CmykImporter(const InputOptions& options, FrameLimits limits);

  /// Null if the JPEG has no inks, or no profile that can be used for them.
  Result<std::shared_ptr<Frame>> import(std::string_view jpeg, const JpegInfo& info,
                                        InputOptions tags);

 private:
  Result<> decode(std::string_view jpeg, Frame& frame) const;

  InputOptions options_;
  FrameLimits limits_;
  std::string profile_;
  std::optional<SrgbTransform> transform_;
};

}  // namespace mjpegd
