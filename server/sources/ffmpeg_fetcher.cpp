#include <fmt/core.h>

#include <utility>

#include "server/sources/fetcher.h"
#include "server/sources/ffmpeg_input.h"

extern "C" {
#include <libavutil/opt.h>
}

namespace mjpegd {
namespace {

class ProtocolInput final : public ByteInput {
 public:
  explicit ProtocolInput(const StopFlag& stop) : watchdog_(stop) {}
  ~ProtocolInput() override { avio_closep(&context_); }
  ProtocolInput(const ProtocolInput&) = delete;
  ProtocolInput& operator=(const ProtocolInput&) = delete;

  Result<> open(const SourceRequest& request) {
    Dictionary options(tls_options(request.authorities));
    const AVIOInterruptCB callback = watchdog_.callback();
    const int result =
        avio_open2(&context_, request.location.c_str(), AVIO_FLAG_READ, &callback, options.get());
    if (result < 0) return watchdog_.explain(result);
    length_ = avio_size(context_);
    return {};
  }

  [[nodiscard]] std::string content_type() const {
    std::uint8_t* text = nullptr;
    av_opt_get(context_, "mime_type", AV_OPT_SEARCH_CHILDREN, &text);
    const std::unique_ptr<std::uint8_t, void (*)(void*)> owner(text, av_free);
    return text == nullptr ? "" : lower(reinterpret_cast<const char*>(text));
  }

  [[nodiscard]] bool finite() const override { return length_ > 0 && !is_endless(length_); }

 private:
  Result<std::size_t> read_more(const ReadSpace& space) override {
    watchdog_.renew();
    const int count =
        avio_read_partial(context_, space[0].data(), static_cast<int>(space[0].size()));
    if (count < 0 && count != AVERROR_EOF) return watchdog_.explain(count);
    return static_cast<std::size_t>(std::max(count, 0));
  }

  Watchdog watchdog_;
  AVIOContext* context_ = nullptr;
  std::int64_t length_ = 0;
};

class FfmpegFetcher final : public Fetcher {
 public:
  explicit FfmpegFetcher(SourceRequest request) : request_(std::move(request)) {}

  Result<Answer> fetch() override {
    auto input = std::make_unique<ProtocolInput>(request_.stop);
    if (const Result<> opened = input->open(request_); !opened) return opened.error();
    std::string content_type = input->content_type();
    return Answer{std::move(input), std::move(content_type)};
  }

 private:
  const SourceRequest request_;
};

}  // namespace

std::unique_ptr<Fetcher> make_ffmpeg_fetcher(const SourceRequest& request) {
  start_ffmpeg();
  return std::make_unique<FfmpegFetcher>(request);
}

}  // namespace mjpegd
