#include <gtest/gtest.h>

#include "encoder/base/text.h"
#include "server/security/tokens.h"

namespace mjpegd {
namespace {

/// The words of `setup` are the daemon's tokens (P, V, A), the stream's (p, v) and rights for
/// --anyone. Each token is its own letter.
void set_up(Tokens& tokens, std::string_view setup) {
  Tokens::Loaded loaded;
  RightSet anyone;
  for (std::string_view word = take_word(setup); !word.empty(); word = take_word(setup)) {
    for (const Right right : kRightsWithTokens) {
      const std::size_t index = index_of(right);
      if (word == kRightNames[index]) anyone.add(right);
      if (word == std::string(1, "PVA"[index])) loaded.daemon[index] = digest_of(word);
      if (word == std::string(1, "pva"[index])) loaded.streams["cam"][index] = digest_of(word);
    }
  }
  tokens.use(loaded);
  tokens.use_made_admin_token("made");
  tokens.open_to_anyone(anyone);
}

/// A letter for each of publish, view and admin that the caller has; and else 1 for 401, 3 for 403.
std::string rights_of(const Tokens& tokens, const Caller& caller) {
  std::string letters;
  for (const Right right : kRightsWithTokens) {
    const Result<> allowed = tokens.check(right, caller, "cam");
    letters += allowed                                          ? "pva"[index_of(right)]
               : allowed.error().code == Error::Code::forbidden ? '3'
                                                                : '1';
  }
  return letters;
}

struct Row {
  const char* setup;
  const char* token;
  // These are the rights over TCP and HTTP from this machine, from another, and under a foreign
  // Host.
  std::array<const char*, 4> rights;
};

// clang-format off
constexpr std::array kTable = {
    Row{"",               "",      {"pv1", "pv1", "111", "333"}},
    Row{"",               "wrong", {"pv1", "pv1", "111", "333"}},
    Row{"",               "made",  {"pva", "pva", "pva", "pva"}},
    Row{"A",              "",      {"pv1", "1v1", "111", "333"}},
    Row{"A",              "made",  {"pv1", "1v1", "111", "333"}},
    Row{"A",              "A",     {"pva", "pva", "pva", "pva"}},
    Row{"V",              "",      {"p11", "111", "111", "333"}},
    Row{"V",              "V",     {"pv3", "3v3", "3v3", "3v3"}},
    Row{"V",              "made",  {"pva", "pva", "pva", "pva"}},
    Row{"P",              "",      {"1v1", "1v1", "111", "333"}},
    Row{"P",              "P",     {"pv3", "pv3", "p33", "p33"}},
    Row{"P V A",          "wrong", {"111", "111", "111", "333"}},
    Row{"view",           "",      {"pv1", "pv1", "1v1", "333"}},
    Row{"publish",        "",      {"pv1", "pv1", "p11", "333"}},
    Row{"publish V",      "",      {"p11", "p11", "p11", "333"}},
    Row{"view publish A", "",      {"pv1", "pv1", "pv1", "333"}},
    Row{"admin",          "",      {"pva", "pva", "pva", "333"}},
    Row{"v",              "",      {"p11", "p11", "111", "333"}},
    Row{"v",              "v",     {"pv3", "pv3", "3v3", "3v3"}},
    Row{"v V",            "V",     {"pv3", "3v3", "3v3", "3v3"}},
    Row{"p",              "p",     {"pv3", "pv3", "p33", "p33"}},
    Row{"view v",         "",      {"p11", "p11", "111", "333"}},
    Row{"admin v",        "",      {"p11", "p11", "p11", "333"}},
    Row{"admin p",        "",      {"1v1", "1v1", "1v1", "333"}},
    Row{"admin p v",      "made",  {"pva", "pva", "pva", "pva"}},
    // Only a reload can bring these two about, by keeping a token that has left the file.
    Row{"view V",         "",      {"p11", "111", "111", "333"}},
    Row{"admin V",        "",      {"p11", "111", "111", "333"}},
};
// clang-format on

TEST(Rights, AreThoseOfTheTable) {
  for (const Row& row : kTable) {
    Tokens tokens;
    set_up(tokens, row.setup);
    const std::array callers = {Caller{row.token, true, false}, Caller{row.token, true, true},
                                Caller{row.token, false, true},
                                Caller{row.token, true, true, "a.example"}};
    for (std::size_t i = 0; i < callers.size(); ++i)
      EXPECT_EQ(rights_of(tokens, callers[i]), row.rights[i])
          << "with '" << row.setup << "', caller " << i << " gives '" << row.token << "'";
  }
}

TEST(Rights, ALinkGivesOneStreamsPicturesFromAnywhereAndNoMore) {
  Tokens tokens;
  set_up(tokens, "");
  const Tokens::Clock::time_point now = Tokens::Clock::now();
  const std::string link = tokens.sign({"cam", Tokens::Clock::to_time_t(now) + 60});
  for (const Caller& caller : {Caller{link, true, true}, Caller{link, false, true, "a.example"}}) {
    EXPECT_TRUE(tokens.check(Right::pictures, caller, "cam"));
    EXPECT_FALSE(tokens.check(Right::pictures, caller, "other"));
    EXPECT_FALSE(tokens.check(Right::pictures, caller, "cam", now + std::chrono::seconds(61)));
    EXPECT_EQ(rights_of(tokens, caller), "333");
  }
}

TEST(Rights, EachRefusalNamesItsCures) {
  Tokens tokens;
  set_up(tokens, "");
  for (const Right right : kRightsWithTokens) {
    const std::string name(kRightNames[index_of(right)]);
    const std::string message = tokens.check(right, {}).error().message;
    EXPECT_NE(message.find("--" + name + "-token"), std::string::npos) << message;
    EXPECT_NE(message.find("--anyone " + name), std::string::npos) << message;
  }
  EXPECT_NE(tokens.check(Right::view, {"", true, true, "a.example"})
                .error()
                .message.find("--allow-host 'a.example'"),
            std::string::npos);
}

}  // namespace
}  // namespace mjpegd
