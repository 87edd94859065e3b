#include <gtest/gtest.h>

#include <algorithm>
#include <atomic>
#include <mutex>

#include "backends/cuda/cuda_backend.h"
#include "backends/cuda/module/launch.h"
#include "tests/cuda/emulator.h"
#include "tests/support/frames.h"

namespace mjpegd::test {
namespace {

class EmulatedCuda : public testing::Test {
 protected:
  Result<std::unique_ptr<Backend>> open(cuda::Policy policy = cuda::Policy::every_frame) {
    const auto fallback = [this] {
      return std::make_unique<cpu::CpuBackend>(cpu::best_kernels(), 1, tuning_);
    };
    const auto hear = [this](const std::string& warning) {
      const std::scoped_lock lock(mutex_);
      warnings_ += warning;
    };
    cuda::cuda_module().use(cuda::kRuntime);
    return cuda::make_backend(fallback, policy, hear, hear);
  }

  std::unique_ptr<Backend> start(const Machine& machine,
                                 cuda::Policy policy = cuda::Policy::every_frame) {
    emulate(machine);
    warnings_.clear();
    return std::move(*open(policy));
  }

  /// Submits the frame `count` times at once, and says how many came back right. Ends the back end.
  static int right_of(int count, std::unique_ptr<Backend> backend, const Case& job) {
    const Bytes expected = reference_outcome(job.frame, job.settings);
    std::atomic<int> right = 0;
    for (int i = 0; i < count; ++i) {
      backend->submit(
          job.frame, job.settings, Priority::recording,
          [&](const Result<Packet>& packet) { right += outcome(packet) == expected ? 1 : 0; });
    }
    backend.reset();
    return right;
  }

  void TearDown() override { EXPECT_EQ(live_resources(), 0); }

