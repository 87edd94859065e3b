#include "library/client.h"

#include <gtest/gtest.h>

#include <algorithm>
#include <memory>
#include <random>
#include <string>
#include <vector>

#include "proto/hello.h"
#include "proto/reply.h"
#include "proto/y4m.h"

namespace mjpegd::test {
namespace {

TEST(ProducerClient, WritesAHelloThatTheDaemonReads) {
  const ProducerClient client("name=cam\nreply=none demand=on", /*frames_back=*/false);
  const Result<Hello> hello = parse_hello(client.hello);
  ASSERT_TRUE(hello);
  EXPECT_EQ(hello->name, "cam");
  EXPECT_EQ(hello->reply, ReplyMode::status);
  EXPECT_TRUE(hello->demand);
  EXPECT_STREQ(ProducerClient("size=8x8", true).hello,
               "MJPEGD/1 size=8x8 markers=on reply=frames\n");
}

TEST(ProducerClient, WritesMarkersThatTheDaemonReads) {
  EXPECT_STREQ(mjpegd_frame_marker(nullptr, 0, nullptr), "FRAME\n");
  const std::int64_t pts = -40;
  const FrameMarker marker = parse_frame_marker(mjpegd_frame_marker(&pts, 7, "\" XPTS=1\""));
  EXPECT_EQ(marker.pts, -40);
  EXPECT_EQ(marker.bytes, 7);
  EXPECT_EQ(marker.meta, "\" XPTS=1\"");
}

TEST(ProducerClient, RefusesMetadataThatWouldEndTheConnection) {
  EXPECT_TRUE(frame_marker({}, 0, std::string(kMaxMetaBytes, '1')));
  EXPECT_FALSE(frame_marker({}, 0, std::string(kMaxMetaBytes + 1, '1')));
  EXPECT_EQ(mjpegd_frame_marker(nullptr, 0, "[1,\n2]"), nullptr);
  EXPECT_STREQ(mjpegd_last_error(), "meta has a line feed: give JSON on one line");
}

TEST(ProducerClient, FollowsAConnectionThroughTheCInterface) {
  const std::unique_ptr<mjpegd_client, decltype(&mjpegd_client_destroy)> client(
      mjpegd_client_create("demand=on"), mjpegd_client_destroy);
  const auto after = [&](const std::string& line) {
    EXPECT_EQ(mjpegd_client_receive(client.get(), line.data(), line.size()), 0);
    return std::pair(client->state, client->wanted);
  };
  EXPECT_EQ(after("OK name=def"), std::pair(MJPEGD_CLIENT_GREETING, 0));
  EXPECT_EQ(after("ault\n"), std::pair(MJPEGD_CLIENT_READY, 1));
  EXPECT_EQ(after("DEMAND new=1 wanted=0\n"), std::pair(MJPEGD_CLIENT_READY, 0));
  EXPECT_STREQ(mjpegd_client_end(client.get()), "END\n");
  EXPECT_STREQ(mjpegd_client_end(client.get()), "");
  EXPECT_EQ(after(demand_line(true)), std::pair(MJPEGD_CLIENT_ENDING, 1));
  EXPECT_EQ(after(end_line(0, 0) + "ignored\n"), std::pair(MJPEGD_CLIENT_ENDED, 0));
}

TEST(ProducerClient, SaysWhenToConnectAgain) {
  const auto state_after = [](const std::string& start, Error::Code code) {
    ProducerClient client("", false);
    client.receive(start + error_line({code, "cause: cure"}));
    EXPECT_EQ(client.code, error_word(code));
    EXPECT_STREQ(client.message, "cause: cure");
    return client.state;
  };
  using enum Error::Code;
  EXPECT_EQ(state_after("OK\n", io), MJPEGD_CLIENT_TIMED_OUT);
  for (const Error::Code code : {io, unavailable, out_of_memory, bad_frame})
    EXPECT_EQ(state_after("", code), MJPEGD_CLIENT_FAILED);
  for (const Error::Code code : {bad_option, bad_size, unauthorized, forbidden, does_not_fit})
    EXPECT_EQ(state_after("OK\n", code), MJPEGD_CLIENT_REFUSED);
}

TEST(ProducerClient, KnowsAnotherServer) {
  for (const std::string& answer : {concat("HTTP/1.1 400 Bad Request\r\n"), concat("ERROR 7\n"),
                                    concat("FRAME bytes=-1\n"), "OK " + std::string(5000, 'a')}) {
    ProducerClient client("", true);
    client.receive(answer);
    EXPECT_EQ(client.state, MJPEGD_CLIENT_REFUSED) << answer;
    EXPECT_NE(std::string(client.message).find("not mjpegd's TCP port"), std::string::npos);
  }
}

std::string summary(const Packet& frame) {
  return concat(frame.format.width, "x", frame.format.height, " ", static_cast<int>(frame.codec),
                " ", text_of(frame.bytes));
}

std::string summary(const ProducerClient& client) {
  return concat(static_cast<int>(client.state), " ", client.wanted, " ", client.code, " ",
                client.message);
}

/// What a daemon might send. The frames are full of what looks like lines.
std::string random_reply(std::mt19937& random, std::vector<std::string>& frames) {
  std::string reply = ok_line({{"name", "cam"}});
  for (std::size_t left = random() % 12; left > 0; --left) {
    if (random() % 3 == 0) reply += demand_line(random() % 2 == 0);
    std::string bytes(1 + random() % 6000, '\0');
    std::ranges::generate(bytes, [&] { return "END\n\xFF"[random() % 6]; });
    const Packet frame = {.bytes = bytes_of(bytes),
                          .format = {.width = static_cast<int>(1 + random() % 99), .height = 2},
                          .codec = random() % 2 == 0 ? Codec::jpeg : Codec::j2k};
    reply += frame_line(frames.size(), frame) + bytes;
    frames.push_back(summary(frame));
  }
  const std::vector<std::string> endings = {end_line(0, 0), error_line({Error::Code::io, "silent"}),
                                            "FRAME bytes=9\ncut", std::string(9000, 'x') + "\n"};
  return reply + endings[random() % endings.size()];
}

TEST(ProducerClient, DoesNotCareWhereTheBytesAreCut) {
  for (unsigned seed = 0; seed < 200; ++seed) {
    SCOPED_TRACE(concat("seed ", seed));
    std::mt19937 random(seed);
    std::vector<std::string> sent;
    const std::string reply = random_reply(random, sent);
    ProducerClient client("", true);
    std::vector<std::string> received;
    for (std::size_t at = 0; at < reply.size();) {
      const std::string piece = reply.substr(at, 1 + random() % (random() % 2 == 0 ? 8 : 4000));
      at += piece.size();
      for (const Packet& frame : client.receive(piece)) received.push_back(summary(frame));
      ProducerClient uncut("", true);
      ASSERT_EQ(uncut.receive(std::string_view(reply).substr(0, at)).size(), received.size());
      ASSERT_EQ(summary(client), summary(uncut));
    }
    ASSERT_EQ(received, sent);
  }
}

}  // namespace
}  // namespace mjpegd::test
