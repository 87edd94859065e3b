#include "proto/stamp_comment.h"

#include <gtest/gtest.h>

namespace mjpegd::test {
namespace {

using namespace std::string_literals;

const std::string kJfifStart = "\xFF\xD8\xFF\xE0\0\4ab"s;
const std::string kCodestreamStart = "\xFF\x4F\xFF\x51\0\3a"s;

FrameStamp stamp_with(std::optional<std::int64_t> pts, const char* meta) {
  FrameStamp stamp = {.pts = pts};
  stamp.arrival += std::chrono::microseconds(1'800'000'000'250'000);
  if (meta != nullptr) stamp.meta = std::make_shared<const std::string>(meta);
  return stamp;
}

/// Recordings hold this form, so it can never change.
TEST(StampComment, IsALineOfTextAfterTheHeadersThatMustBeFirst) {
  const std::string line = R"(mjpegd-frame 1 arrival=1800000000250000 pts=-7 meta={"a": 1})";
  const FrameStamp stamp = stamp_with(-7, R"({"a": 1})");
  EXPECT_EQ(with_stamp_comment(kJfifStart + "rest", stamp),
            kJfifStart + "\xFF\xFE\0\x3E"s + line + "rest");
  EXPECT_EQ(with_stamp_comment(kCodestreamStart + "rest", stamp),
            kCodestreamStart + "\xFF\x64\0\x40\0\1"s + line + "rest");
}

TEST(StampComment, ComesBackAndReplacesAnOlderOne) {
  for (const std::string& start : {kJfifStart, kCodestreamStart}) {
    const std::string first =
        with_stamp_comment(start + "rest", stamp_with(5, R"(" pts=6 meta=")"));
    const StampComment found = find_stamp_comment(first).value();
    EXPECT_EQ(found.stamp.arrival, stamp_with({}, nullptr).arrival);
    EXPECT_EQ(found.stamp.pts, 5);
    EXPECT_EQ(*found.stamp.meta, R"(" pts=6 meta=")");

    std::string second = with_stamp_comment(first, stamp_with({}, nullptr));
    const StampComment again = find_stamp_comment(second).value();
    EXPECT_FALSE(again.stamp.pts || again.stamp.meta);
    EXPECT_EQ(second.erase(again.at, again.bytes), start + "rest");
  }
}

TEST(StampComment, IsNotFoundIfItIsCutShortOrCouldBreakAHeader) {
  const std::string whole = with_stamp_comment(kJfifStart, stamp_with(5, "{}"));
  for (std::size_t bytes = 0; bytes < whole.size(); ++bytes)
    EXPECT_FALSE(find_stamp_comment(whole.substr(0, bytes))) << bytes;
  EXPECT_FALSE(find_stamp_comment(with_stamp_comment(kJfifStart, stamp_with(5, "1\r\nA: b"))));
}

}  // namespace
}  // namespace mjpegd::test
