#include "server/sources/recorded_stamp.h"

#include <fmt/core.h>

#include "proto/y4m.h"
#include "server/net/metadata.h"

namespace mjpegd {

Result<std::optional<FrameStamp>> RecordedStamps::of(const FrameSource& source) const {
  std::optional<FrameStamp> stamp = of_file_ ? source.stamp_comment() : std::nullopt;
  if (!stamp) return stamp;
  if (stamp->pts && (*stamp->pts > kMaxPts || *stamp->pts < -kMaxPts)) stamp->pts.reset();
  if (!stamp->meta) return stamp;
  const auto meta = import_metadata(export_metadata(*stamp->meta));
  if (!meta) {
    return Error{meta.error().code,
                 fmt::format("a recorded frame is damaged: {}", meta.error().message),
                 /*one_frame=*/true};
  }
  stamp->meta = *meta;
  return stamp;
}

}  // namespace mjpegd
