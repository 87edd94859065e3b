#include <utility>

#include "server/modules/ffmpeg/entries.h"
#include "server/modules/ffmpeg/ffmpeg_input.h"

namespace mjpegd {
namespace {

class ProtocolInput final : public ByteInput {
 public:
  explicit ProtocolInput(const StopFlag& stop) : watchdog_(stop) {}
  ~ProtocolInput() override { avio_closep(&context_); }

  Result<> open(const std::string& url, const Fields& fields) {
    Dictionary options(fields);
    const AVIOInterruptCB callback = watchdog_.callback();
    const int result = avio_open2(&context_, url.c_str(), AVIO_FLAG_READ, &callback, options.get());
    if (result < 0) return watchdog_.explain(result);
    return {};
  }

  bool seek(std::uint64_t offset) {
    return avio_seek(context_, static_cast<std::int64_t>(offset), SEEK_SET) >= 0;
  }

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
};

class FfmpegFetcher final : public Fetcher {
 public:
  FfmpegFetcher(Locator location, Fields options, const StopFlag& stop)
      : location_(std::move(location)), options_(std::move(options)), stop_(stop) {}

  Result<Answer> fetch(const Ask& ask) override {
    auto input = std::make_unique<ProtocolInput>(stop_);
    TRY(input->open(ask.url.empty() ? location_.in_full() : ask.url, options_));
    const std::uint64_t offset = ask.offset > 0 && input->seek(ask.offset) ? ask.offset : 0;
    return Answer{.body = std::move(input), .url = ask.url, .offset = offset};
  }

 private:
  const Locator location_;
  const Fields options_;
  const StopFlag& stop_;
};

}  // namespace

Result<std::shared_ptr<Fetcher>> make_ffmpeg_fetcher(const SourceRequest& request) {
  const Fields options = TRY(protocol_options(request));
  return {std::make_shared<FfmpegFetcher>(request.location, options, request.stop)};
}

std::shared_ptr<Fetcher> make_file_fetcher(const StopFlag& stop) {
  return std::make_shared<FfmpegFetcher>(Locator(), Fields{{"protocol_whitelist", "file"}}, stop);
}

}  // namespace mjpegd
