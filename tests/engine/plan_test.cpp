#include "engine/plan.h"

#include <gtest/gtest.h>

#include <random>

#include "engine/keys/recipe_patch.h"
#include "engine/period.h"
#include "tests/support/failure.h"

namespace mjpegd {
namespace {

using Route = Plan::Route;

const FrameFormat kCameraJpeg = {.width = 1920, .height = 1080, .jpeg = Jpeg::passable};

Plan plan_of(const std::string& words, const FrameFormat& format = kCameraJpeg) {
  return plan(RecipePatch::parse(split_fields(words))->over(Recipe()), format);
}

TEST(Plan, PassesAJpegUnlessAKeyBearsOnItsPicture) {
  for (const char* words : {"", "fps=5 idle_fps=1", "square_pixels=on", "quality=auto"})
    EXPECT_EQ(plan_of(words).route, Route::pass) << words;
  for (const char* words : {"clock=on", "mask=1x1+0+0 caption=a fps=5"})
    EXPECT_EQ(plan_of(words).route, Route::splice) << words;
  for (const char* words : {"quality=80", "clock=on width=8", "mask=1x1+0+0 passthrough=off"})
    EXPECT_EQ(plan_of(words).route, Route::encode) << words;
  FrameFormat interlaced = kCameraJpeg;
  interlaced.interlacing = Interlacing::top_field_first;
  EXPECT_TRUE(plan_of("", interlaced).preparation.deinterlace);
  EXPECT_EQ(plan_of("", interlaced).route, Route::encode);
  EXPECT_EQ(plan_of("deinterlace=off", interlaced).route, Route::pass);
}

TEST(Plan, ShrinksWhileDecodingOnlyWhereNoKeyIsInTheWholePicturesPixels) {
  EXPECT_EQ(plan_of("width=480").conversion.shrink, 4);
  EXPECT_EQ(plan_of("width=480 mask=1x1+0+0").conversion.shrink, 4);
  EXPECT_EQ(plan_of("width=481").conversion.shrink, 2);
  EXPECT_EQ(plan_of("width=480 crop=1920x1000+0+0").conversion.shrink, 1);
}

TEST(Plan, NamesWhyItRefuses) {
  EXPECT_TRUE(fails_with(plan_of("crop=2000x10+0+0").checked(), Error::Code::bad_option, "within"));
  EXPECT_TRUE(fails_with(plan_of("levels=auto").checked(), Error::Code::bad_option, "grey"));
}

TEST(Plan, KeepsACamerasTablesUnlessAKeyRules) {
  auto tables = std::make_shared<jpeg::QuantizationTables>();
  tables->quality = 93;
  const FrameStamp stamp = {.camera_tables = tables};
  EXPECT_EQ(plan_of("clock=on").settings_for(stamp, {}).tables, *tables);
  for (const char* words : {"quality=80", "bitrate=1M", "codec=j2k"})
    EXPECT_FALSE(plan_of(words).settings_for(stamp, {}).tables) << words;
}

TEST(PlanCache, PlansOnlyWhenTheRecipeOrTheFormatChanges) {
  PlanCache plans;
  const std::shared_ptr<const Plan> first = plans.get({}, kCameraJpeg);
  EXPECT_EQ(plans.get({}, kCameraJpeg), first);
  EXPECT_EQ(plans.get({.passthrough = false}, kCameraJpeg)->route, Route::encode);
  EXPECT_EQ(plans.get({.passthrough = false}, {.width = 8, .height = 8})->geometry.output.width, 8);
}

TEST(Plan, WhateverTheKeysItHidesTheMaskAndStaysWithinThePicture) {
  int encoded = 0;
  for (unsigned seed = 0; seed < 3000; ++seed) {
    std::mt19937 random(seed);
    const auto upto = [&](int most) { return 1 + static_cast<int>(random() % most); };
    const auto part = [&] { return show_rectangle({{upto(200), upto(200)}, upto(60), upto(60)}); };
    std::string words;
    for (const std::string& word :
         {"crop=" + part(), "mask=" + part(), concat("width=", upto(300)),
          concat("height=", upto(300)), concat("rotate=", 90 * upto(3)), concat("fps=", upto(60)),
          concat("fit=cover"), concat("square_pixels=on"), concat("idle_fps=1"),
          concat("denoise=5 denoiser=temporal"), concat("stabilize=on"), concat("codec=j2k")}) {
      if (upto(4) == 1) words += " " + word;
    }
    const FrameFormat format = {.pixels = find_pixel_format(upto(2) == 1 ? "i420" : "i422"),
                                .width = upto(900),
                                .height = upto(900),
                                .pixel_aspect = {upto(2), 1},
                                .jpeg = upto(2) == 1 ? Jpeg::passable : Jpeg::no,
                                .orientation = {90 * (upto(4) - 1)}};
    SCOPED_TRACE(concat("seed ", seed, ":", words));
    const Plan made = plan_of(words, format);
    const Recipe& recipe = made.recipe;
    ASSERT_EQ(made.preparation.mask, recipe.mask);
    ASSERT_EQ(made.conversion.mask, recipe.mask);
    ASSERT_LE(period_of(format.rate), period_of(made.rate));
    ASSERT_EQ(made.route == Route::refuse, !made.refusal.message.empty());
    if (made.route == Route::refuse) continue;

    const FrameFormat upright = upright_format(format);
    const Geometry& geometry = made.geometry;
    const Rectangle whole = {{upright.width, upright.height}};
    ASSERT_TRUE(whole.contains(geometry.window));
    if (made.route != Route::encode) {
      ASSERT_TRUE(format.jpeg == Jpeg::passable && !made.filters.any());
      ASSERT_EQ(made.route == Route::pass, recipe.mask.empty());
      ASSERT_EQ(geometry.output, whole.size);
      continue;
    }
    ++encoded;
    if (const int shrink = made.conversion.shrink; shrink > 1) {
      ASSERT_GE(geometry.window.size.width / shrink, geometry.scaled.width);
      ASSERT_GE(geometry.window.size.height / shrink, geometry.scaled.height);
    }
    ASSERT_TRUE(made.reshapes || geometry.output == whole.size);
  }
  EXPECT_GT(encoded, 1500);
}

}  // namespace
}  // namespace mjpegd
