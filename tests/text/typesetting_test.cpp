#include <gtest/gtest.h>
#include <malloc.h>

#include <algorithm>
#include <string>

#include "server/modules/modules.h"

namespace mjpegd {
namespace {

Result<std::shared_ptr<const TextLine>> typeset(std::string_view text, int height, int least_height,
                                                int width) {
  return (*load_text("the test"))->typeset(text, height, least_height, width);
}

std::int64_t heap_in_use() {
  const struct mallinfo2 heap = mallinfo2();
  return static_cast<std::int64_t>(heap.uordblks + heap.hblkhd);
}

TEST(Typesetting, KeepsABoundedAmountHoweverManySizesItHasSet) {
  const std::string text = "ABCDEFGHIJKLMNOPQRSTUVWXYZ abcdefghijklmnopqrstuvwxyz";
  if (!typeset(text, 20, 11, 16384)) GTEST_SKIP() << "there is no font";
  const std::int64_t before = heap_in_use();
  for (int height = 100; height < 250; ++height) ASSERT_TRUE(typeset(text, height, 11, 16384));
  if (heap_in_use() == before) GTEST_SKIP() << "a sanitizer has replaced the heap";
  EXPECT_LT(heap_in_use() - before, 16 << 20);
}

TEST(Typesetting, ShrinksAndThenCutsALineToItsWidth) {
  const auto roomy = typeset("Front door", 40, 11, 4000);
  if (!roomy) GTEST_SKIP() << "there is no font";
  for (const int width : {150, 40, 1}) {
    const auto line = typeset("Front door", 40, 11, width);
    ASSERT_TRUE(line);
    const auto& [size, ink] = **line;
    EXPECT_LE(size.width, width);
    EXPECT_LT(size.height, (*roomy)->size.height);
    EXPECT_EQ(std::ranges::max(ink) > 128, width > 1);
  }
}

}  // namespace
}  // namespace mjpegd
