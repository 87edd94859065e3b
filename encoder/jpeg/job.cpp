#include "encoder/jpeg/job.h"

#include <utility>

#include "encoder/jpeg/markers.h"

namespace mjpegd::jpeg {
namespace {

using Window = ScaleSearch::Window;

std::optional<Window> size_window(const Settings& settings, Ratio rate) {
  const std::optional<std::int64_t> most = most_bytes(settings, rate, 1.03);
  if (!most) return std::nullopt;
  return Window{*most - *most / 17, *most,
                scale_for_quality(settings.bitrate > 0 ? 100 : settings.quality)};
}

/// A prediction aims for the middle of the window, to leave room for its own error.
Window middle_half(const Window& window) {
  const std::int64_t quarter = (window.most - window.least) / 4;
  return {window.least + quarter, window.most - quarter, window.finest};
}

}  // namespace

Job::Job(std::shared_ptr<const Frame> frame, const Settings& settings, Backend::Completion done,
         std::shared_ptr<Reuse> reuse)
    : frame_(std::move(frame)),
      settings_(settings),
      done_(std::move(done)),
      reuse_(std::move(reuse)),
      source_(*frame_, settings.sampling),
      restart_(settings.restart),
      window_(size_window(settings, frame_->format.rate)) {
  const Scale scale = scale_for_quality(settings.quality);
  if (settings.patchable && !window_) {
    prepare_patchable(scale);
    return;
  }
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
  return kHeaderAndOvershoot + frame_->format.profile.bytes().size() + mcu_bytes * source_.mcus();
}

void Job::prepare(Pass::Kind kind, Scale scale) {
  scale_ = scale;
  pass_.kind = kind;
  const std::optional<QuantizationTables>& given = settings_.tables;
  const bool as_asked = scale == scale_for_quality(settings_.quality);
  for (int c = 0; c < kTableClasses; ++c) {
    pass_.quantizers[c] =
        Quantizer(given && as_asked ? given->steps[c] : scaled_steps(c, scale, settings_.coding), c,
                  scale, settings_.coding);
  }
  pass_.header = make_header(source_, frame_->format, restart_, pass_.quantizers, *pass_.huffman);
}

void Job::prepare_patchable(Scale scale) {
  patchable_pass_ = true;
  if (restart_ == 0) restart_ = kPatchInterval;
  pass_.huffman = HuffmanTables::standard();
  prepare(Pass::Kind::encode, scale);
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
  Packet packet = {frame_->stamp, nearest_quality(scale_), jpeg, std::move(buffer), frame_->format};
  if (patchable_pass_) {
    const bool fits = settings_.max_bytes == 0 || std::ssize(jpeg) <= settings_.max_bytes;
    result_ = fits ? std::move(packet) : std::move(*best_);
    return;
  }
  // Where even the coarsest scale is over the bitrate, that is the nearest that the picture allows.
  if (!window_ || std::ssize(jpeg) <= window_->most || !best_ ||
      std::ssize(best_->bytes) > window_->most) {
    best_ = std::move(packet);
    best_scale_ = scale_;
  }
  if (search_ && search_->step(std::ssize(jpeg))) {
    // Tables that were fitted at one scale can be very poor at another.
    prepare(settings_.coding == Coding::compact ? Pass::Kind::survey : Pass::Kind::encode,
            search_->scale());
  } else if (settings_.max_bytes > 0 && std::ssize(best_->bytes) > settings_.max_bytes) {
    result_ = too_large(bytes, settings_);
  } else if (settings_.patchable) {
    prepare_patchable(best_scale_);
  } else {
    result_ = std::move(*best_);
  }
}

void Job::fail(Error error) { result_ = std::move(error); }

void Job::complete() {
  frame_.reset();
  if (result_) std::exchange(done_, nullptr)(std::move(*result_));
}

}  // namespace mjpegd::jpeg
