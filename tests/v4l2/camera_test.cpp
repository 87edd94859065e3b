#include "server/sources/v4l2/camera.h"

#include <gtest/gtest.h>

#include "encoder/base/text.h"
#include "engine/keys/recipe_patch.h"
#include "tests/support/failure.h"
#include "tests/support/frames.h"
#include "tests/v4l2/fake_capture_card.h"

namespace mjpegd {
namespace {

constexpr std::size_t kSmallRawBytes = std::size_t{64} * 48 * 2;

class Webcam : public testing::Test {
 protected:
  test::FakeWebcam& start(const Fields& keys = {}) {
    test::FakeWebcam& device = plug<test::FakeWebcam>(keys);
    EXPECT_TRUE(begin());
    return device;
  }

  template <class Fake = test::FakeCaptureCard>
  Fake& plug(const Fields& keys = {}) {
    auto made = std::make_unique<Fake>();
    Fake& device = *made;
    camera_.reset();
    camera_ = std::make_unique<v4l2::Camera>(
        std::move(made), v4l2::Camera::Setup{.options = RecipePatch::parse(keys)->options().input,
                                             .stop = stop_,
                                             .patience = std::chrono::milliseconds(0)});
    return device;
  }

  Result<> begin() { return camera_->start(); }
  Result<std::shared_ptr<Frame>> next() { return camera_->next(); }
  v4l2::Camera& camera() { return *camera_; }
  void close() { camera_.reset(); }

