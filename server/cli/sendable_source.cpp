#include "server/cli/sendable_source.h"

#include <deque>
#include <utility>

#include "engine/converter.h"
#include "server/log/log.h"
#include "server/pictures/icc.h"
#include "server/pictures/picture_tools.h"
#include "server/stream/period_meter.h"

namespace mjpegd {
namespace {

class SendableSource final : public FrameSource {
 public:
  SendableSource(std::unique_ptr<FrameSource> source, const Recipe& recipe)
      : source_(std::move(source)), recipe_(recipe) {}

  Result<std::shared_ptr<Frame>> next() override {
    if (!std::exchange(started_, true)) read_ahead();
    if (ahead_.empty()) read_one();
    Result<std::shared_ptr<Frame>> frame = std::move(ahead_.front().frame);
    comment_ = std::move(ahead_.front().comment);
    ahead_.pop_front();
    if (frame && *frame && measured_rate_) (*frame)->format.rate = *measured_rate_;
    return frame;
  }

  Result<> rewind() override { return source_->rewind(); }
  [[nodiscard]] bool recorded() const override { return source_->recorded(); }
  [[nodiscard]] Guesses guessed() const override {
    return to_srgb_ ? Guesses() : source_->guessed();
  }
  [[nodiscard]] std::optional<FrameStamp> stamp_comment() const override { return comment_; }

 private:
  struct Read {
    Result<std::shared_ptr<Frame>> frame;
    std::optional<FrameStamp> comment;
  };

  const Result<std::shared_ptr<Frame>>& read_one() {
    ahead_.push_back({next_whole_frame(), source_->stamp_comment()});
    return ahead_.back().frame;
  }

  /// The hello must state a rate, so that of a source which states none is measured first.
  void read_ahead() {
    constexpr std::size_t kMostFrames = 16;
    constexpr std::int64_t kMostMicroseconds = 1'000'000;
    PeriodMeter periods;
    while (ahead_.size() < kMostFrames) {
      const Result<std::shared_ptr<Frame>>& frame = read_one();
      if (!frame || !*frame || !(*frame)->format.rate_guessed || !(*frame)->stamp.pts) return;
      const auto period = periods.measure((*frame)->stamp.pts, (*frame)->format.rate);
      measured_rate_ = period ? std::optional(rate_of(*period)) : std::nullopt;
      if ((*frame)->stamp.pts > (*ahead_.front().frame)->stamp.pts.value_or(0) + kMostMicroseconds)
        return;
    }
  }

  Result<std::shared_ptr<Frame>> next_whole_frame() {
    Result<std::shared_ptr<Frame>> frame = next_frame();
    // A live feed is expected to have gaps.
    for (; !frame && frame.error().one_frame && !recorded(); frame = next_frame()) {
      if (!std::exchange(warned_of_damage_, true))
        log::warn("leaving out a frame, since {}", frame.error().message);
    }
    return frame;
  }

  Result<std::shared_ptr<Frame>> next_frame() {
    Result<std::shared_ptr<Frame>> frame = source_->next();
    if (!frame || !*frame) return frame;
    const FrameFormat format = (*frame)->format;
    const std::shared_ptr<const Plan> planned = plans_.get(recipe_, format);
    const bool deinterlaces = planned->preparation.deinterlace;
    if (recipe_.passthrough && !deinterlaces && format.jpeg != Jpeg::two_fields &&
        format.jpeg != Jpeg::no && format.orientation == Orientation{}) {
      (*frame)->format.jpeg = Jpeg::passable;  // The daemon decides that for itself.
      (*frame)->format.profile = {};           // It travels inside the JPEG.
      return frame;
    }
    if (deinterlaces) frame = converter_.deinterlace(std::move(*frame), {}, Priority::recording);
    const Conversion conversion = {.tone_map = planned->conversion.tone_map};
    if (frame) frame = converter_.convert(std::move(*frame), conversion, Priority::recording);
    if (frame) frame = without_profile(std::move(*frame));
    if (!frame) return frame;
    // The daemon could not tell any more that the samples are not the input's own.
    if ((*frame)->format.altered && recipe_.settings.lossless)
      return plan(recipe_, (*frame)->format).refusal;
    return tightened(std::move(*frame));
  }

  /// Raw frames carry no profile, so their colours are brought to sRGB here.
  Result<std::shared_ptr<Frame>> without_profile(std::shared_ptr<Frame> frame) {
    const ColourProfile profile = std::exchange(frame->format.profile, {});
    const int components = frame->format.pixels->channel_count();
    if (recipe_.settings.lossless || !profile.suits(components)) return frame;
    if (std::exchange(profile_, profile) != profile) {
      to_srgb_ = SrgbTransform::from(profile.bytes(), components);
      if (to_srgb_ && !to_srgb_->changes_colours()) to_srgb_.reset();
    }
    if (!to_srgb_) return frame;

    FrameFormat format = frame->format;
    format.pixels = find_pixel_format(components == 1 ? "gray" : "rgb24");
    format.range = Range::full;
    format.matrix = Matrix::bt601;
    std::shared_ptr<Frame> srgb = TRY(tight_frame(format, frame->stamp));
    TRY(to_rgb_->apply(*frame, *srgb));
    std::uint8_t* const pixels = srgb->bytes.data();
    to_srgb_->apply(pixels, pixels, format.width * format.height);
    return srgb;
  }

  Result<std::shared_ptr<Frame>> tight_frame(FrameFormat format, const FrameStamp& stamp) {
    format.stride = format.plane_height = 0;
    const FrameLayout layout = *lay_out(format);
    std::shared_ptr<Buffer> buffer = TRY(buffers_.acquire(layout.bytes));
    auto tight = std::make_shared<Frame>(Frame{format, layout, stamp});
    tight->use_buffer(std::move(buffer));
    return tight;
  }

  Result<std::shared_ptr<Frame>> tightened(std::shared_ptr<Frame> frame) {
    FrameFormat& format = frame->format;
    format.stride = format.plane_height = 0;
    format.interlacing = Interlacing::none;
    if (lay_out(format)->bytes == frame->bytes.size()) return frame;
    Result<std::shared_ptr<Frame>> tight = tight_frame(format, frame->stamp);
    if (tight) copy_pixels(*frame, **tight);
    return tight;
  }

  const std::unique_ptr<FrameSource> source_;
  const Recipe recipe_;
  PlanCache plans_;
  const FrameLimits limits_;
  Converter converter_{kPictureTools, limits_, nullptr};
  BufferPool buffers_{1};
  const std::unique_ptr<PictureFilter> to_rgb_ =
      make_ffmpeg_filter(&FfmpegModule::make_rgb_converter, "a colour profile");
  ColourProfile profile_;
  std::optional<SrgbTransform> to_srgb_;  ///< From that profile, unless it is as good as sRGB.
  bool started_ = false;
  std::deque<Read> ahead_;
  std::optional<FrameStamp> comment_;  ///< Of the frame that was given last.
  std::optional<Ratio> measured_rate_;
  bool warned_of_damage_ = false;
};

}  // namespace

std::unique_ptr<FrameSource> make_sendable(std::unique_ptr<FrameSource> source,
                                           const Recipe& recipe) {
  return std::make_unique<SendableSource>(std::move(source), recipe);
}

}  // namespace mjpegd
