#include <array>

#include "encoder/base/locator.h"
#include "proto/address.h"
#include "proto/hello.h"
#include "proto/http_text.h"
#include "proto/reply.h"
#include "proto/websocket.h"
#include "server/security/origin.h"
#include "tests/support/failure.h"

namespace mjpegd {
namespace {

constexpr std::array<std::uint8_t, 4> kJpeg = {0xFF, 0xD8, 0xFF, 0xD9};

TEST(Hello, IsPrivateOnlyWithAReply) {
  EXPECT_EQ(parse_hello("MJPEGD/1\r\n")->name, "default");
  EXPECT_EQ(parse_hello("MJPEGD/1 reply=MJPEG\r\n")->name, "");
}

TEST(Hello, NamesItsFault) {
  using enum Error::Code;
  EXPECT_TRUE(fails_with(parse_hello("MJPEGD/2\n"), bad_header, "'MJPEGD/2'"));
  EXPECT_TRUE(
      fails_with(parse_hello("MJPEGD/1 reply=all\n"), bad_option, "none, status, mjpeg or frames"));
  EXPECT_TRUE(fails_with(parse_hello("MJPEGD/1 nmae=a\n"), bad_option, "did you mean name?"));
  for (const std::string& name : {concat(""), concat("../x"), concat("-a"), std::string(65, 'a')}) {
    EXPECT_TRUE(fails_with(parse_hello("MJPEGD/1 name=" + name), bad_option, "name")) << name;
  }
  EXPECT_TRUE(check_stream_name(std::string(64, 'a')));
}

TEST(Reply, WritesItsLines) {
  const std::string line = frame_line(
      7,
      {.stamp = {.pts = -40}, .quality = 80, .bytes = kJpeg, .format = {.width = 6, .height = 2}});
  EXPECT_EQ(line, "FRAME seq=7 bytes=4 quality=80 size=6x2 pts=-40\n");
  EXPECT_EQ(error_line({Error::Code::cut_frame, "a\nb"}), "ERROR code=cut_frame a?b\n");
}

TEST(HttpText, WritesAPartsHead) {
  const std::chrono::system_clock::time_point arrival(
      std::chrono::microseconds(1'700'000'000'000'042));
  EXPECT_EQ(part_head({.stamp = {3, arrival, 9}, .bytes = kJpeg}, ""),
            "--mjpegd\r\nContent-Type: image/jpeg\r\nContent-Length: 4\r\n"
            "X-Timestamp: 1700000000.000042\r\nX-Sequence: 3\r\nX-Pts: 9\r\n\r\n");
}

TEST(WebSocket, WritesEachLengthInItsShortestForm) {
  using namespace std::string_literals;
  const auto head = [](std::size_t length) {
    return websocket::message_head(websocket::Opcode::binary, length);
  };
  EXPECT_EQ(head(125), "\x82\x7D");
  EXPECT_EQ(head(126), "\x82\x7E\x00\x7E"s);
  EXPECT_EQ(head(65535), "\x82\x7E\xFF\xFF");
  EXPECT_EQ(head(65536), "\x82\x7F\0\0\0\0\0\1\0\0"s);
}

TEST(WebSocket, ReadsOnlyShortMaskedFrames) {
  const std::string ping = "\x89\x82\x01\x02\x03\x04ik";
  EXPECT_EQ(*websocket::client_frame_length(ping), ping.size());
  EXPECT_EQ(websocket::parse_client_frame(ping).payload, "hi");
  EXPECT_FALSE(websocket::client_frame_length("\x89\x02"));
  EXPECT_FALSE(websocket::client_frame_length("\x82\xFE"));
}

TEST(Origin, TrustsOnlyOurOwnPagesAndThoseNamed) {
  const auto trust = [](const Provenance& request, const std::vector<std::string>& allowed = {}) {
    return trust_in(request, allowed);
  };
  EXPECT_EQ(trust({"cam.example.org"}), Trust::full);
  EXPECT_EQ(trust({"10.0.0.2:80", "http://10.0.0.2:80"}), Trust::full);
  EXPECT_EQ(trust({"[::1]:80", "https://cam.example.org", "same-origin"}), Trust::full);
  EXPECT_EQ(trust({"pi.local:80", "http://pi.local:81"}), Trust::none);
  EXPECT_EQ(trust({"pi", "null"}), Trust::none);
  EXPECT_EQ(trust({"pi", "http://a.example"}, {"*"}), Trust::reading);
  EXPECT_EQ(trust({"pi", "http://a.example"}, {"http://a.example"}), Trust::full);
}

TEST(Origin, TrustsOnlyHostsThatNoSiteCanHave) {
  for (const char* host : {"", "localhost:8080", "192.0.2.1", "[::1]:80", "webcam1", "Pi.Local.",
                           "a.localhost", "db.internal:1", "x.home.arpa", "printer.lan"})
    EXPECT_TRUE(is_trusted_host(host, {})) << host;
  for (const char* host :
       {"a.example", "a.example.:80", "127.0.0.1.a.example", "a.plan", "lan.com"})
    EXPECT_FALSE(is_trusted_host(host, {})) << host;
  const std::array<std::string, 1> named = {"a.example"};
  EXPECT_TRUE(is_trusted_host("A.example:8080", named));
  EXPECT_FALSE(is_trusted_host("b.a.example", named));
  EXPECT_TRUE(is_trusted_host("b.example", std::array<std::string, 1>{"*"}));
}

TEST(HttpText, ReadsChunkSizes) {
  EXPECT_EQ(parse_chunk_size("fF;note=1\r\n"), 255U);
  for (const char* line : {"\r\n", "-1\r\n", "0x10\r\n", "ffffffffffffffffff\r\n"}) {
    EXPECT_EQ(parse_chunk_size(line), std::nullopt) << line;
  }
}

TEST(Address, TakesBothFamiliesAndABarePort) {
  EXPECT_EQ(to_string(*parse_address("8080")), "127.0.0.1:8080");
  EXPECT_EQ(parse_address("[::1]:80")->host, "::1");
  EXPECT_EQ(to_string(*parse_address("[::1]:80")), "[::1]:80");
  for (const char* text : {"", "host", "host:", ":80", "::1:80", "host:65536"}) {
    EXPECT_TRUE(fails_with(parse_address(text), Error::Code::bad_option, "HOST:PORT")) << text;
  }
}

TEST(Text, QuotesHarmlessly) {
  EXPECT_EQ(quote("a\r\n\x1b\xff"), R"('a\x0d\x0a\x1b\xff')");
  EXPECT_LT(quote(std::string(5000, 'a')).size(), 60U);
}

TEST(Text, QuotesNoSecretOfAUrl) {
  EXPECT_EQ(quote("rtsp://me:secret@cam/key"), "'rtsp://cam...'");
  EXPECT_EQ(quote("https://example.org"), "'https://example.org'");
}

TEST(Locator, ShowsOnlyTheSchemeTheHostAndThePortOfAUrl) {
  const Fields shown = {{"rtsp://me:p@ss@cam.local:554/key?a=b#c", "rtsp://cam.local:554"},
                        {"HTTP://cam?key", "http://cam"},
                        {"http://[::1]:80/key", "http://[::1]:80"},
                        {"udp://@239.0.0.1:1234?key", "udp://239.0.0.1:1234"},
                        {"srt://:9000?passphrase=key", "srt://:9000"},
                        {"http://192.0.2.1:81/v?user=me@key", "http://192.0.2.1:81"},
                        {"crypto:key:https://cam/key", "https://cam"}};
  for (const auto& [url, expected] : shown) EXPECT_EQ(Locator(url).shown(), expected);
}

TEST(Locator, HidesAHostThatMayBePartOfASecret) {
  for (const char* url :
       {"rtsp://me:123/456@cam/a", "rtsp://me:p@s/s wd@cam/a", "rtsp://me:p#w@cam",
        "rtsp://me:password", "rtsp://cam playpath=key", "rtsp://cam;key", "rtsp://[key"})
    EXPECT_EQ(Locator(url).shown(), "rtsp://(hidden)") << url;
  for (const char* typo :
       {"rtsp:/cam/key", "me:key@cam/video", "rtsp//me:key@cam", "//me:key@cam/a",
        "cam:80/video.cgi?pwd=key", "cam/video?user=me&pwd=key"})
    EXPECT_EQ(Locator(typo).shown().find("key"), std::string::npos) << typo;
}

TEST(Locator, ShowsAllOfAPath) {
  for (const char* path :
       {"", "-", "clip@2x.mp4?", "12:30/a.mkv", "/a:b@c", "file:///a/b", "unix:/run/cam"}) {
    EXPECT_EQ(Locator(path).shown(), path);
    EXPECT_FALSE(Locator(path).is_url()) << path;
  }
}

}  // namespace
}  // namespace mjpegd
