#include "proto/jpeg_patch.h"

#include <gtest/gtest.h>

#include <algorithm>
#include <array>
#include <optional>

#include "tests/support/frames.h"
#include "tests/support/turbo.h"

namespace mjpegd::test {
namespace {

/// What a viewer that has `older` is sent for `newer`.
Bytes message_between(const Bytes& older, const Bytes& newer) {
  const auto difference = jpeg_patch::Difference::between(older, newer);
  if (!difference) return newer;
  Bytes patch(difference->patch_size());
  difference->write_patch(patch.data());
  return patch;
}

Bytes received(const Bytes& older, const Bytes& message) {
  if (!jpeg_patch::is_patch(message)) return message;
  Bytes jpeg(*jpeg_patch::patched_size(older, message));
  jpeg_patch::apply(older, message, jpeg.data());
  return jpeg;
}

void scribble(Frame& frame, Random& random) {
  const int x = between(random, 0, frame.format.width - 1);
  const int y = between(random, 0, frame.format.height - 1);
  set_sample(frame, 0, x, y, between(random, 0, 65535));
}

TEST(JpegPatch, AViewerHasThePlainPixelsWhateverHappensBetweenItsFrames) {
  Turbo turbo;
  Bytes shown;
  int patches = 0;
  // Each case has another size, format and settings, as after new keys, a card or a new rung.
  for (unsigned seed = 0; seed < 60; ++seed) {
    Random random(seed);
    const Case drawn = random_case(seed, 200, 70);
    SCOPED_TRACE(drawn.description);
    Settings patchable = drawn.settings;
    patchable.patchable = true;
    for (int frame = 0; frame < 5; ++frame) {
      for (int skipped = between(random, 0, 3); skipped > 0; --skipped)
        scribble(*drawn.frame, random);
      const Bytes plain = reference_outcome(drawn.frame, drawn.settings);
      // A camera's JPEGs come as they are, with restart markers or without.
      const Bytes sent = seed % 4 == 0 ? plain : reference_outcome(drawn.frame, patchable);
      const std::optional<Turbo::Decoded> expected = turbo.decode(plain);
      if (!expected) {
        EXPECT_EQ(sent, plain) << "both are over max_bytes";
        continue;
      }
      if (patchable.max_bytes > 0) {
        EXPECT_LE(std::ssize(sent), patchable.max_bytes);
      }
      const Bytes message = message_between(shown, sent);
      EXPECT_LE(message.size(), sent.size());
      patches += jpeg_patch::is_patch(message) ? 1 : 0;
      shown = received(shown, message);
      ASSERT_EQ(shown, sent);
      const std::optional<Turbo::Decoded> decoded = turbo.decode(shown);
      ASSERT_TRUE(decoded);
      ASSERT_EQ(decoded->planes, expected->planes);
    }
  }
  EXPECT_GT(patches, 150);
}

TEST(JpegPatch, ASmallChangeTakesOneIntervalUnderEveryCoding) {
  for (const Settings& settings :
       {Settings{.patchable = true}, Settings{.coding = Coding::compact, .patchable = true},
        Settings{.max_bytes = 1'000'000, .patchable = true}}) {
    const auto frame = make_frame(format_of("gray", 320, 240), Picture::noise);
    const Bytes older = reference_outcome(frame, settings);
    EXPECT_EQ(message_between(older, older), Bytes{0});
    for (int x = 0; x < 8; ++x) set_sample(*frame, 0, x, 9, 0);
    const Bytes patch = message_between(older, reference_outcome(frame, settings));
    EXPECT_GT(patch.size(), 1U);
    EXPECT_LT(patch.size(), older.size() / 200);
  }
}

TEST(JpegPatch, AnyBytesComeBackHoweverTheirMarkersLie) {
  constexpr std::array<std::uint8_t, 6> kBytes = {0xFF, 0xFF, 0xD0, 0xD1, 0x00, 0x55};
  Random random(1);
  const auto any_byte = [&] { return kBytes.at(between(random, 0, 5)); };
  for (int round = 0; round < 2000; ++round) {
    Bytes older(between(random, 1, 300));
    std::ranges::generate(older, any_byte);
    Bytes newer = older;
    for (int edits = between(random, 0, 3); edits > 0; --edits)
      newer.at(random() % newer.size()) = any_byte();
    newer.resize(std::max(1, static_cast<int>(newer.size()) + between(random, -2, 2)), any_byte());
    older[0] = newer[0] = 0xFF;
    const Bytes message = message_between(older, newer);
    EXPECT_LE(message.size(), newer.size());
    ASSERT_EQ(received(older, message), newer);
  }
}

TEST(JpegPatch, ABadPatchIsRefused) {
  const Bytes older = {0xFF, 1, 2, 3};
  const Bytes sound = {0, 1, 0, 0, 0, 2, 0, 0, 0, 1, 0, 0, 0, 9};
  EXPECT_EQ(received(older, sound), (Bytes{0xFF, 9, 3}));
  for (std::size_t size = 2; size < sound.size(); ++size)
    EXPECT_FALSE(jpeg_patch::patched_size(older, std::span(sound).first(size))) << size;
  for (std::size_t place = 0; place + 1 < sound.size(); ++place) {
    Bytes bad = sound;
    bad[place] = 0xFF;
    EXPECT_FALSE(jpeg_patch::patched_size(older, bad)) << place;
  }
  EXPECT_FALSE(jpeg_patch::patched_size(older, {}));
}

}  // namespace
}  // namespace mjpegd::test
