#include <utility>

#include "server/log/errors.h"
#include "server/modules/ffmpeg/entries.h"

namespace mjpegd {
namespace {

OpenedSource open_by_name(const SourceRequest& request, Fields options) {
  return open_media_source(
      {.origin = request.location.is_url() ? MediaInput::Origin::server : MediaInput::Origin::file,
       .location = request.location,
       .options = std::move(options)},
      request, nullptr);
}

/// RTSP over UDP loses parts of large frames, so TCP comes first. FFmpeg itself turns to UDP only
/// after the answer 461, but cameras refuse TCP in many ways, or agree to it and send nothing.
class RtspSource final : public FrameSource {
 public:
  RtspSource(SourceRequest request, Fields options)
      : request_(std::move(request)), options_(std::move(options)) {}

  Result<> rewind() override {
    if (media_) return media_->rewind();
    const Result<> opened = open({"rtsp_flags", "prefer_tcp"});
    return opened ? opened : turn_to_udp(opened.error());
  }

  Result<std::shared_ptr<Frame>> next() override {
    Result<std::shared_ptr<Frame>> frame = media_->next();
    const bool gave_nothing = frame ? !*frame : !frame.error().one_frame;
    if (std::exchange(settled_, true) || !gave_nothing) return frame;
    TRY(turn_to_udp(frame ? errors::io("the source has ended with no picture") : frame.error()));
    return media_->next();
  }

  void seek(std::int64_t pts) override { media_->seek(pts); }
  [[nodiscard]] bool recorded() const override { return media_ && media_->recorded(); }
  [[nodiscard]] bool runs_ahead() const override { return media_ && media_->runs_ahead(); }
  [[nodiscard]] Guesses guessed() const override { return media_ ? media_->guessed() : Guesses(); }

 private:
  Result<> open(const Field& transport) {
    Fields options = options_;
    options.push_back(transport);
    OpenedSource opened = open_by_name(request_, std::move(options));
    if (!opened) return opened.error();
    media_ = std::move(*opened);
    return {};
  }

  Result<> turn_to_udp(const Error& over_tcp) {
    settled_ = true;
    if (request_.stop || over_tcp.code == Error::Code::forbidden) return over_tcp;
    // A camera may have only one session to give.
    media_.reset();
    Result<> opened = open({"rtsp_transport", "udp+udp_multicast"});
    if (opened || request_.stop || opened.error().message == over_tcp.message) return opened;
    return Error{over_tcp.code,
                 fmt::format("{}; and over UDP, {}", over_tcp.message, opened.error().message)};
  }

  const SourceRequest request_;
  const Fields options_;
  std::unique_ptr<FrameSource> media_;
  bool settled_ = false;  ///< TCP has given a picture, or UDP has had its turn.
};

}  // namespace

OpenedSource open_ffmpeg_url(const SourceRequest& request) {
  const Locator& location = request.location;
  Fields options = TRY(protocol_options(request));
  if (location.scheme() != "rtsp") return open_by_name(request, std::move(options));
  auto source = std::make_unique<RtspSource>(request, std::move(options));
  TRY(source->rewind());
  return {std::move(source)};
}

}  // namespace mjpegd
