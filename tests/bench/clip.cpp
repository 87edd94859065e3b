#include "tests/bench/clip.h"

#include <condition_variable>
#include <fstream>
#include <mutex>
#include <stdexcept>

#include "backends/registry.h"
#include "encoder/jpeg/source.h"
#include "proto/y4m.h"

namespace mjpegd::bench {
namespace {

constexpr std::size_t kFrames = 8;

template <class T>
T or_throw(Result<T> result) {
  if (!result) throw std::runtime_error(result.error().message);
  return std::move(*result);
}

/// Its frames are in huge pages, as a producer's are from the second on.
FramePool pool_for(const FrameFormat& format) {
  FramePool pool(format, or_throw(lay_out(format)), 0);
  or_throw(pool.acquire());
  return pool;
}

Clip read_y4m(const std::string& path) {
  std::ifstream in(path, std::ios::binary);
  std::string line;
  if (!std::getline(in, line) || !line.starts_with(kY4mMagic))
    throw std::runtime_error(path + " is not a Y4M file");
  FramePool pool =
      pool_for(or_throw(resolve_input({}, or_throw(parse_y4m_header(line)).tags)).format);
  Clip clip;
  while (clip.size() < kFrames && std::getline(in, line)) {
    const auto frame = or_throw(pool.acquire());
    if (in.read(reinterpret_cast<char*>(frame->bytes.data()), std::ssize(frame->bytes)))
      clip.push_back(frame);
  }
  if (clip.empty()) throw std::runtime_error(path + " holds no whole frame");
  return clip;
}

/// Each completion submits the next frame, so no thread but the back end's own has to wake.
class Relay {
 public:
  Relay(Backend& backend, const Clip& clip, const Settings& settings, int frames)
      : backend_(backend), clip_(clip), settings_(settings), frames_(frames) {}

  void run(int in_flight) {
    std::unique_lock lock(mutex_);
    for (int i = 0; i < in_flight; ++i) submit_next();
    finished_.wait(lock, [&] { return done_ == frames_; });
    if (error_) throw std::runtime_error(error_->message);
  }

 private:
  void submit_next() {
    if (started_ == frames_) return;
    backend_.submit(clip_[started_++ % clip_.size()], settings_, Priority::recording,
                    [this](const Result<Packet>& packet) {
                      const std::scoped_lock lock(mutex_);
                      if (!packet) error_ = packet.error();
                      submit_next();
                      if (++done_ == frames_) finished_.notify_one();
                    });
  }

  Backend& backend_;
  const Clip& clip_;
  Settings settings_;
  int frames_;
  int started_ = 0;
  int done_ = 0;
  std::optional<Error> error_;
  std::mutex mutex_;
  std::condition_variable finished_;
};

}  // namespace

Clip load_clip(const std::string& path) {
  Clip clip = path.empty() ? Clip() : read_y4m(path);
  for (unsigned seed = 0; path.empty() && seed < kFrames; ++seed) {
    clip.push_back(
        test::make_frame(test::format_of("i420", 1920, 1080), test::Picture::scene, seed));
  }
  return recast(clip, test::format_of("i420", clip[0]->format.width, clip[0]->format.height));
}

Clip recast(const Clip& clip, const FrameFormat& format) {
  FramePool pool = pool_for(format);
  Clip out;
  for (const auto& original : clip) {
    const jpeg::Source source(*original, Sampling::source);
    const bool gray = source.components == 1;
    const auto frame = or_throw(pool.acquire());
    test::paint(*frame, [&](int c, int x, int y) {
      if (c > 0) {
        x <<= format.pixels->chroma_shift_x;
        y <<= format.pixels->chroma_shift_y;
      }
      const auto yuv = [&](int channel) {
        return gray && channel > 0 ? 0x8000
                                   : source.resampled(channel, 0, x % source.picture_width,
                                                      y % source.picture_height);
      };
      if (format.pixels->family != PixelFormat::Family::rgb) return yuv(c);
      constexpr std::array<std::array<int, 2>, 3> kChromaWeights = {
          {{0, 359}, {-88, -183}, {454, 0}}};
      const int chroma =
          (yuv(1) - 0x8000) * kChromaWeights[c][0] + (yuv(2) - 0x8000) * kChromaWeights[c][1];
      return std::clamp(yuv(0) + chroma / 256, 0, 0xFFFF);
    });
    out.push_back(frame);
  }
  return out;
}

Entrant encoding(std::string name, Backend& backend, Clip clip, const Settings& settings,
                 int in_flight, int passes) {
  return {std::move(name), [=, &backend, clip = std::move(clip)] {
            const int frames = passes * static_cast<int>(clip.size());
            Relay(backend, clip, settings, frames).run(in_flight > 0 ? in_flight : backend.depth());
            return frames;
          }};
}

std::unique_ptr<Backend> open_backend(const std::string& name, int threads) {
  return or_throw(make_backend({.name = name, .threads = threads}));
}

}  // namespace mjpegd::bench
