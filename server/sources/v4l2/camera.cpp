#include "server/sources/v4l2/camera.h"

#include <linux/videodev2.h>

#include <utility>

#include "server/log/log.h"

namespace mjpegd::v4l2 {
namespace {

/// The driver keeps this many to fill. A frame that would leave it fewer is copied.
constexpr int kLeastQueued = 2;
/// The stream holds the newest, and the encoder those before it.
constexpr std::uint32_t kRawBuffers = kLeastQueued + 3;
/// JPEGs are copied as they are made whole.
constexpr std::uint32_t kJpegBuffers = kLeastQueued + 2;

/// What a user says of a camera's frames only chooses its mode, and the driver says what they are.
InputOptions without_mode(InputOptions options) {
  options.rate.reset();
  options.stride = options.plane_height = 0;
  return options;
}

}  // namespace

Camera::Camera(std::unique_ptr<Device> device, Setup setup)
    : device_(std::move(device)),
      setup_(std::move(setup)),
      jpegs_(without_mode(setup_.options), setup_.limits) {}

Camera::~Camera() {
  if (setup_.controls) setup_.controls->close();
}

Result<> Camera::start() {
  buffers_.reset();
  const Identity identity = TRY(identify(*device_));
  const std::uint32_t buffer_type = identity.buffer_type;
  const std::optional<Signal> signal = TRY(follow_signal(*device_));
  Mode current = current_mode(*device_, buffer_type);
  const InputOptions& options = setup_.options;
  Wish wish = {.size = options.size.value_or(signal ? signal->size : current.size)};
  wish.rate = options.rate.value_or(wish.rate);
  if (options.jpeg || options.pixels != nullptr)
    wish.format = options.jpeg ? "mjpeg" : options.pixels->name;
  if (options.rate) current.rates = {*options.rate};

  const std::vector<Mode> modes = list_modes(*device_, buffer_type, wish);
  ffmpeg_format_ = modes.empty() ? find_ffmpeg_format(*device_, buffer_type) : nullptr;
  if (ffmpeg_format_ != nullptr)
    return capture(buffer_type,
                   {ffmpeg_format_->fourcc, ffmpeg_format_->demuxer, wish.size, current.rates},
                   signal);
  if (modes.empty())
    return errors::io("{} has no format that can be taken: see `mjpegd cameras`", device_->path());
  Mode mode = choose_mode(modes, wish);
  // Such a device lists all that it could write, and not what it is being fed.
  if (identity.follows_pipeline && !current.format.empty() && wish.format.empty())
    mode = {current.fourcc, current.format, options.size.value_or(current.size), current.rates};

  Result<> started = capture(buffer_type, mode, signal);
  if (!started) {
    const bool may_fall_back = started.error().code == Error::Code::bad_option &&
                               !current.format.empty() && !current.has_pixels_of(mode);
    if (!may_fall_back || !capture(buffer_type, current, signal)) return started;
  }
  warn_of_shortfall(wish);
  return {};
}

Result<> Camera::capture(std::uint32_t buffer_type, const Mode& mode,
                         const std::optional<Signal>& signal) {
  buffers_.reset();
  granted_ = TRY(set_mode(*device_, buffer_type, mode));
  if (!granted_.tags.rate && signal) granted_.tags.rate = signal->rate;
  granted_.tags.rate_guessed = !granted_.tags.rate;
  const bool raw = granted_.tags.pixels != nullptr;
  TRY(raw ? prepare_raw_frames() : Result<>());
  // Some controls, such as flips, are locked while a camera captures.
  if (setup_.controls) setup_.controls->open(*device_);
  return buffers_.emplace(*device_, buffer_type)
      .start(raw || ffmpeg_format_ != nullptr ? kRawBuffers : kJpegBuffers, setup_.limits);
}

Result<BufferQueue::Filled> Camera::next_buffer() {
  using Clock = std::chrono::steady_clock;
  constexpr std::chrono::milliseconds kStopCheck{100};
  const Ratio rate = granted_.tags.rate.value_or(Ratio{});
  const std::chrono::duration<double> patience =
      setup_.patience + std::chrono::duration<double>(3.0 * rate.denominator / rate.numerator);
  for (Clock::time_point since = Clock::now(); !setup_.stop && buffers_;) {
    if (setup_.controls) setup_.controls->answer(*device_);
    TRY(buffers_->return_released());
    const Device::Readiness ready = device_->wait(kStopCheck);
    if (ready.event && signal_has_changed()) {
      TRY(start());
      since = Clock::now();
    } else if (ready.buffer || ready.event) {
      // Those that were let go during the wait count for whether this one must be copied.
      TRY(buffers_->return_released());
      const std::optional<BufferQueue::Filled> buffer = TRY(buffers_->take());
      if (buffer) return *buffer;
    }
    if (Clock::now() - since > patience)
      return errors::io("{} gave no picture for {:.0f} s: check its cable and its power",
                        device_->path(), patience.count());
  }
  return interruption();
}

Result<> Camera::prepare_raw_frames() {
  InputOptions tags = granted_.tags;
  if (setup_.options.swap_rgb && (granted_.name == "rgb24" || granted_.name == "bgr24"))
    tags.pixels = find_pixel_format(granted_.name == "rgb24" ? "bgr24" : "rgb24");
  InputFormat input = TRY(resolve_input(without_mode(setup_.options), tags));
  if (granted_.strides[0] > input.layout.planes[0].row_bytes)
    input.format.stride = static_cast<int>(std::min<std::size_t>(granted_.strides[0], INT32_MAX));
  const FrameLayout layout = TRY(lay_out(input.format));
  TRY(setup_.limits.check(input.format, layout));
  input_ = {input.format, layout};
  copies_.emplace(input_.format, input_.layout, kIdleFrames, setup_.limits.memory);
  return {};
}

void Camera::warn_of_shortfall(const Wish& wish) const {
  const InputOptions& options = setup_.options;
  const Size size = granted_.tags.size.value_or(Size{});
  const std::optional<Ratio> rate = granted_.tags.rate;
  std::string missed;
  if (!wish.format.empty() && wish.format != granted_.name) missed += " format=" + wish.format;
  if (options.size && size != wish.size)
    missed += fmt::format(" size={}x{}", wish.size.width, wish.size.height);
  if (options.rate && rate && !reaches(*rate, wish.rate)) missed += " rate=" + show_rate(wish.rate);
  if (missed.empty()) return;
  log::warn("{} can't give{}, and gives {}x{} {}{}: `mjpegd cameras` lists its modes",
            device_->path(), missed, size.width, size.height, granted_.name,
            rate ? fmt::format(" at {} a second", show_rate(*rate)) : "");
}

bool Camera::signal_has_changed() {
  bool changed = false;
  for (v4l2_event event{}; device_->call(VIDIOC_DQEVENT, &event) == 0;)
    changed |= event.type == V4L2_EVENT_SOURCE_CHANGE;
  return changed;
}

Result<std::shared_ptr<Frame>> Camera::next() {
  const BufferQueue::Filled& buffer = TRY(next_buffer());
  if (buffer.damaged) return damaged_frame("damaged");
  Result<std::shared_ptr<Frame>> frame =
      granted_.tags.pixels != nullptr ? raw_frame_of(buffer)
                                      : jpegs_.import(text_of(buffer.planes[0]), granted_.tags);
  if (frame) (*frame)->stamp = {.arrival = std::chrono::system_clock::now(), .pts = buffer.time};
  return frame;
}

Result<std::shared_ptr<Frame>> Camera::raw_frame_of(const BufferQueue::Filled& buffer) {
  FrameLayout layout = input_.layout;
  const bool separate = granted_.strides.size() > 1;
  for (int p = 0; p < layout.plane_count; ++p) {
    FrameLayout::Plane& plane = layout.planes[p];
    const std::span<const std::uint8_t> used = buffer.planes[separate ? p : 0];
    if (separate && p < std::ssize(granted_.strides))
      plane = {0, std::max(granted_.strides[p], plane.row_bytes), plane.row_bytes, plane.rows};
    if (plane.offset + (plane.rows - 1) * plane.stride + plane.row_bytes > used.size())
      return damaged_frame("cut short");
    plane.offset += used.data() - buffer.memory.data();
    layout.bytes = layout.band_bytes =
        plane.offset + (plane.rows - 1) * plane.stride + plane.row_bytes;
  }
  const std::shared_ptr<Frame> frame = borrow_frame(
      input_.format, layout, buffer.memory.first(layout.bytes), [hold = buffer.hold] {});
  if (buffers_ && buffers_->queued() >= kLeastQueued) return frame;

  Result<std::shared_ptr<Frame>> copy = copies_->acquire();
  if (!copy) return Error{copy.error().code, copy.error().message, /*one_frame=*/true};
  copy_pixels(*frame, **copy);
  return copy;
}

Error Camera::damaged_frame(std::string_view damage) const {
  return {Error::Code::bad_frame,
          fmt::format("a frame of {} came {}: check its cable, or give a smaller size or rate",
                      device_->path(), damage),
          /*one_frame=*/true};
}

}  // namespace mjpegd::v4l2
