// Video as multipart/x-mixed-replace, which an <img> element and most players read.

#include "encoder/codecs.h"
#include "server/http/handlers.h"
#include "server/http/lone_card.h"
#include "server/http/ustreamer.h"
#include "server/http/video.h"
#include "server/log/errors.h"

namespace mjpegd {
namespace {

class MultipartWriter final : public VideoWriter {
 public:
  /// With `in_advance`, each part's head is sent before its frame is known.
  MultipartWriter(const Exchange& exchange, Codec codec, bool in_advance)
      : exchange_(exchange),
        codec_(codec),
        advance_head_(in_advance ? kAdvanceHead : ""),
        tail_(std::string(kPartEnd).append(advance_head_)) {}

  std::string opening(const ViewerList::Listing& viewer) override {
    viewer_ = &viewer;
    // Without the header, nginx holds a frame back.
    Response response{.content_type = kMultipartType,
                      .headers = "X-Accel-Buffering: no\r\n" + exchange_.cors_headers};
    if (exchange_.request.target.path == "/stream")
      response.headers += ustreamer::cookie_header(viewer.entry());
    return response_head(response, std::nullopt, false).append(advance_head_);
  }

  Part wrap(Packet packet) override {
    std::string head = advance_head_.empty() ? part_head(packet, extra_headers(packet)) : "";
    return {std::move(head), std::move(packet), tail_};
  }

  /// A browser keeps showing the last part, which would pass for a live picture. So the last part
  /// of a link says that it has expired.
  Task<Result<>> close(std::optional<Error::Code> cut_for) override {
    std::optional<Packet> card;
    if (exchange_.role == Role::link && cut_for == Error::Code::unauthorized &&
        codec_ == Codec::jpeg)
      card = co_await make_lone_card(exchange_, viewer_->entry().stream, "this link has expired");
    // Chromium shows a part only when the next begins.
    for (int sent = 0; card && sent < 2; ++sent) {
      const Part part = wrap(*card);
      CO_TRY(co_await exchange_.connection.write(part.head, card->bytes, part.tail));
    }
    co_return co_await exchange_.connection.write(advance_head_.empty() ? kMultipartEnd : "");
  }

 private:
  std::string extra_headers(const Packet& packet) {
    if (!viewer_->entry().extra_headers) return {};
    const std::uint64_t sequence = packet.stamp.sequence;
    const std::uint64_t skipped = last_ && sequence > *last_ ? sequence - *last_ - 1 : 0;
    last_ = sequence;
    return ustreamer::part_headers(packet, skipped, viewer_->frames_per_second());
  }

  const Exchange& exchange_;
  const Codec codec_;
  const std::string_view advance_head_;
  const std::string tail_;
  const ViewerList::Listing* viewer_ = nullptr;
  std::optional<std::uint64_t> last_;  ///< The number of the frame in the part before.
};

}  // namespace

Answer get_multipart(const Exchange& exchange, Codec codec) {
  const std::optional<bool> advance = ustreamer::switch_in(exchange.request, "advance_headers");
  if (!advance)
    co_return error_response(errors::bad_option("advance_headers is a switch: give 1 or 0"));
  const bool for_browsers = codec_info(codec).shown_by_browsers;
  MultipartWriter writer(exchange, codec, for_browsers && *advance);
  const VideoRoute route = {codec, {.repeats_before_pause = for_browsers && !*advance}};
  co_return co_await send_video(exchange, route, writer);
}

}  // namespace mjpegd
