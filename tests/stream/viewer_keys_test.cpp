#include "server/stream/viewer_keys.h"

#include <gtest/gtest.h>

namespace mjpegd {
namespace {

constexpr std::string_view kCover = "width=100 height=100 fit=cover";

bool takes_admin(std::string_view streams_keys, std::string_view viewers_keys) {
  const Recipe streams = RecipePatch::parse(split_fields(streams_keys))->over(Recipe());
  const Recipe viewers = with_viewer_keys(streams, *parse_viewer_keys(split_fields(viewers_keys)));
  return shows_more(viewers, streams, {.width = 320, .height = 240});
}

TEST(ViewerKeys, ThoseThatNarrowAreForEveryViewer) {
  using Keys = std::pair<std::string_view, std::string_view>;
  for (const auto& [streams, viewers] :
       {Keys{"", "crop=off clock=on caption=mine"}, Keys{"width=100", "width=off"},
        Keys{"crop=100x100+20+20", "crop=100x100+20+20"},
        Keys{"crop=100x100+20+20", "crop=10x10+110+110 rotate=90"},
        Keys{"crop=100x100+20+20", "width=50 height=20 fit=cover"},
        Keys{"crop=320x240+0+0", "crop=off"}, Keys{kCover, "width=50"},
        Keys{kCover, "width=50 height=20"}, Keys{kCover, "width=50 height=20 fit=contain"},
        Keys{kCover, "crop=240x100+40+0"}, Keys{"clock=on caption=a", "clock=on caption=a"}})
    EXPECT_FALSE(takes_admin(streams, viewers)) << streams << " with " << viewers;
}

TEST(ViewerKeys, ThoseThatShowMoreAreTheAdmins) {
  using Keys = std::pair<std::string_view, std::string_view>;
  for (const auto& [streams, viewers] :
       {Keys{"crop=100x100+20+20", "crop=off"}, Keys{"crop=100x100+20+20", "crop=100x100+22+20"},
        Keys{"crop=100x100+20+20", "crop=10x10+0+0"}, Keys{"crop=400x100+0+0", "crop=off"},
        Keys{kCover, "width=off"}, Keys{kCover, "fit=contain"}, Keys{kCover, "crop=40x40+0+0"},
        Keys{kCover, "crop=off width=50"}, Keys{"clock=on", "clock=off"},
        Keys{"caption=a", "caption=off"}, Keys{"caption=a", "caption=b"}})
    EXPECT_TRUE(takes_admin(streams, viewers)) << streams << " with " << viewers;
}

}  // namespace
}  // namespace mjpegd
