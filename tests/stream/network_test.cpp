#include <gtest/gtest.h>

#include "server/net/unread_packets.h"
#include "server/net/url.h"

namespace mjpegd {
namespace {

TEST(Target, DecodesAnyQuery) {
  const Target target = parse_target(
      "/streams/a%2Eb?rate=30000%2f1001&&1608856928650&x[]=%zz%4&crop=8x8+0+0&t=a?b#c");
  EXPECT_EQ(target.path, "/streams/a.b");
  EXPECT_EQ(target.query, (Fields{{"rate", "30000/1001"},
                                  {"1608856928650", ""},
                                  {"x[]", "%zz%4"},
                                  {"crop", "8x8+0+0"},
                                  {"t", "a?b#c"}}));
  EXPECT_EQ(parse_target(show_target(target)).query, target.query);
  for (const char* path : {"/assets/../x", "//a", "*", "/\xFF|", "nonsense"})
    EXPECT_EQ(parse_target(path).path, path);
}

TEST(Target, TakesTheAbsoluteForm) {
  const Target target = parse_target("http://[::1]:8080/snapshot?x[]=1");
  EXPECT_EQ(target.host, "[::1]:8080");
  EXPECT_EQ(target.path, "/snapshot");
  EXPECT_EQ(target.query, (Fields{{"x[]", "1"}}));
  EXPECT_EQ(parse_target("http://cam?action=stream").path, "/");
  EXPECT_EQ(parse_target("/a?u=http://b/c").path, "/a");
}

TEST(UnreadPackets, TheOldestThatWouldFreeMemoryAreCutAfterIdleBuffersHaveGone) {
  const auto budget = std::make_shared<MemoryBudget>(1000);
  const auto unread = std::make_shared<UnreadPackets>();
  budget->add(unread);
  BufferPool pool(4, budget);
  std::string cut;
  const auto deposit = [&](char name, std::shared_ptr<const Buffer> buffer, int second) {
    return std::make_unique<UnreadPackets::Deposit>(
        *unread, std::move(buffer), Reclaimable::Clock::time_point(std::chrono::seconds(second)),
        [&cut, name] { cut += name; });
  };
  const auto in_a_channel = *pool.acquire(200, 200);
  auto shared = *pool.acquire(200, 200);
  const auto a = deposit('a', in_a_channel, 1);
  const auto d = deposit('d', *pool.acquire(200, 200), 3);
  const auto b = deposit('b', shared, 2);
  const auto c = deposit('c', std::move(shared), 4);
  ASSERT_TRUE(pool.acquire(200, 200));

  EXPECT_FALSE(budget->take(801, Priority::recording));
  EXPECT_TRUE(budget->take(400, Priority::recording));
  EXPECT_EQ(cut, "");
  EXPECT_TRUE(budget->take(1, Priority::recording));
  EXPECT_EQ(cut, "bc");
  EXPECT_EQ(unread->viewers_cut(), 2U);
  EXPECT_EQ(b->withdraw(), nullptr);
  EXPECT_EQ(a->withdraw(), in_a_channel);
  EXPECT_NE(d->withdraw(), nullptr);
}

}  // namespace
}  // namespace mjpegd
