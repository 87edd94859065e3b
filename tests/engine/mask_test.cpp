#include "engine/keys/mask.h"

#include <gtest/gtest.h>

#include <random>

namespace mjpegd {
namespace {

TEST(Mask, ItsTextIsReadBack) {
  for (const char* text : {"1x2+3+4", "1x2+3+4,5x6+7+8@64x48"})
    EXPECT_EQ(show_mask(*parse_mask(text)), text);
  for (const char* text : {"", "@64x48", "1x1+0+0@", "1x1+64+0@64x48", "1x1+0+0@8x8,1x1+0+0"})
    EXPECT_FALSE(parse_mask(text)) << text;
}

TEST(Mask, OnlyAPictureOfItsShapeIsTaken) {
  const Mask mask = *parse_mask("8x8+0+0@1920x1080");
  EXPECT_TRUE(place_mask(mask, {.width = 1920, .height = 1088}));
  EXPECT_TRUE(place_mask(mask, {.width = 720, .height = 576, .pixel_aspect = {64, 45}}));
  EXPECT_TRUE(place_mask(mask, {.width = 1080, .height = 1920, .orientation = {90}}));
  EXPECT_TRUE(place_mask(mask, {.width = 1080, .height = 1920, .ignored_orientation = {90}}));
  EXPECT_FALSE(place_mask(mask, {.width = 1920, .height = 1100}));
  EXPECT_FALSE(place_mask(mask, {.width = 1080, .height = 1920}));
}

TEST(Mask, ScalingCoversEveryPixelThatItTouchesAndNoOther) {
  std::mt19937 random(1);
  const auto below = [&](int most) { return static_cast<int>(random() % most); };
  for (int round = 0; round < 1000; ++round) {
    const int from = 1 + below(kMaxSide);
    const int to = 1 + below(kMaxSide);
    const int start = below(from);
    const int end = start + 1 + below(from - start);
    const Mask mask = {{{{end - start, 1}, start, 0}}, Size{from, from}};
    const Rectangle placed = place_mask(mask, {.width = to, .height = to})->at(0);
    const int right = placed.x + placed.size.width;
    ASSERT_TRUE(placed.x * from <= start * to && (placed.x + 1) * from > start * to) << round;
    ASSERT_TRUE(right * from >= end * to && (right - 1) * from < end * to) << round;
  }
}

}  // namespace
}  // namespace mjpegd
