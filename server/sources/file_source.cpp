#include <fmt/core.h>
#include <sys/stat.h>

#include <utility>

#include "server/files/file.h"
#include "server/log/log.h"
#include "server/sources/decoder.h"

namespace mjpegd {
namespace {

/// Y4M or raw frames, read straight into the pool.
class RawSource final : public FrameSource {
 public:
  RawSource(std::unique_ptr<InputFile> file, const SourceRequest& request)
      : file_(std::move(file)), reader_(request.options, request.limits) {}

  Result<std::shared_ptr<Frame>> next() override {
    while (true) {
      Result<std::shared_ptr<Frame>> frame = reader_.next();
      if (!frame || *frame || reader_.ended()) return frame;
      const Result<std::size_t> count = file_->read(reader_.space());
      if (!count) return count.error();
      reader_.commit(*count);
    }
  }

  Result<> rewind() override {
    reader_.restart();
    return file_->rewind();
  }

  [[nodiscard]] bool recorded() const override { return file_->regular(); }
  [[nodiscard]] bool starved() const override { return file_->would_wait(); }
  [[nodiscard]] Guesses guessed() const override { return reader_.guessed(); }

 private:
  std::unique_ptr<InputFile> file_;
  FrameReader reader_;
};

}  // namespace

bool is_file(const std::string& location) {
  struct stat status{};
  return location == "-" || stat(location.c_str(), &status) == 0;
}

/// Y4M, and raw frames if the options have a size, are read directly. All else goes through FFmpeg.
OpenedSource open_file(const SourceRequest& request) {
  const std::string& location = request.location;
  const bool sized = request.options.size.has_value();
  Result<std::unique_ptr<InputFile>> file = InputFile::open(location, request.stop);
  if (!file) return file.error();
  if (sized && (*file)->regular() && is_container_file(location)) {
    log::warn(fmt::format("{} is not raw frames, so its own size holds", location));
  } else {
    const Result<std::string_view> start = (*file)->peek(sized ? 0 : kY4mMagic.size());
    if (!start) return start.error();
    if (kY4mMagic.starts_with(*start))
      return {std::make_unique<RawSource>(std::move(*file), request)};
  }
  // Given the name, FFmpeg can seek. The prefix keeps it from taking a colon for a protocol.
  if ((*file)->regular())
    return open_decoder({.url = "file:" + (location == "-" ? "/dev/stdin" : location)}, request);
  return open_decoder({.url = "pipe:", .pipe = std::move(*file)}, request);
}

}  // namespace mjpegd