 private:
  StopFlag stop_ = false;
  std::unique_ptr<v4l2::Camera> camera_;
};

TEST_F(Webcam, TakesARawModeUnlessOnlyJpegIsFastEnough) {
  EXPECT_EQ(start().format.pixelformat, V4L2_PIX_FMT_YUYV);
  EXPECT_EQ(start({{"size", "128x96"}}).format.pixelformat, V4L2_PIX_FMT_MJPEG);
  EXPECT_EQ(start({{"size", "128x96"}, {"rate", "5"}}).format.pixelformat, V4L2_PIX_FMT_YUYV);
  EXPECT_EQ(start({{"format", "mjpeg"}}).format.pixelformat, V4L2_PIX_FMT_MJPEG);
  EXPECT_EQ(start({{"size", "120x90"}}).format.width, 128U);
}

TEST_F(Webcam, H264IsTakenOnlyIfThereIsNothingElse) {
  plug<test::FakeWebcam>().formats = {V4L2_PIX_FMT_H264, V4L2_PIX_FMT_MJPEG};
  ASSERT_TRUE(begin());
  EXPECT_EQ(camera().ffmpeg_format(), nullptr);

  auto& device = plug<test::FakeWebcam>({{"size", "128x96"}});
  device.formats = {V4L2_PIX_FMT_VP9, V4L2_PIX_FMT_H264};
  ASSERT_TRUE(begin());
  ASSERT_NE(camera().ffmpeg_format(), nullptr);
  EXPECT_STREQ(camera().ffmpeg_format()->demuxer, "h264");
  EXPECT_EQ(device.format.pixelformat, V4L2_PIX_FMT_H264);
  EXPECT_EQ(device.format.width, 128U);
  device.shots.push_back({"coded bytes"});
  EXPECT_EQ(text_of(camera().next_buffer()->planes[0]), "coded bytes");
}

TEST_F(Webcam, SwapRgbReadsTheOtherOrderThanTheDriverNames) {
  test::FakeCaptureCard& card = plug({{"format", "rgb24"}, {"swap_rgb", "on"}});
  card.formats = {V4L2_PIX_FMT_BGR24, V4L2_PIX_FMT_RGB24};
  ASSERT_TRUE(begin());
  EXPECT_EQ(card.format.pixelformat, V4L2_PIX_FMT_RGB24);
  card.shots.push_back({std::string(2 * kSmallRawBytes, 'a')});
  const auto frame = next();
  ASSERT_TRUE(frame);
  EXPECT_EQ((*frame)->format.pixels, find_pixel_format("bgr24"));
}

TEST_F(Webcam, MjpgIsTakenBeforeJpeg) {
  auto& device = plug<test::FakeWebcam>();
  device.formats = {V4L2_PIX_FMT_JPEG, V4L2_PIX_FMT_MJPEG};
  ASSERT_TRUE(begin());
  EXPECT_EQ(device.format.pixelformat, V4L2_PIX_FMT_MJPEG);
}

TEST_F(Webcam, TheFormatOfAPipelineIsKeptUnlessAnotherIsAskedFor) {
  const auto format_taken = [this](std::uint32_t capabilities, const Fields& keys) {
    test::FakeCaptureCard& card = plug(keys);
    card.capabilities = capabilities;
    EXPECT_TRUE(begin());
    return card.format.pixelformat;
  };
  EXPECT_EQ(format_taken(0, {}), V4L2_PIX_FMT_NV12);
  EXPECT_EQ(format_taken(V4L2_CAP_IO_MC, {}), V4L2_PIX_FMT_YUYV);
  EXPECT_EQ(format_taken(V4L2_CAP_IO_MC, {{"format", "nv12"}}), V4L2_PIX_FMT_NV12);
}

TEST_F(Webcam, ARefusedModeGivesWayToTheCurrentOne) {
  struct Refusal {
    unsigned long call;
    int error;
    bool of_all = false;
  };
  for (const Refusal refusal :
       {Refusal{VIDIOC_S_FMT, EINVAL}, Refusal{VIDIOC_S_FMT, EINVAL, true},
        Refusal{VIDIOC_STREAMON, EINVAL}, Refusal{VIDIOC_STREAMON, EPIPE}}) {
    test::FakeCaptureCard& card = plug({{"size", "128x96"}});
    card.refusing_call = refusal.call;
    card.refusal = refusal.error;
    card.refuses_all = refusal.of_all;
    ASSERT_TRUE(begin());
    card.shots.push_back({std::string(kSmallRawBytes, 'a')});
    const auto frame = next();
    ASSERT_TRUE(frame);
    EXPECT_EQ((*frame)->format.pixels, find_pixel_format("yuyv"));
    EXPECT_EQ((*frame)->format.width, 64);
  }
}

TEST_F(Webcam, AFullBusIsNotHiddenByAnotherMode) {
  test::FakeCaptureCard& card = plug();
  card.refusing_call = VIDIOC_STREAMON;
  card.refusal = ENOSPC;
  EXPECT_TRUE(fails_with(begin(), Error::Code::io, "USB bus is full"));
}

TEST_F(Webcam, AnAnalogueCardFollowsTheStandardThatItSenses) {
  const auto outcome = [this](v4l2_std_id sensed) {
    test::FakeCaptureCard& card = plug();
    card.sensed = sensed;
    EXPECT_TRUE(begin());
    return std::pair<v4l2_std_id, int>(card.standard, card.format.height);
  };
  EXPECT_EQ(outcome(V4L2_STD_PAL), std::pair(V4L2_STD_PAL, 576));
  EXPECT_EQ(outcome(V4L2_STD_525_60), std::pair(V4L2_STD_NTSC_M, 480));
  EXPECT_EQ(outcome(V4L2_STD_UNKNOWN), std::pair(V4L2_STD_NTSC_M, 48));
}

TEST_F(Webcam, FramesHaveTheRateAndTheColoursThatWereGranted) {
  start({{"size", "128x96"}, {"rate", "30"}, {"format", "yuyv"}})
      .shots.push_back({std::string(4 * kSmallRawBytes, 'a')});
  const auto frame = next();
  ASSERT_TRUE(frame);
  EXPECT_EQ((*frame)->format.rate, (Ratio{5, 1}));
  EXPECT_EQ((*frame)->format.range, Range::limited);
  EXPECT_EQ((*frame)->format.matrix, Matrix::bt601);
}

TEST_F(Webcam, JpegsLoseTheirPaddingAndDamagedOnesCostOnlyThemselves) {
  const std::string jpeg(text_of(test::reference_outcome(
      test::make_frame(test::format_of("i422", 64, 48), test::Picture::scene))));
  start({{"format", "mjpeg"}}).shots = {{jpeg.substr(0, jpeg.size() - 10)},
                                        {jpeg, V4L2_BUF_FLAG_ERROR},
                                        {""},
                                        {jpeg + std::string(999, '\0')}};
  for (const char* cause : {"cut short", "came damaged", "lost its start"}) {
    const auto frame = next();
    ASSERT_TRUE(fails_with(frame, Error::Code::bad_frame, cause));
    EXPECT_TRUE(frame.error().one_frame);
  }
  const auto frame = next();
  ASSERT_TRUE(frame);
  EXPECT_EQ((*frame)->format.jpeg, Jpeg::passable);
  EXPECT_TRUE(text_of((*frame)->bytes) == jpeg);
}

TEST_F(Webcam, RawFramesAreUncopiedUntilTheDriverRunsShortAndOutliveIt) {
  test::FakeWebcam& device = start();
  std::vector<std::shared_ptr<Frame>> held;
  for (std::size_t index = 0; index < 20; ++index) {
    device.shots.push_back({std::string(kSmallRawBytes, static_cast<char>(index))});
    const auto frame = next();
    ASSERT_TRUE(frame);
    held.push_back(*frame);
    EXPECT_EQ(std::ranges::count(device.buffers, (*frame)->bytes.data()), index < 3 ? 1 : 0);
    EXPECT_FALSE(device.queued.empty());
  }
  close();
  for (std::size_t index = 0; index < held.size(); ++index)
    EXPECT_EQ(std::ranges::count(held[index]->bytes, index), kSmallRawBytes);
}

TEST_F(Webcam, AShortRawFrameIsDropped) {
  start().shots.push_back({std::string(kSmallRawBytes - 1, 'a')});
  EXPECT_TRUE(fails_with(next(), Error::Code::bad_frame, "cut short"));
}

TEST_F(Webcam, AStallAndAnUnpluggingAreErrorsWithACure) {
  start();
  EXPECT_TRUE(fails_with(next(), Error::Code::io, "gave no picture"));
  start().unplugged = true;
  EXPECT_TRUE(fails_with(next(), Error::Code::io, "plug the camera in"));
}

}  // namespace
}  // namespace mjpegd
