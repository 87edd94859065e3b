// Filters and JPEG 2000: the same bytes from every instruction set, tile size and thread count.

#include "backends/cpu/cpu_backend.h"
#include "encoder/j2k/job.h"
#include "tests/encoder/instruction_sets.h"
#include "tests/support/frames.h"

namespace mjpegd::test {
namespace {

using SameSteps = EachInstructionSet;

TEST_P(SameSteps, OnRandomCasesInAnyTiles) {
  const unsigned cases = GetParam().name.ends_with("emulated") ? 20 : 120;
  for (unsigned seed = 0; seed < cases; ++seed) {
    Random random(seed);
    const Tuning tuning = {.tile = {32 * between(random, 1, 6), 8 * between(random, 1, 6)}};
    cpu::CpuBackend backend(kernels(), between(random, 1, 3), tuning);
    const auto [frame, settings, description] = random_stepped_case(seed);
    ASSERT_EQ(outcome(encode(backend, frame, settings)), reference_outcome(frame, settings))
        << description;
  }
}

INSTANTIATE_TEST_SUITE_P(, SameSteps, vector_sets(), testing::PrintToStringParamName());

TEST(Steps, TakeTheLongestSidesAndTheLargestTile) {
  cpu::CpuBackend backend(cpu::best_kernels(), 2, {.tile = Tuning::kMostTile});
  for (const Size size : {Size{kMaxSide, 3}, Size{3, kMaxSide}, Size{2050, 258}}) {
    const auto frame = make_frame(format_of("gray", size.width, size.height), Picture::scene);
    for (const Denoiser denoiser : {Denoiser::bilateral, Denoiser::wavelet}) {
      const Settings settings = {.quality = 50, .filters = {8, denoiser}, .codec = Codec::j2k};
      const Result<Packet> packet = encode(backend, frame, settings);
      ASSERT_TRUE(packet);
      EXPECT_EQ(outcome(packet), reference_outcome(frame, settings));
    }
  }
}

TEST(Steps, CountTheirMemoryAndGiveItBack) {
  const auto memory = std::make_shared<MemoryBudget>(400'000);
  cpu::CpuBackend backend(cpu::best_kernels(), 1, {}, memory);
  for (const Settings& settings : {Settings{.filters = {8}}, Settings{.codec = Codec::j2k}}) {
    EXPECT_TRUE(encode(backend, make_frame(format_of("i420", 64, 48), Picture::scene), settings));
    const Result<Packet> large =
        encode(backend, make_frame(format_of("i420", 640, 480), Picture::flat), settings);
    ASSERT_FALSE(large);
    EXPECT_EQ(large.error().code, Error::Code::out_of_memory);
  }
  backend.drain();
  memory->free_idle();
  EXPECT_EQ(memory->used(), 0U);
}

TEST(Steps, TakeTurnsWhenThereIsMemoryForOne) {
  const auto frame = make_frame(format_of("i420", 320, 240), Picture::scene);
  const Settings settings = {.quality = 30, .codec = Codec::j2k};
  BufferPool packets(0);
  const auto memory = std::make_shared<MemoryBudget>(
      j2k::Job(frame, settings, packets, Priority::recording).workspace_bytes() * 2);
  std::atomic<int> encoded = 0;
  cpu::CpuBackend backend(cpu::best_kernels(), 4, {}, memory);
  for (int i = 0; i < 12; ++i)
    backend.submit(frame, settings, Priority::recording,
                   [&](const Result<Packet>& packet) { encoded += packet ? 1 : 0; });
  backend.drain();
  EXPECT_EQ(encoded, 12);
}

/// A change here changes every user's bytes: it must be meant.
TEST(Steps, GiveTheSameBytesOnEveryMachine) {
  const auto frame = make_frame(format_of("i420", 333, 187), Picture::scene);
  EXPECT_EQ(hash_of(reference_outcome(frame, {.filters = {Filters::kAuto}})), 3399790117U);
  EXPECT_EQ(hash_of(reference_outcome(frame, {.filters = {6, Denoiser::wavelet}})), 2152051232U);
  EXPECT_EQ(hash_of(reference_outcome(frame, {.codec = Codec::j2k, .lossless = true})),
            1205299806U);
  EXPECT_EQ(hash_of(reference_outcome(frame, {.max_bytes = 4000, .codec = Codec::j2k})),
            316890165U);
}

}  // namespace
}  // namespace mjpegd::test
