#include "tests/bench/pipeline_bench.h"

#include <algorithm>
#include <stdexcept>

#include "backends/registry.h"
#include "engine/pipeline.h"
#include "tests/bench/peers.h"
#include "tests/support/footage.h"

namespace mjpegd::bench {
namespace {

Entrant through_pipeline(std::string name, const Clip& clip, Recipe recipe, bool reuses) {
  recipe.settings.quality = kUsual.quality;
  const auto engine = std::make_shared<Engine>(
      std::move(*make_backend({.name = "cpu", .threads = 1, .for_one_pipeline = true})));
  const auto pipeline =
      std::make_shared<Pipeline>(*engine, recipe, Pipeline::Setup{.reuses = reuses});
  // A pair's members are destroyed in reverse, so the engine outlives the pipeline.
  return {std::move(name), [both = std::pair(engine, pipeline), clip] {
            constexpr int kFrames = 32;
            for (int i = 0; i < kFrames; ++i) {
              both.second->push(std::make_shared<Frame>(*clip[i % clip.size()]));
              const std::optional<Encoder::Outcome> outcome = both.second->pop();
              if (!outcome || outcome->kind == Encoder::Outcome::Kind::failed)
                throw std::runtime_error("a frame was not encoded");
            }
            return kFrames;
          }};
}

/// The clip's first picture, with the luma of a rectangle taken from each frame and inverted.
Clip still_but_for(const Clip& clip, Size size, int step) {
  Clip frames;
  const FrameFormat& format = clip[0]->format;
  for (int index = 0; index < 4; ++index) {
    const auto frame = test::guarded_frame(format);
    copy_pixels(*clip[0], *frame);
    for (int y = step * index; y < std::min(step * index + size.height, format.height); ++y) {
      for (int x = step * index; x < std::min(step * index + size.width, format.width); ++x) {
        const std::size_t at = y * frame->layout.planes[0].stride + x;
        frame->bytes[at] =
            static_cast<std::uint8_t>((clip[index % clip.size()]->bytes[at] ^ 0xFF) | index);
      }
    }
    frames.push_back(frame);
  }
  return frames;
}

}  // namespace

void race_changes(const Clip& clip) {
  const FrameFormat& format = clip[0]->format;
  const std::vector<std::pair<std::string, Clip>> scenes = {
      {"A pointer moves", still_but_for(clip, {16, 24}, 23)},
      {"A quarter of the picture changes",
       still_but_for(clip, {format.width / 2, format.height / 2}, 0)},
      {"The clip as it is", clip}};
  for (const auto& [title, frames] : scenes) {
    report(title, {libjpeg_turbo(frames, kUsual.quality),
                   through_pipeline("all afresh", frames, {}, /*reuses=*/false),
                   through_pipeline("only what changed", frames, {}, /*reuses=*/true)});
  }
}

void race_reshapings(const Clip& clip) {
  const FrameFormat& format = clip[0]->format;
  for (const char* pixels : {"i420", "bgr24"}) {
    const Clip frames = recast(clip, test::format_of(pixels, format.width, format.height));
    const auto with = [&](const char* name, const Reshaping& reshaping) {
      return through_pipeline(name, frames, {.reshaping = reshaping}, /*reuses=*/false);
    };
    report(std::string("Reshaping and encoding ") + pixels,
           {with("plain", {}), with("flip=h", {.flip = Flip::horizontal}),
            with("rotate=180", {.rotate = 180}), with("rotate=90", {.rotate = 90}),
            with("width=1280", {.width = 1280}), with("width=640", {.width = 640})});
  }
}

void race_over_time(const Clip& clip) {
  const Frame& still = *clip[0];
  Clip noisy;
  for (unsigned seed = 0; seed < 8; ++seed) {
    noisy.push_back(test::film(still.format, 8, seed, [&still](int c, int x, int y) {
      const FrameLayout::Plane& plane = still.layout.planes[c];
      return still.bytes[plane.offset + y * plane.stride + x];
    }));
  }
  const auto with = [&](const char* name, const Recipe& recipe) {
    return through_pipeline(name, noisy, recipe, /*reuses=*/false);
  };
  report(
      "A fixed camera with noise of 8 levels",
      {with("plain", {}), with("denoise=8", {.settings = {.filters = {8}}}),
       with("denoiser=temporal", {.settings = {.filters = {Filters::kAuto, Denoiser::temporal}}}),
       with("idle_fps, at rest", {.idle_fps = Ratio{1, 1}})});
}

}  // namespace mjpegd::bench
