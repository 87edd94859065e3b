#include "server/stream/key_layers.h"

#include <gtest/gtest.h>

namespace mjpegd {
namespace {

RecipePatch layer(std::string_view words) { return *RecipePatch::parse(split_fields(words)); }

TEST(KeyLayers, EachBeatsThoseBeforeItButNoneShedsTheMask) {
  const KeyLayers keys = {layer("quality=1 width=1 height=1 fps=1"),
                          layer("quality=2 width=2 height=2"), layer("quality=3 width=3 mask=off"),
                          layer("quality=4"), *parse_mask("1x1+0+0")};
  EXPECT_EQ(keys.recipe(), layer("quality=4 width=3 height=2 fps=1 mask=1x1+0+0").over(Recipe()));
}

TEST(KeyLayers, AnAdminsChangeLastsUntilTheConfigurationChangesThatKey) {
  KeyLayers keys = {.configured = layer("quality=50 width=100")};
  keys.change(layer("quality=60 width=200 fps=5"));
  keys.reconfigure({.configured = layer("quality=50 width=300")});
  EXPECT_EQ(keys.recipe(), layer("quality=60 width=300 fps=5").over(Recipe()));
}

TEST(KeyLayers, ANewCodecEndsTheChangesThatOnlyTheOldOneTakes) {
  KeyLayers keys;
  keys.change(layer("coding=compact quality=60"));
  keys.change(layer("codec=j2k lossless=on"));
  EXPECT_EQ(keys.admin, layer("quality=60 codec=j2k lossless=on"));
  keys.change(layer("codec=jpeg"));
  EXPECT_EQ(keys.admin, layer("quality=60 codec=jpeg"));
}

}  // namespace
}  // namespace mjpegd
