#include "server/cli/sendable_source.h"

#include <fmt/core.h>

#include <utility>

#include "engine/converter.h"
#include "server/log/log.h"
#include "server/media/picture_tools.h"

namespace mjpegd {
namespace {

class SendableSource final : public FrameSource {
 public:
  SendableSource(std::unique_ptr<FrameSource> source, const Recipe& recipe)
      : source_(std::move(source)), recipe_(recipe) {}

  Result<std::shared_ptr<Frame>> next() override {
    Result<std::shared_ptr<Frame>> frame = next_frame();
    // A live feed is expected to have gaps.
    for (; !frame && frame.error().one_frame && !recorded(); frame = next_frame()) {
      if (!std::exchange(warned_of_damage_, true))
        log::warn(fmt::format("leaving out a frame, since {}", frame.error().message));
    }
    return frame;
  }

  Result<> rewind() override { return source_->rewind(); }
  [[nodiscard]] bool recorded() const override { return source_->recorded(); }
  [[nodiscard]] Guesses guessed() const override { return source_->guessed(); }

 private:
  Result<std::shared_ptr<Frame>> next_frame() {
    Result<std::shared_ptr<Frame>> frame = source_->next();
    if (!frame || !*frame) return frame;
    const FrameFormat format = (*frame)->format;
    if (recipe_.passthrough && !recipe_.deinterlace && format.jpeg == Jpeg::passable) return frame;
    const std::optional<std::string> warning = interlacing_warning(recipe_, format);
    if (warning && !std::exchange(warned_of_combs_, true)) log::warn(*warning);

    if (recipe_.deinterlace) frame = converter_.deinterlace(std::move(*frame), Priority::recording);
    const Conversion conversion = {.tone_map = Conversion::of(recipe_, format).tone_map};
    if (frame) frame = converter_.convert(std::move(*frame), conversion, Priority::recording);
    if (!frame) return frame;
    // The daemon could not tell any more that the samples are not the input's own.
    if ((*frame)->format.altered && recipe_.settings.lossless)
      return check_recipe(recipe_, (*frame)->format).error();
    return tightened(std::move(*frame));
  }

  Result<std::shared_ptr<Frame>> tightened(std::shared_ptr<Frame> frame) {
    FrameFormat& format = frame->format;
    format.stride = format.plane_height = 0;
    format.interlacing = Interlacing::none;
    const FrameLayout layout = *lay_out(format);
    if (layout.bytes == frame->bytes.size()) return frame;
    Result<std::shared_ptr<Buffer>> buffer = buffers_.acquire(layout.bytes);
    if (!buffer) return buffer.error();
    auto tight = std::make_shared<Frame>(Frame{format, layout, frame->stamp});
    tight->use_buffer(std::move(*buffer));
    copy_pixels(*frame, *tight);
    return tight;
  }

  const std::unique_ptr<FrameSource> source_;
  const Recipe recipe_;
  const FrameLimits limits_;
  Converter converter_{kPictureTools, limits_, nullptr};
  BufferPool buffers_{1};
  bool warned_of_damage_ = false;
  bool warned_of_combs_ = false;
};

}  // namespace

std::unique_ptr<FrameSource> make_sendable(std::unique_ptr<FrameSource> source,
                                           const Recipe& recipe) {
  return std::make_unique<SendableSource>(std::move(source), recipe);
}

}  // namespace mjpegd
