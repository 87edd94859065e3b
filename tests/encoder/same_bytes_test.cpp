// Whole frames: every instruction set and thread count gives the reference's bytes.

#include <atomic>

#include "backends/cpu/cpu_backend.h"
#include "backends/registry.h"
#include "tests/encoder/instruction_sets.h"
#include "tests/support/frames.h"

namespace mjpegd::test {
namespace {

using SameBytes = EachInstructionSet;

TEST_P(SameBytes, OnRandomCases) {
  cpu::CpuBackend backend(kernels(), 2);
  const unsigned cases = GetParam().name.ends_with("emulated") ? 100 : 400;
  for (unsigned seed = 0; seed < cases; ++seed) {
    const auto [frame, settings, description] = random_case(seed);
    ASSERT_EQ(outcome(encode(backend, frame, settings)), reference_outcome(frame, settings))
        << description;
  }
}

INSTANTIATE_TEST_SUITE_P(, SameBytes, vector_sets(), testing::PrintToStringParamName());

std::unique_ptr<Backend> workers(int threads) {
  return std::move(*make_backend({.name = "cpu", .threads = threads}));
}

TEST(Workers, AnyCountGivesTheSameBytes) {
  for (unsigned seed = 1000; seed < 1024; ++seed) {
    const auto [frame, settings, description] = random_case(seed, 700, 500);
    const Bytes expected = reference_outcome(frame, settings);
    for (const int threads : {2, 3, 7}) {
      ASSERT_EQ(outcome(encode(*workers(threads), frame, settings)), expected)
          << description << ", " << threads;
    }
  }
}

TEST(Workers, TakeTheLongestSides) {
  for (const auto& [width, height] : {std::pair(kMaxSide, 17), std::pair(17, kMaxSide)}) {
    const auto frame = make_frame(format_of("i444", width, height), Picture::noise);
    EXPECT_EQ(outcome(encode(*workers(3), frame, {.quality = 100})),
              reference_outcome(frame, {.quality = 100}));
  }
}

TEST(Workers, FinishAllThatWasSubmittedBeforeTheyStop) {
  const auto frame = make_frame(format_of("i420", 640, 360), Picture::scene);
  const Settings settings = {.coding = Coding::compact, .max_bytes = 20000};
  const Bytes expected = reference_outcome(frame, settings);
  std::atomic<int> right = 0;
  auto backend = workers(4);
  for (int i = 0; i < 20; ++i) {
    backend->submit(frame, settings, Priority::recording, [&](const Result<Packet>& packet) {
      right += outcome(packet) == expected ? 1 : 0;
    });
  }
  backend.reset();
  EXPECT_EQ(right, 20);
  EXPECT_EQ(frame.use_count(), 1);
}

/// A change here changes every user's bytes: it must be meant.
TEST(Reference, GivesTheSameBytesOnEveryMachine) {
  const auto hash = [](std::string_view pixels, Range range, const Settings& settings) {
    FrameFormat format = format_of(pixels, 333, 187);
    format.range = range;
    format.matrix = range == Range::full ? Matrix::bt601 : Matrix::bt709;
    return hash_of(reference_outcome(make_frame(format, Picture::scene), settings));
  };
  EXPECT_EQ(hash("i420", Range::full, {}), 4022541124U);
  EXPECT_EQ(hash("yuyv", Range::limited, {.quality = 97, .restart = 5}), 3540881266U);
  EXPECT_EQ(hash("rgb24", Range::full, {.coding = Coding::compact, .bitrate = 2'000'000}),
            4035126167U);
}

TEST(Registry, RefusesWhatCannotRunWithTheReason) {
  for (const BackendReport& report : probe_backends()) {
    const auto backend = make_backend({.name = report.name, .threads = 1});
    ASSERT_EQ(static_cast<bool>(backend), report.usable) << report.name;
    const std::string& said = backend ? (*backend)->status() : backend.error().message;
    EXPECT_NE(said.find(backend ? report.name : report.detail), std::string::npos) << said;
  }
  EXPECT_FALSE(make_backend({.name = "sse9"}));
}

}  // namespace
}  // namespace mjpegd::test
