// Sends RTP, or announces it to an RTSP server.

#include <utility>

#include "encoder/base/locator.h"
#include "encoder/codecs.h"
#include "encoder/jpeg/scanner.h"
#include "server/log/errors.h"
#include "server/modules/modules.h"
#include "server/sinks/rtp_header.h"
#include "server/sinks/sink.h"

namespace mjpegd {
namespace {

/// RFC 2435 leaves a JPEG's header out, and the receiver makes one up, so only some JPEGs survive.
Result<> check_fit_for_rtp(const Settings& settings, const FrameFormat& format) {
  constexpr int kMaxRtpSide = 2040;
  const auto unfit = [](std::string_view what, std::string_view cure) {
    return errors::bad_option("RTP can't carry {}: give {}", what, cure);
  };
  if (settings.codec != Codec::jpeg)
    return unfit(fmt::format("{} here", codec_info(settings.codec).title), "codec=jpeg");
  if (settings.coding != Coding::standard) return unfit("compact coding", "coding=standard");
  if (settings.restart != 0) return unfit("restart markers", "restart=0");
  const Sampling sampling = resolve_sampling(settings.sampling, *format.pixels);
  if (sampling == Sampling::yuv444 || sampling == Sampling::gray)
    return unfit("4:4:4 or grey", "sampling=420");
  if (std::max(format.width, format.height) > kMaxRtpSide)
    return unfit(fmt::format("sides over {}", kMaxRtpSide), "a smaller width or height");
  return {};
}

class RtpPush final : public Sink {
 public:
  explicit RtpPush(const SinkRequest& request)
      : target_{.name = Locator(request.url).shown(),
                .url = request.url,
                .muxer = request.url.starts_with("rtp:") ? "rtp" : "rtsp",
                .stop = &request.stop} {}

  [[nodiscard]] RecipePatch keys_needed_for(const Packet& passed) const override {
    JpegScanner scanner;
    scanner.scan(text_of(passed.bytes));
    if (scanner.info().fits_rtp() && with_rtp_header(text_of(passed.bytes))) return {};
    const Sampling sampling = resolve_sampling(Sampling::source, *passed.format.pixels);
    if (sampling == Sampling::yuv444 || sampling == Sampling::gray)
      return RecipePatch().set(&Settings::sampling, Sampling::yuv420);
    return RecipePatch().set(&Recipe::passthrough, false);
  }

  Result<> write(const Packet& packet, const Settings& settings,
                 std::optional<std::int64_t> /*producers_pts*/, const Plan* /*plan*/) override {
    TRY(check_fit_for_rtp(settings, packet.format));
    const std::optional<std::string> jpeg = with_rtp_header(text_of(packet.bytes));
    if (!jpeg)
      return errors::bad_option("RTP can't carry this JPEG's tables: give passthrough=off");
    // The writer announces the sampling of the packet's format, which must be the JPEG's own.
    Packet sent = packet;
    sent.bytes = bytes_of(*jpeg);
    const Sampling sampling = resolve_sampling(settings.sampling, *packet.format.pixels);
    sent.format.pixels = find_pixel_format(sampling == Sampling::yuv420 ? "i420" : "i422");
    // The old session's end does not matter to the new one.
    if (std::exchange(format_, sent.format) != sent.format) std::ignore = finish();
    if (!writer_) {
      writer_ = TRY(open_container(target_));
    }
    return writer_->write(sent);
  }

  Result<> finish() override {
    return writer_ ? std::exchange(writer_, nullptr)->finish() : Result<>();
  }

 private:
  const ContainerTarget target_;
  FrameFormat format_;
  std::unique_ptr<PacketWriter> writer_;
};

}  // namespace

const SinkKind kRtpPush = {.takes =
                               [](const std::string& url) {
                                 return url.starts_with("rtp://") || url.starts_with("rtsp://");
                               },
                           .check =
                               [](const Recipe& recipe) {
                                 return check_fit_for_rtp(recipe.settings,
                                                          {.width = recipe.reshaping.width,
                                                           .height = recipe.reshaping.height});
                               },
                           .open = [](const SinkRequest& request) -> std::unique_ptr<Sink> {
                             return std::make_unique<RtpPush>(request);
                           },
                           .urls = "rtp://, rtsp://",
                           .needs_ffmpeg = true};

}  // namespace mjpegd
