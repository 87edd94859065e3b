#include "server/sinks/occasion_gate.h"

#include <gtest/gtest.h>

#include "encoder/base/text.h"
#include "server/log/events.h"

namespace mjpegd::test {
namespace {

/// Its packets come at whole seconds, and it keeps the two seconds before an occasion.
class Clips : public testing::Test {
 protected:
  static OccasionGate::Time at(int second) {
    return OccasionGate::Time(std::chrono::seconds(1000 + second));
  }

  void add(int first, int last) {
    for (int second = first; second <= last; ++second) {
      const Packet packet = {.stamp = {.arrival = at(second)}, .bytes = bytes_of("0123456789")};
      gate_.add({packet, {.outputs = true}});
    }
  }

  /// A file begins with its label and a bracket, and ends with a bracket.
  std::string written_by(int second) {
    std::string text;
    for (bool more = true; more;) {
      const OccasionGate::Step step = gate_.next(at(second));
      if (step.ends_file) text += "]";
      if (step.label) text += *step.label + "[";
      more = step.message.has_value();
      if (more)
        text +=
            concat((step.message->packet->stamp.arrival - at(0)) / std::chrono::seconds(1), " ");
    }
    return text;
  }

  OccasionGate gate_{std::chrono::seconds(2), nullptr};
};

TEST_F(Clips, AFileHasTheSecondsBeforeAndNoFrameOfAnother) {
  add(0, 5);
  EXPECT_EQ(written_by(5), "");
  EXPECT_TRUE(gate_.status().waiting);
  EXPECT_EQ(gate_.status().held, std::chrono::seconds(2));
  gate_.open(at(6), at(7));
  gate_.open(at(7), at(8));
  gate_.open(at(10), at(11));
  add(6, 12);
  EXPECT_EQ(written_by(12), "[4 5 6 7 8 ][9 10 11 ]");
}

TEST_F(Clips, ATriggerIsNotShortenedButEndedOrFollowedByAnotherLabel) {
  gate_.open(at(0), at(100), "a");
  gate_.open(at(1), at(2));
  gate_.open(at(3), at(100), "b");
  gate_.close(at(5));
  add(0, 6);
  EXPECT_EQ(written_by(6), "a[0 1 2 3 ]b[4 5 ]");
}

TEST_F(Clips, AFileEndsInTimeEvenIfNoFrameFollows) {
  gate_.open(at(0), at(3));
  add(0, 1);
  EXPECT_EQ(written_by(4), "[0 1 ");
  EXPECT_FALSE(gate_.status().waiting);
  EXPECT_EQ(gate_.due(), at(3) + OccasionGate::kTimeToEncode);
  EXPECT_EQ(written_by(5), "]");
  EXPECT_FALSE(gate_.due());
}

TEST_F(Clips, TheOldestGiveWayAndAreLostOnlyIfTheyWereDue) {
  gate_.limit_bytes(25);
  add(0, 5);
  EXPECT_TRUE(gate_.status().cramped);
  EXPECT_EQ(gate_.status().lost, 0U);
  gate_.open(at(5), at(9));
  add(6, 8);
  EXPECT_EQ(gate_.status().lost, 3U);
  EXPECT_EQ(written_by(8), "[7 8 ");
}

TEST(RoutineEvents, PushNoFailureOutAndHaveRisingIds) {
  EventLog log;
  log.add({Event::kSourceFailed, "door"});
  for (std::size_t i = 0; i < EventLog::kMostEvents + 9; ++i)
    log.add({.type = Event::kMotionBegan, .stream = "door", .time = {}});
  const std::vector<Event> all = log.all();
  ASSERT_EQ(all.size(), EventLog::kMostEvents + 1);
  EXPECT_EQ(all.front().type, Event::kSourceFailed);
  EXPECT_EQ(log.all(all.back().id - 2).size(), 2U);
}

}  // namespace
}  // namespace mjpegd::test
