#include "server/media/frame_source.h"

#include <sys/stat.h>
#include <sys/sysmacros.h>

#include <fmt/core.h>
#include <utility>

#include "server/log/log.h"
#include "server/media/decoder.h"
#include "server/media/file.h"

namespace mjpegd {
namespace {

/// Y4M or raw frames, read straight into the pool.
class RawSource final : public FrameSource {
 public:
  RawSource(std::unique_ptr<InputFile> file, const InputOptions& options)
      : file_(std::move(file)), reader_(options) {}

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

bool is_camera(const struct stat& status) {
  constexpr unsigned kVideo4LinuxMajor = 81;
  return S_ISCHR(status.st_mode) && major(status.st_rdev) == kVideo4LinuxMajor;
}

}  // namespace

Result<std::unique_ptr<FrameSource>> open_source(const std::string& location,
                                                 const InputOptions& options,
                                                 const StopFlag& stop) {
  struct stat status{};
  const bool on_disk = location == "-" || stat(location.c_str(), &status) == 0;
  if (!on_disk) return open_decoder({.url = location}, options, stop);
  if (is_camera(status)) return open_decoder({.url = location, .camera = true}, options, stop);

  Result<std::unique_ptr<InputFile>> file = InputFile::open(location, stop);
  if (!file) return file.error();
  if (options.size && (*file)->regular() && is_container_file(location)) {
    log::warn(fmt::format("{} is not raw frames, so its own size holds", location));
  } else {
    const Result<std::string_view> start = (*file)->peek(options.size ? 0 : kY4mMagic.size());
    if (!start) return start.error();
    if (kY4mMagic.starts_with(*start))
      return {std::make_unique<RawSource>(std::move(*file), options)};
  }
  // Given the name, FFmpeg can seek; the prefix keeps it from taking a colon for a protocol.
  if ((*file)->regular()) {
    return open_decoder({.url = "file:" + (location == "-" ? "/dev/stdin" : location)}, options,
                        stop);
  }
  return open_decoder({.url = "pipe:", .pipe = std::move(*file)}, options, stop);
}

}  // namespace mjpegd
