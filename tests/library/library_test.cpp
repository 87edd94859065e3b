#include <gtest/gtest.h>

#include <cstring>
#include <filesystem>
#include <thread>

#include "engine/keys/recipe_patch.h"
#include "library/mjpegd.h"
#include "library/planes.h"
#include "tests/support/footage.h"

namespace mjpegd::test {
namespace {

using Handle = std::unique_ptr<mjpegd_encoder, decltype(&mjpegd_destroy)>;
using Planes = std::vector<mjpegd_plane>;

Handle create(const std::string& keys) { return {mjpegd_create(keys.c_str()), mjpegd_destroy}; }

bool last_error_has(const char* text) { return std::strstr(mjpegd_last_error(), text) != nullptr; }

/// As outcome(): the bytes, or the message.
Bytes encoded(const Handle& encoder, const Planes& planes) {
  const unsigned char* bytes = nullptr;
  std::size_t size = 0;
  if (mjpegd_encode(encoder.get(), planes.data(), planes.size(), &bytes, &size) != 0)
    return outcome(Error{Error::Code::io, mjpegd_last_error()});
  return {bytes, bytes + size};
}

Planes planes_of(const Frame& frame) {
  Planes planes;
  for (int p = 0; p < frame.layout.plane_count; ++p) {
    const FrameLayout::Plane& plane = frame.layout.planes[p];
    planes.push_back({&frame.bytes[plane.offset], frame.bytes.size() - plane.offset, plane.stride});
  }
  return planes;
}

/// Moves each plane to memory of its own, which faults right after the last sample.
std::vector<std::shared_ptr<Frame>> scatter(const FrameLayout& layout, Planes& planes) {
  std::vector<std::shared_ptr<Frame>> homes;
  for (int p = 0; p < layout.plane_count; ++p) {
    const FrameLayout::Plane& plane = layout.planes[p];
    const std::size_t size = plane.stride * (plane.rows - 1) + plane.row_bytes;
    homes.push_back(guarded_frame(format_of("gray", 4096, static_cast<int>(size / 4096 + 1))));
    planes[p] = {std::memcpy(homes.back()->bytes.last(size).data(), planes[p].data, size), size,
                 plane.stride};
  }
  return homes;
}

TEST(Library, GivesTheReferenceBytesWhereverThePlanesLie) {
  for (unsigned seed = 0; seed < 60; ++seed) {
    Case given = random_case(seed, 200, 40);
    given.settings.tables.reset();  // No key gives those.
    SCOPED_TRACE(given.description);
    InputOptions input = spell_out(given.frame->format);
    input.stride = input.plane_height = 0;
    const Handle encoder = create("backend=CPU threads=2" + join_fields(show_options(input)) +
                                  join_fields(show_options(Recipe{.settings = given.settings})));
    ASSERT_TRUE(encoder) << mjpegd_last_error();
    const Bytes expected = reference_outcome(given.frame, given.settings);
    Planes planes = planes_of(*given.frame);
    EXPECT_EQ(encoded(encoder, planes), expected);
    const auto homes = scatter(given.frame->layout, planes);
    EXPECT_EQ(encoded(encoder, planes), expected);
  }
}

TEST(Library, DenoisesOverTimeThoughTheCallerOverwritesItsPlanes) {
  const Handle encoder = create("size=128x96 format=gray denoise=auto denoiser=temporal threads=1");
  const auto buffer = guarded_frame(format_of("gray", 128, 96));
  std::vector<Bytes> jpegs;
  for (const unsigned seed : {0, 1, 2, 3, 4, 5, 6, 7, 7}) {
    copy_pixels(*film(buffer->format, 8, seed, [](int, int x, int y) { return landscape(x, y); }),
                *buffer);
    jpegs.push_back(encoded(encoder, planes_of(*buffer)));
  }
  EXPECT_LT(jpegs[7].size(), jpegs[0].size() * 2 / 3);
  EXPECT_EQ(jpegs[8], jpegs[7]) << "a frame that comes twice";
}

TEST(Library, LendsPlanesOfOneBlockInAnyOrderAndCopiesOthers) {
  const auto frame = make_frame(format_of("i420", 64, 48), Picture::scene);
  library::PlaneImporter importer({frame->format, frame->layout});
  const std::uint8_t* start = frame->bytes.data();
  Planes planes = {{start, 3072}, {start + 3840, 768}, {start + 3072, 768}};
  EXPECT_EQ((*importer.frame_of(planes, [] {}))->bytes.data(), start);

  frame->format.pixels = find_pixel_format("yv12");
  EXPECT_EQ(encoded(create("size=64x48 range=full"), planes), reference_outcome(frame));

  planes[2].data = planes[1].data;
  EXPECT_NE((*importer.frame_of(planes, [] {}))->bytes.data(), start);
}

TEST(Library, CropsScalesAndTurns) {
  // Only the top left quarter of the crop is white.
  const auto frame = guarded_frame(format_of("gray", 160, 64));
  paint(*frame,
        [](int /*channel*/, int x, int y) { return x >= 32 && x < 96 && y < 32 ? 0xFFFF : 0; });
  const auto expected = guarded_frame(format_of("gray", 64, 128));
  paint(*expected, [](int /*channel*/, int x, int y) { return x >= 32 && y >= 64 ? 0xFFFF : 0; });
  const std::string keys = "size=160x64 format=gray threads=1 crop=128x64+32+0 ";
  EXPECT_EQ(encoded(create(keys + "rotate=90 flip=v"), planes_of(*frame)),
            reference_outcome(expected));

  const auto small = guarded_frame(format_of("gray", 24, 12));
  paint(*small, [](int /*channel*/, int /*x*/, int /*y*/) { return 0xFFFF; });
  EXPECT_EQ(encoded(create(keys + "crop=64x32+32+0 width=24"), planes_of(*frame)),
            reference_outcome(small));
}

TEST(Library, WithOneThreadStartsNoneAndTakesAnOverwrittenBuffer) {
  const auto threads = [] {
    return std::distance(std::filesystem::directory_iterator("/proc/self/task"), {});
  };
  const auto frame = make_frame(format_of("i420", 640, 64), Picture::scene);
  const auto before = threads();
  const Handle encoder = create("size=640x64 range=full backend=cpu threads=1");
  EXPECT_LE(threads(), before);
  for (std::size_t index = 0; index < 8; ++index) {
    frame->bytes[7001 * index] ^= 0xFF;
    EXPECT_EQ(encoded(encoder, planes_of(*frame)), reference_outcome(frame));
  }
}

TEST(Library, GivesAfterAResizeWhatANewEncoderWould) {
  // The matrix is guessed from the height, a mask is tied to a size, and a denoiser has a history.
  for (const std::string keys : {"", "mask=8x8+4+4", "width=16", "denoise=8 denoiser=temporal"}) {
    const Handle encoder = create("size=16x16 threads=1 " + keys);
    for (const Size size : {Size{64, 48}, Size{32, 720}, Size{33, 17}, Size{64, 48}}) {
      const auto frame = make_frame(format_of("i420", size.width, size.height), Picture::scene);
      ASSERT_EQ(mjpegd_resize(encoder.get(), size.width, size.height), 0) << mjpegd_last_error();
      EXPECT_EQ(encoded(encoder, planes_of(*frame)),
                encoded(create("size=" + show_size(size) + " " + keys), planes_of(*frame)))
          << keys;
    }
  }
}

TEST(Library, ARefusedSizeOrProfileChangesNothing) {
  const auto frame = make_frame(format_of("gray", 64, 48), Picture::scene);
  const Handle encoder = create("size=64x48 format=gray threads=1 crop=32x32+8+8");
  const Bytes before = encoded(encoder, planes_of(*frame));
  EXPECT_GE(mjpegd_memory_held(encoder.get()), before.size());
  EXPECT_LT(mjpegd_resize(encoder.get(), 16, 16), 0);
  EXPECT_TRUE(last_error_has("leaves the picture"));
  EXPECT_LT(mjpegd_resize(encoder.get(), -1, 16), 0);
  EXPECT_LT(mjpegd_resize(nullptr, 16, 16), 0);
  EXPECT_LT(mjpegd_set_metadata(encoder.get(), "II*", 4, "none", 4), 0);
  EXPECT_TRUE(last_error_has("icc_profile"));
  EXPECT_LT(mjpegd_set_metadata(encoder.get(), nullptr, 4, nullptr, 0), 0);
  EXPECT_EQ(encoded(encoder, planes_of(*frame)), before);
}

TEST(Library, RefusesKeysWithTheReason) {
  const std::vector<std::pair<std::string, const char*>> refusals = {
      {"size=off", "size is missing"},          {"qualty=1", "did you mean quality"},
      {"thread=1", "did you mean threads"},     {"quality=0", "give 1 to 100"},
      {"threads=0", "give 1 to 1024"},          {"backend=gpu2", "backend can't be"},
      {"clock", "clock is not in the library"}, {"size=8x8 crop=8x8+2+0", "leaves the picture"},
      {"fps=5", "fps is not in the library"},   {"clock", "clock is not in the library"},
      {"stride=16", "give each plane"},         {std::string(4096, ' '), "at most 4096 bytes"}};
  for (const auto& [keys, reason] : refusals) {
    EXPECT_FALSE(create("size=8x8 " + keys)) << keys;
    EXPECT_TRUE(last_error_has(reason)) << mjpegd_last_error();
  }
  EXPECT_EQ(mjpegd_create(nullptr), nullptr);
  EXPECT_TRUE(last_error_has("size is missing"));
  std::thread([] { EXPECT_STREQ(mjpegd_last_error(), ""); }).join();
  EXPECT_TRUE(create("size=8x8 width=off"));
  mjpegd_destroy(nullptr);
}

TEST(Library, DescribesPlanesAndTheLastPicture) {
  std::array<mjpegd_plane_shape, MJPEGD_MAX_PLANES> shapes{};
  ASSERT_EQ(mjpegd_plane_shapes("size=9x5 format=p010", shapes.data()), 2);
  EXPECT_EQ(std::tuple(shapes[1].rows, shapes[1].row_bytes, shapes[1].sample_bytes),
            std::tuple(3U, 20U, 2U));
  EXPECT_LT(mjpegd_plane_shapes("format=p010", shapes.data()), 0);
  EXPECT_TRUE(last_error_has("size is missing"));

  const Handle encoder = create("size=16x8 format=gray pixel_aspect=4/3 rotate=90");
  mjpegd_picture picture{};
  EXPECT_LT(mjpegd_last_picture(encoder.get(), &picture), 0);
  encoded(encoder, planes_of(*make_frame(format_of("gray", 16, 8), Picture::noise)));
  ASSERT_EQ(mjpegd_last_picture(encoder.get(), &picture), 0);
  EXPECT_EQ(std::tuple(picture.width, picture.height, picture.aspect_numerator,
                       picture.aspect_denominator),
            std::tuple(8, 16, 3, 4));
}

TEST(Library, RefusesBadPlanesAndGoesOn) {
  const auto frame = make_frame(format_of("gray", 8, 8), Picture::noise);
  const void* data = frame->bytes.data();
  const Handle encoder = create("size=8x8 format=gray");
  const std::vector<std::pair<Planes, const char*>> refusals = {
      {{{data, 64}, {data, 64}}, "plane_count can't be 2"},
      {{{nullptr, 64}}, "plane 0 has no data"},
      {{{data, 63}}, "8 rows need 64"},
      {{{data, 64, 7}}, "give 8 to 131072"},
      {{{data, 64, SIZE_MAX}}, "give 8 to 131072"}};
  for (const auto& [planes, reason] : refusals) {
    const unsigned char* bytes = frame->bytes.data();
    std::size_t size = 1;
    EXPECT_LT(mjpegd_encode(encoder.get(), planes.data(), planes.size(), &bytes, &size), 0);
    EXPECT_TRUE(last_error_has(reason)) << mjpegd_last_error();
    EXPECT_TRUE(bytes == nullptr && size == 0);
  }
  EXPECT_LT(mjpegd_encode(nullptr, nullptr, 0, nullptr, nullptr), 0);
  EXPECT_TRUE(last_error_has("NULL"));
  encoded(create("size=8x8 format=gray max_bytes=10"), {{data, 64}});
  EXPECT_TRUE(last_error_has("raise max_bytes"));
  EXPECT_EQ(encoded(encoder, {{data, 64}}), reference_outcome(frame));
}

}  // namespace
}  // namespace mjpegd::test
