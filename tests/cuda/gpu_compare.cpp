// gpu-compare [CASES]: a real GPU against the reference. It needs no test library, since GPU hosts
// often have none. Exits 77, CTest's "skipped", if there is no GPU.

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

/// Every format at a size that vector loads take, whole video frames, and the longest sides.
std::vector<Case> large_cases() {
  std::vector<Case> cases;
  const auto add = [&](FrameFormat format, Picture picture, const Settings& settings) {
    const std::string size = std::to_string(format.width) + "x" + std::to_string(format.height);
    cases.push_back(
        {make_frame(format, picture), settings, std::string(format.pixels->name) + " " + size});
  };
  for (const PixelFormat& pixels : pixel_formats()) {
    add({&pixels, 640, 360}, Picture::scene, {});
    add({&pixels, 640, 360, 0, 0, Range::limited, Matrix::bt709}, Picture::noise, {.quality = 95});
  }
  for (const int quality : {1, 75, 100})
    add(format_of("i420", 1920, 1080), Picture::noise, {.quality = quality});
  add(format_of("nv12", 3840, 2160), Picture::scene,
      {.coding = Coding::compact, .bitrate = 100'000'000});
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
    gpu.submit(cases[i].frame, cases[i].settings, [&, i](const Result<Packet>& packet) {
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
  const int wrong = compare(**gpu, cases);
  std::printf("%s: %zu frames, %d differ from the reference\n", (*gpu)->status().c_str(),
              cases.size(), wrong);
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
