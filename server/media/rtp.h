#pragma once

#include <fmt/core.h>

#include "encoder/frame_format.h"
#include "encoder/settings.h"
#include "proto/text.h"

namespace mjpegd {

/// RFC 2435 leaves a JPEG's header out, and the receiver makes one up: so only some JPEGs survive.
inline Result<> check_fit_for_rtp(const Settings& settings, const FrameFormat& format) {
  constexpr int kMaxRtpSide = 2040;
  const auto unfit = [](std::string_view what, std::string_view cure) {
    return Error{Error::Code::bad_option, fmt::format("RTP can't carry {}: give {}", what, cure)};
  };
  if (settings.codec != Codec::jpeg) return unfit("JPEG 2000 here", "codec=jpeg");
  if (settings.coding != Coding::standard) return unfit("compact coding", "coding=standard");
  if (settings.restart != 0) return unfit("restart markers", "restart=0");
  const Sampling sampling = resolve_sampling(settings.sampling, *format.pixels);
  if (sampling == Sampling::yuv444 || sampling == Sampling::gray)
    return unfit("4:4:4 or grey", "sampling=420");
  if (std::max(format.width, format.height) > kMaxRtpSide) {
    return unfit(fmt::format("sides over {}", kMaxRtpSide), "a smaller width or height");
  }
  return {};
}

}  // namespace mjpegd
