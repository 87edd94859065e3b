#include "encoder/jpeg/job.h"

#include <string>
#include <utility>

#include "encoder/jpeg/markers.h"

namespace mjpegd::jpeg {
namespace {

using Window = ScaleSearch::Window;

/// Every frame gets the same share of the bitrate, so every second holds it, scene cuts or not.
std::optional<Window> size_window(const Settings& settings, Ratio rate) {
  constexpr std::int64_t kEndless = std::int64_t{1} << 40;  // More than any frame can take.
  if (settings.bitrate == 0 && settings.max_bytes == 0) return std::nullopt;
  std::int64_t most = settings.max_bytes > 0 ? std::min(settings.max_bytes, kEndless) : kEndless;
  if (settings.bitrate > 0) {
    const double share =
        static_cast<double>(settings.bitrate) / 8 * rate.denominator / rate.numerator;
    most = static_cast<std::int64_t>(std::min(share * 1.03, static_cast<double>(most)));
  }
  return Window{most - most / 17, most,
                scale_for_quality(settings.bitrate > 0 ? 100 : settings.quality)};
}

/// A prediction aims for the middle, to leave room for its own error.
Window middle_half(const Window& window) {
  const std::int64_t quarter = (window.most - window.least) / 4;
  return {window.least + quarter, window.most - quarter, window.finest};
}

}  // namespace

Job::Job(std::shared_ptr<const Frame> frame, const Settings& settings, Backend::Completion done)
    : frame_(std::move(frame)),
      settings_(settings),
      done_(std::move(done)),
      source_(*frame_, settings.sampling),
      window_(size_window(settings, frame_->format.rate)) {
  const Scale scale = scale_for_quality(settings.quality);
  if (window_) search_.emplace(middle_half(*window_), scale);
  pass_.huffman = HuffmanTables::standard();
  prepare(window_ || settings.coding == Coding::compact ? Pass::Kind::survey : Pass::Kind::encode,
          scale);
}

std::size_t Job::max_jpeg_bytes() const {
  constexpr std::size_t kHeaderAndOvershoot = 2048;
  constexpr std::size_t kPaddingAndMarker = 4;
  const std::size_t mcu_bytes =
      std::size_t{2} * kMaxBlockBytes * source_.mcu_blocks() + kPaddingAndMarker;
  return kHeaderAndOvershoot + mcu_bytes * source_.mcus();
}

void Job::prepare(Pass::Kind kind, Scale scale) {
  scale_ = scale;
  pass_.kind = kind;
  for (int c = 0; c < kTableClasses; ++c)
    pass_.quantizers[c] = Quantizer(c, scale, settings_.coding);
  pass_.header = make_header(source_, frame_->format.pixel_aspect, settings_.restart,
                             pass_.quantizers, *pass_.huffman);
}

void Job::surveyed(const Histogram& histogram) {
  if (settings_.coding == Coding::compact) pass_.huffman = HuffmanTables::fitted_to(histogram);
  if (std::exchange(predicting_, false) && window_ && search_) {
    const std::int64_t scan =
        pass_.huffman->bits_for(histogram) * source_.mcus() / Survey(source_).mcus() / 8;
    const std::int64_t markers = std::int64_t{divide_up(source_.mcus(), interval())} * 5 / 2;
    const std::int64_t predicted = std::ssize(pass_.header) + scan + markers;
    const bool may_fit_as_asked =
        scale_ == window_->finest && predicted <= window_->most + window_->most / 8;
    predicting_ = !may_fit_as_asked && search_->step(predicted);
    if (predicting_) {
      prepare(Pass::Kind::survey, search_->scale());
      return;
    }
    search_.emplace(*window_, scale_);
  }
  prepare(Pass::Kind::encode, scale_);
}

void Job::encoded(std::shared_ptr<const Buffer> buffer, std::size_t bytes) {
  const std::span<const std::uint8_t> jpeg(buffer->data(), bytes);
  // Where even the coarsest scale is over the bitrate, that is the nearest that the picture allows.
  if (!window_ || std::ssize(jpeg) <= window_->most || !best_ ||
      std::ssize(best_->bytes) > window_->most) {
    best_ = Packet{frame_->stamp, nearest_quality(scale_), jpeg, std::move(buffer), frame_->format};
  }
  if (search_ && search_->step(std::ssize(jpeg))) {
    // Tables that were fitted at one scale can be very poor at another.
    prepare(settings_.coding == Coding::compact ? Pass::Kind::survey : Pass::Kind::encode,
            search_->scale());
  } else if (settings_.max_bytes > 0 && std::ssize(best_->bytes) > settings_.max_bytes) {
    result_ =
        Error{Error::Code::does_not_fit, "a frame takes " + std::to_string(bytes) +
                                             " bytes at the lowest quality, and max_bytes is " +
                                             std::to_string(settings_.max_bytes) +
                                             ": raise max_bytes or send a smaller picture"};
  } else {
    result_ = std::move(*best_);
  }
}

void Job::ran_out_of_memory() {
  result_ = Error{Error::Code::out_of_memory,
                  "no memory to encode a frame: send smaller frames or fewer streams"};
}

void Job::complete() {
  frame_.reset();
  if (result_) std::exchange(done_, nullptr)(std::move(*result_));
}

}  // namespace mjpegd::jpeg
