#include "proto/moment.h"

#include <gtest/gtest.h>

namespace mjpegd::test {
namespace {

/// In microseconds, at a time when it is 1000 s after the epoch. It is -1 for a refusal.
std::int64_t moment_of(std::string_view text) {
  const auto moment =
      parse_moment("at", text, std::chrono::system_clock::time_point(std::chrono::seconds(1000)));
  return moment ? moment->time_since_epoch() / std::chrono::microseconds(1) : -1;
}

TEST(Moment, HasThreeSpellingsThatAreExactToTheMicrosecond) {
  for (const char* text : {"1798207500.000001", "1798207500.0000019", "2026-12-25T14:05:00.000001Z",
                           "2026-12-25t15:35:00.000001+01:30", "2026-12-25 15:05:00.000001 01:00",
                           "2026-12-24T23:05:00.000001-15:00"})
    EXPECT_EQ(moment_of(text), 1'798'207'500'000'001) << text;
  EXPECT_EQ(moment_of("-0.25"), 999'750'000);
  EXPECT_EQ(moment_of("-2000"), 0);
}

TEST(Moment, IsRefusedWithoutItsZoneOrOutOfRange) {
  for (const char* text :
       {"", "-", "--1", "1.", ".5", "1e3", "nan", "1798207500000", "2026-12-25",
        "2026-12-25T14:05:00", "2026-02-30T14:05:00Z", "2026-12-25T24:00:00Z",
        "2026-12-25T14:05:00+1", "2026-12-25T14:05:00Z01:00", "9999-12-25T14:05:00Z"})
    EXPECT_EQ(moment_of(text), -1) << text;
}

}  // namespace
}  // namespace mjpegd::test
