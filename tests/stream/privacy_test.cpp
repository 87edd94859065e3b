#include <gtest/gtest.h>

#include "server/security/wrong_tokens.h"
#include "server/stream/masks.h"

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

/// What one node hears of another, through the line between them.
std::vector<StreamRules> told_by(const Masks& masks) {
  std::map<std::string, StreamRules> rules;
  masks.describe(rules);
  std::vector<StreamRules> heard;
  for (auto& [name, rule] : rules) {
    rule.name = name;
    heard.push_back(*parse_rules(rules_line(rule)));
  }
  return heard;
}

TEST(Masks, TheLatestChangeOfAnyNodeHolds) {
  const Mask configured = {{{1, 1}}};
  const Mask changed = {{{2, 2}, 3, 4}};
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

  first.undo_change("cam");
  second.learn(told_by(first));
  EXPECT_EQ(second.of("cam", configured), configured);
}

TEST(Masks, AMaskConfiguredAfterAChangeBeatsItOnEveryNode) {
  const Mask added = {{{1, 1}}};
  Masks running;
  running.change("cam", {}, {});
  Masks restarted;
  restarted.learn(told_by(running));
  EXPECT_EQ(restarted.of("cam", added), added);
  running.learn({{.name = "cam", .mask = added}});
  EXPECT_EQ(running.of("cam", {}), added);
}

}  // namespace
}  // namespace mjpegd
