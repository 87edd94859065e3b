// gpu-compare [CASES]: a real GPU against the reference. It needs no test library, since GPU hosts
// often have none. Exits 77, CTest's "skipped", if there is no GPU.

#include <algorithm>
#include <atomic>
#include <cstdio>
#include <cstdlib>
#include <exception>
#include <latch>

#include "backends/registry.h"
#include "tests/support/frames.h"

namespace mjpegd::test {
namespace {

constexpr int kSkipped = 77;

Case sized_case(const FrameFormat& format, Picture picture, const Settings& settings) {
  const std::string size = std::to_string(format.width) + "x" + std::to_string(format.height);
  return {make_frame(format, picture), settings, std::string(format.pixels->name) + " " + size};
}

/// Every format at a size that vector loads take.
std::vector<Case> aligned_cases() {
  std::vector<Case> cases;
  for (const PixelFormat& pixels : pixel_formats()) {
    cases.push_back(sized_case({&pixels, 640, 40}, Picture::scene, {}));
    cases.push_back(sized_case({&pixels, 640, 40, 0, 0, Range::limited, Matrix::bt709},
                               Picture::noise, {.quality = 95}));
  }
  return cases;
}

/// Whole video frames, and the longest sides.
std::vector<Case> large_cases() {
  std::vector<Case> cases;
  const auto add = [&](const FrameFormat& format, Picture picture, const Settings& settings) {
    cases.push_back(sized_case(format, picture, settings));
  };
  for (const int quality : {1, 75, 100})
    add(format_of("i420", 1920, 1080), Picture::noise, {.quality = quality});
  add(format_of("nv12", 3840, 2160), Picture::scene,
      {.coding = Coding::compact, .bitrate = 100'000'000});
  for (const Denoiser denoiser : {Denoiser::bilateral, Denoiser::wavelet})
    add(format_of("nv12", 1920, 1080), Picture::scene, {.filters = {8, denoiser}});
  add(format_of("yuv422p10le", 1920, 1080), Picture::scene,
      {.codec = Codec::j2k, .lossless = true});
  add(format_of("rgb24", 1920, 1080), Picture::scene, {.bitrate = 50'000'000, .codec = Codec::j2k});
  add(format_of("i420", 7680, 4320), Picture::scene, {.restart = 480});
  add(format_of("i444", kMaxSide, 40), Picture::extremes, {.quality = 100});
  add(format_of("i444", 40, kMaxSide), Picture::sparse, {.restart = 1});
  return cases;
}

/// Submits all the cases at once, so that the lanes overlap. Returns how many differ.
int compare(Backend& gpu, const std::vector<Case>& cases) {
  std::vector<Bytes> results(cases.size());
  std::latch left(std::ssize(cases));
  for (std::size_t i = 0; i < cases.size(); ++i) {
    gpu.submit(cases[i].frame, cases[i].settings, Priority::recording,
               [&, i](const Result<Packet>& packet) {
                 results[i] = outcome(packet);
                 left.count_down();
               });
  }
  left.wait();
  int wrong = 0;
  for (std::size_t i = 0; i < cases.size(); ++i) {
    if (results[i] == reference_outcome(cases[i].frame, cases[i].settings)) continue;
    std::printf("differs: %s\n", cases[i].description.c_str());
    ++wrong;
  }
  return wrong;
}

/// As producers do it: buffers are pinned, filled again and freed, and their addresses come back.
int compare_pooled(Backend& gpu) {
  const FrameFormat format = format_of("i420", 640, 360);
  int wrong = 0;
  unsigned seed = 0;
  for (int producer = 0; producer < 3; ++producer) {
    FramePool pool(format, *lay_out(format), 8);
    for (int round = 0; round < 3; ++round) {
      std::vector<Case> cases(8, {nullptr, {}, "a pooled frame"});
      for (Case& pooled : cases) {
        pooled.frame = *pool.acquire();
        std::ranges::copy(make_frame(format, Picture::scene, ++seed)->bytes,
                          pooled.frame->bytes.begin());
      }
      wrong += compare(gpu, cases);
    }
  }
  return wrong;
}

int run(unsigned random_cases, bool large) {
  // A frame that the CPU had to take over would compare equal, and prove nothing.
  std::atomic<int> warnings = 0;
  auto gpu = make_backend({.name = "cuda", .warn = [&](const std::string& warning) {
                             std::printf("%s\n", warning.c_str());
                             ++warnings;
                           }});
  if (!gpu) {
    std::printf("%s\n", gpu.error().message.c_str());
    return warnings > 0 ? EXIT_FAILURE : kSkipped;
  }
  std::vector<Case> cases = large ? large_cases() : std::vector<Case>();
  for (unsigned seed = 0; seed < random_cases; ++seed) cases.push_back(random_case(seed, 600, 200));
  for (unsigned seed = 0; seed < random_cases / 2; ++seed)
    cases.push_back(random_stepped_case(seed, 300, 200));
  std::ranges::copy(aligned_cases(), std::back_inserter(cases));
  const int wrong = compare(**gpu, cases) + compare_pooled(**gpu);
  std::printf("%s: %zu cases and the pooled frames, %d differ from the reference\n",
              (*gpu)->status().c_str(), cases.size(), wrong);
  return wrong + warnings == 0 ? EXIT_SUCCESS : EXIT_FAILURE;
}

}  // namespace
}  // namespace mjpegd::test

int main(int argc, char** argv) {
  try {
    return mjpegd::test::run(argc > 1 ? std::stoul(argv[1]) : 1500, argc == 1);
  } catch (const std::exception& error) {
    std::printf("usage: gpu-compare [CASES] (%s)\n", error.what());
    return EXIT_FAILURE;
  }
}
