#include <gtest/gtest.h>

#include "server/cluster/directory.h"
#include "server/daemon/masks.h"
#include "server/security/wrong_tokens.h"
#include "server/stream/mask_sizes.h"

namespace mjpegd {
namespace {

using namespace std::chrono_literals;

TEST(WrongTokens, DelaysGrowForOneAddressAndAreForgotten) {
  WrongTokens wrong;
  const WrongTokens::Clock::time_point start(100h);
  std::vector<int> delays;
  delays.reserve(11);
  for (int port = 0; port < 11; ++port)
    delays.push_back(
        static_cast<int>(wrong.delay_for("[::1]:" + std::to_string(port), start).count()));
  EXPECT_EQ(delays, (std::vector{0, 0, 0, 0, 0, 250, 500, 1000, 2000, 2000, 2000}));
  EXPECT_EQ(wrong.delay_for("[::2]:1", start), 0ms);
  EXPECT_EQ(wrong.delay_for("[::1]:1", start + 59s), 2s);
  EXPECT_EQ(wrong.delay_for("[::1]:1", start + 119s), 0ms);
}

TEST(WrongTokens, ManyAddressesGainNothing) {
  WrongTokens wrong;
  const WrongTokens::Clock::time_point start(100h);
  for (std::size_t host = 0; host < WrongTokens::kMostAddresses; ++host)
    wrong.delay_for(std::to_string(host) + ":1", start);
  EXPECT_EQ(wrong.delay_for("new:1", start), WrongTokens::kLongestDelay);
}

/// What another node hears of it, and what the state folder keeps.
template <class Teller>
std::vector<StreamRules> told_by(const Teller& teller) {
  std::map<std::string, StreamRules> rules;
  teller.describe(rules);
  return *parse_rules(rules_json(listed(rules)));
}

Mask mask_of(std::string_view text) { return *parse_mask(text); }

TEST(Masks, TheLatestChangeOfAnyNodeHolds) {
  const Masks::Configured configured = {mask_of("1x1+0+0"), true};
  const Mask changed = mask_of("2x2+3+4@64x48");
  Masks first;
  Masks second;
  first.change("cam", changed, configured);
  second.learn(told_by(first));
  EXPECT_EQ(second.of("cam", configured), changed);

  second.change("cam", {}, configured);
  second.learn(told_by(first));
  first.learn(told_by(second));
  EXPECT_EQ(first.of("cam", configured), Mask());
  EXPECT_EQ(second.of("cam", configured), Mask());

  EXPECT_FALSE(first.end_overruled_change("cam", configured, configured));
  EXPECT_TRUE(first.end_overruled_change("cam", configured, {changed, true}));
  second.learn(told_by(first));
  EXPECT_EQ(second.of("cam", configured), configured.mask);
}

TEST(Masks, AMaskConfiguredAfterAChangeBeatsItOnEveryNode) {
  const Mask added = mask_of("1x1+0+0");
  Masks running;
  running.change("cam", {}, {});
  Masks restarted;
  restarted.learn(told_by(running));
  EXPECT_EQ(restarted.of("cam", {added}), added);
  running.learn({{.name = "cam", .mask = added}});
  EXPECT_EQ(running.of("cam", {}), added);
}

TEST(Masks, ARestartKeepsAChangeUnlessThatTookTheFilesMaskOff) {
  const Masks::Configured configured = {mask_of("1x1+0+0"), true};
  Masks before;
  before.change("moved", mask_of("2x2+0+0"), configured);
  before.change("bare", {}, configured);
  Masks after;
  after.restore(told_by(before));
  EXPECT_EQ(after.of("moved", configured), mask_of("2x2+0+0"));
  EXPECT_EQ(after.of("bare", configured), configured.mask);
}

TEST(Masks, AChangeThatAStartHasOverruledDoesNotComeBack) {
  const Masks::Configured first = {mask_of("9x9+0+0"), true};
  const Masks::Configured second = {mask_of("8x8+0+0"), true};
  Masks masks;
  masks.change("cam", mask_of("1x1+0+0"), first);
  EXPECT_TRUE(masks.end_overruled_change("cam", second, second));
  EXPECT_EQ(masks.of("cam", first), first.mask);
}

TEST(MaskSizes, NoLimitCostsAConfiguredMaskItsSize) {
  const FrameFormat picture = {.width = 64, .height = 48};
  const Mask usual = mask_of("1x1+0+0");
  MaskSizes sizes([] {});
  sizes.configure("1x1+0+0", {{"cam", "1x1+0+0"}, {"late", "1x1+0+0"}});
  for (int x = 0; x <= static_cast<int>(MaskSizes::kMostOfOneName); ++x)
    ASSERT_TRUE(sizes.meet("cam", {{{{1, 1}, x, 0}}}, picture));
  EXPECT_FALSE(sizes.recall("cam", usual).needs_size());
  for (std::size_t name = 1; name < MaskSizes::kMostNames; ++name)
    ASSERT_TRUE(sizes.meet(std::to_string(name), usual, picture));
  EXPECT_FALSE(sizes.meet("publisher", usual, picture));
  EXPECT_TRUE(sizes.meet("late", usual, picture));
}

TEST(Masks, TheFileOfFormatOneIsRead) {
  const auto rules = parse_rules(
      R"({"format":1,"rules":[{"name":"a","mask_change":{"version":7,"mask":"4x4+0+0",)"
      R"("overrides":"off"},"mask_sizes":[{"mask":"4x4+0+0","size":"64x48","since":5}]}]})");
  const StreamRules expected = {.name = "a",
                                .mask_change = MaskChange{7, mask_of("4x4+0+0"), {}},
                                .mask_sizes = {{"4x4+0+0", {64, 48}, 5}}};
  EXPECT_EQ(rules, std::vector{expected});
  for (const char* text : {"", "[]", R"({"format":2,"rules":[]})",
                           R"({"format":1,"rules":[{"name":"a","mask":"4x","mask_sizes":[]}]})"})
    EXPECT_FALSE(parse_rules(text)) << text;
}

TEST(MaskSizes, TheFirstPictureThatFitsHoldsOnEveryNode) {
  const Mask mask = mask_of("40x30+0+0");
  MaskSizes first([] {});
  MaskSizes second([] {});
  EXPECT_FALSE(first.meet("cam", mask, {.width = 32, .height = 24}));
  EXPECT_EQ(first.meet("cam", mask, {.width = 64, .height = 48})->drawn_on, (Size{64, 48}));
  EXPECT_EQ(first.meet("cam", mask, {.width = 32, .height = 24})->drawn_on, (Size{64, 48}));
  EXPECT_FALSE(first.meet("cam", mask, {.width = 64, .height = 64}));
  EXPECT_TRUE(first.recall("other", mask).needs_size());
  EXPECT_TRUE(first.recall("cam", mask_of("40x30+1+0")).needs_size());

  second.learn({{.name = "cam", .mask_sizes = {{"40x30+0+0", {128, 96}, INT64_MAX / 2}}}});
  first.learn(told_by(second));
  second.learn(told_by(first));
  EXPECT_EQ(first.recall("cam", mask).drawn_on, (Size{64, 48}));
  EXPECT_EQ(second.recall("cam", mask).drawn_on, (Size{64, 48}));
}

TEST(Directory, ASilentNodesRulesStayUntilAnotherGivesTheirLike) {
  const Directory::Clock::time_point start(100h);
  const StreamRules masked = {.name = "cam", .mask = mask_of("1x1+0+0")};
  const StreamRules guarded = {.name = "cam", .view_digest = "ab"};
  Directory directory;
  directory.update_rules({{"a", 1}}, {masked}, start);
  directory.update_rules({{"b", 1}}, {guarded}, start + 2h);
  directory.forget_replaced_rules(start + 1h);
  EXPECT_EQ(directory.rules(), (std::vector{masked, guarded}));

  const StreamRules moved = {.name = "cam", .mask = mask_of("2x2+0+0")};
  directory.update_rules({{"b", 1}}, {moved}, start + 2h);
  directory.forget_replaced_rules(start + 1h);
  EXPECT_EQ(directory.rules(), std::vector{moved});
}

}  // namespace
}  // namespace mjpegd