  Tuning tuning_ = {.gpu_block = {1, 1}};  ///< Each start runs steps, and this is the quickest.
  std::mutex mutex_;
  std::string warnings_;
};

/// In a pooled buffer, with a survey, and too large for the first guess at its size: every call.
Case demanding_case() {
  const FrameFormat format = format_of("i420", 32, 16);
  const auto frame = *FramePool(format, *lay_out(format), 0).acquire();
  std::ranges::copy(make_frame(format, Picture::noise)->bytes, frame->bytes.begin());
  return {frame, {.quality = 95, .coding = Coding::compact}, ""};
}

class EmulatedOrder : public EmulatedCuda, public testing::WithParamInterface<Order> {};

TEST_P(EmulatedOrder, GivesTheReferencesBytes) {
  const auto backend = start({.order = GetParam()});
  const unsigned first = 150 * static_cast<unsigned>(GetParam());
  for (unsigned seed = first; seed < first + 150; ++seed) {
    const auto [frame, settings, description] = random_case(seed, 400, 60);
    ASSERT_EQ(outcome(encode(*backend, frame, settings)), reference_outcome(frame, settings))
        << description;
  }
  EXPECT_EQ(warnings_, "");
}

TEST_P(EmulatedOrder, FiltersAndCodesJpeg2000AsTheReference) {
  const auto order = static_cast<unsigned>(GetParam());
  tuning_.gpu_block = std::array{Tuning().gpu_block, Size{64, 1}, Size{7, 3}}[order];
  const auto backend = start({.order = GetParam()});
  for (unsigned seed = 40 * order; seed < 40 * order + 40; ++seed) {
    const auto [frame, settings, description] = random_stepped_case(seed, 150, 70);
    ASSERT_EQ(outcome(encode(*backend, frame, settings)), reference_outcome(frame, settings))
        << description;
  }
  EXPECT_EQ(warnings_, "");
}

TEST_P(EmulatedOrder, LoadsEveryFormatWithVectors) {
  const auto backend = start({.order = GetParam()});
  for (const PixelFormat& pixels : pixel_formats()) {
    for (const Range range : {Range::full, Range::limited}) {
      const auto frame = guarded_frame(
          {&pixels, 75, 21, 320, 32, range, range == Range::full ? Matrix::bt601 : Matrix::bt709});
      std::ranges::generate(frame->bytes, [random = Random(pixels.depth)]() mutable {
        return static_cast<std::uint8_t>(random());
      });
      ASSERT_EQ(outcome(encode(*backend, frame)), reference_outcome(frame)) << pixels.name;
    }
  }
}

TEST_P(EmulatedOrder, SumsMoreTilesThanABlockHasThreads) {
  const auto backend = start({.order = GetParam()});
  for (const int restart : {0, 1, 32}) {
    const auto frame = make_frame(format_of("gray", 1024, restart == 0 ? 512 : 24), Picture::scene);
    ASSERT_EQ(outcome(encode(*backend, frame, {.restart = restart})),
              reference_outcome(frame, {.restart = restart}));
  }
}

std::string order_name(const testing::TestParamInfo<Order>& order) {
  return std::array{"forward", "reversed", "shuffled"}[order.index];
}

INSTANTIATE_TEST_SUITE_P(, EmulatedOrder,
                         testing::Values(Order::forward, Order::reversed, Order::shuffled),
                         order_name);

TEST_F(EmulatedCuda, LosesNoFrameWhicheverCallOfItsStepsFails) {
  const Case job = {make_frame(format_of("gray", 5, 4), Picture::noise),
                    {.max_bytes = 110, .filters = {8}, .codec = Codec::j2k},
                    ""};
  int call = 0;
  do {
    auto backend = start({});
    fail_call(call++, cudaErrorLaunchFailure);
    ASSERT_EQ(right_of(1, std::move(backend), job), 1) << "call " << call;
  } while (failure_happened());
  EXPECT_GT(call, 30);
}

TEST_F(EmulatedCuda, LosesNoFrameWhicheverCallFails) {
  for (const cudaError_t error : {cudaErrorMemoryAllocation, cudaErrorLaunchFailure}) {
    for (const int frames : {1, 9}) {
      int call = 0;
      do {
        auto backend = start({});
        fail_call(call, error);
        ASSERT_EQ(right_of(frames, std::move(backend), demanding_case()), frames)
            << "call " << call;
        ASSERT_EQ(live_resources(), 0) << "call " << call;
        call += frames;
      } while (failure_happened());
      EXPECT_GT(call, 30);
    }
  }
}

TEST_F(EmulatedCuda, StartsOrSaysWhyNotWhicheverCallFails) {
  int refusals = 0;
  int call = 0;
  do {
    emulate({});
    fail_call(call++, cudaErrorLaunchFailure);
    if (const auto backend = open(); !backend) {
      EXPECT_NE(backend.error().message.find("emulated failure"), std::string::npos);
      ++refusals;
    }
    ASSERT_EQ(live_resources(), 0);
  } while (failure_happened());
  EXPECT_GT(refusals, 20);
}

TEST_F(EmulatedCuda, TellsOfAFailedDeviceAndStopsUsingIt) {
  const auto backend = start({});
  const Case job = demanding_case();
  EXPECT_EQ(backend->status(), "cuda, Emulated GPU");
  fail_call(12, cudaErrorLaunchFailure);
  EXPECT_TRUE(encode(*backend, job.frame));
  const int launches = launches_on(0);
  EXPECT_TRUE(encode(*backend, job.frame));
  EXPECT_EQ(launches_on(0), launches);
  EXPECT_NE(backend->status().find("GPU 0 failed"), std::string::npos) << backend->status();
  EXPECT_GT(backend->moved_frames(), 0U);
  EXPECT_EQ(backend->status().find("moved"), std::string::npos) << "a label must not hold a count";
  EXPECT_NE(warnings_.find("encoded on the CPU"), std::string::npos) << warnings_;
}

TEST_F(EmulatedCuda, TriesTheDeviceAgainAfterItRanOutOfMemory) {
  const auto backend = start({});
  const Case job = demanding_case();
  fail_call(3, cudaErrorMemoryAllocation);
  EXPECT_TRUE(encode(*backend, job.frame));
  const int launches = launches_on(0);
  for (int i = 0; i < cuda::kFramesBeforeRetry; ++i) ASSERT_TRUE(encode(*backend, job.frame));
  EXPECT_EQ(launches_on(0), launches);
  EXPECT_TRUE(encode(*backend, job.frame));
  EXPECT_GT(launches_on(0), launches);
  EXPECT_NE(backend->status().find("ran out of memory"), std::string::npos) << backend->status();
}

TEST_F(EmulatedCuda, GoesOnWithTheDeviceThatIsLeft) {
  auto backend = start({.devices = 2});
  EXPECT_EQ(backend->status(), "cuda, 2 GPUs: Emulated GPU, Emulated GPU");
  const Case job = demanding_case();
  fail_call(0, cudaErrorLaunchFailure);
  EXPECT_TRUE(encode(*backend, job.frame));
  EXPECT_TRUE(backend->status().starts_with("cuda, Emulated GPU; GPU")) << backend->status();
  const int launches = launches_on(0) + launches_on(1);
  EXPECT_EQ(right_of(20, std::move(backend), job), 20);
  EXPECT_GE(launches_on(0) + launches_on(1), launches + 20 * 4);
}

TEST_F(EmulatedCuda, PinsABufferOnceAndForItsLifetime) {
  const auto backend = start({});
  Case job = demanding_case();
  for (int i = 0; i < 3; ++i) EXPECT_TRUE(encode(*backend, job.frame));
  EXPECT_EQ(registered_buffers(), 1);
  job.frame.reset();
  EXPECT_EQ(registered_buffers(), 0);
}

TEST_F(EmulatedCuda, AutoTouchesADeviceOnlyForLargeFramesAndOnlyTheFirst) {
  const auto backend = start({.devices = 2}, cuda::Policy::where_it_pays);
  EXPECT_TRUE(encode(*backend, make_frame(format_of("gray", 160, 120), Picture::flat)));
  EXPECT_EQ(launches_on(0), 0);
  EXPECT_NE(backend->status().find("large frames will start a GPU"), std::string::npos);
  const auto large = make_frame(format_of("gray", 640, 480), Picture::flat);
  const auto pooled = *FramePool(large->format, large->layout, 0).acquire();
  // A frame that the GPU encodes gets pinned, and the CPU's frames before it don't.
  for (int tries = 0; tries < 100'000 && registered_buffers() == 0; ++tries)
    ASSERT_TRUE(encode(*backend, pooled));
  EXPECT_EQ(registered_buffers(), 1);
  EXPECT_EQ(launches_on(1), 0);
}

TEST_F(EmulatedCuda, AutoGivesTheRightBytesOnAWrongDevice) {
  const Case job = {make_frame(format_of("gray", 640, 480), Picture::scene), {}, ""};
  const auto backend = start({.corrupts = true}, cuda::Policy::where_it_pays);
  const Bytes expected = reference_outcome(job.frame);
  const auto refused = [&] { return backend->status().find("differ from") != std::string::npos; };
  for (int tries = 0; tries < 100'000 && !refused(); ++tries)
    ASSERT_EQ(outcome(encode(*backend, job.frame)), expected);
  EXPECT_TRUE(refused());
}

TEST_F(EmulatedCuda, AutoStaysOnTheCpuIfCudaFindsNoDevice) {
  const Case job = {make_frame(format_of("gray", 640, 480), Picture::scene), {}, ""};
  auto backend = start({.devices = 0}, cuda::Policy::where_it_pays);
  const Bytes expected = reference_outcome(job.frame);
  const auto searching = [&] { return backend->status().find("will start") != std::string::npos; };
  for (int tries = 0; tries < 100'000 && searching(); ++tries)
    ASSERT_EQ(outcome(encode(*backend, job.frame)), expected);
  EXPECT_EQ(right_of(2, std::move(backend), job), 2);
  EXPECT_NE(warnings_.find("no GPU is used, since there is no NVIDIA driver"), std::string::npos);
}

TEST_F(EmulatedCuda, RefusesAMachineWithNoDriverOrAWrongDevice) {
  emulate({.devices = 0});
  EXPECT_NE(open().error().message.find("no NVIDIA driver"), std::string::npos);
  EXPECT_EQ(warnings_, "");
  emulate({.corrupts = true});
  EXPECT_NE(open().error().message.find("differ from the reference"), std::string::npos);
  EXPECT_NE(warnings_, "");
}

}  // namespace
}  // namespace mjpegd::test
