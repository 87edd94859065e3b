#include "server/http/ustreamer.h"

#include <fmt/core.h>

#include <boost/url/encode.hpp>
#include <boost/url/rfc/unreserved_chars.hpp>

#include "engine/keys/values.h"
#include "server/http/viewer_query.h"

namespace mjpegd::ustreamer {
namespace {

using Seconds = std::chrono::duration<double>;

constexpr std::size_t kMaxKeyBytes = 128;

/// ustreamer's times are of the monotonic clock.
struct Times {
  explicit Times(const Packet& packet)
      : sent(Seconds(std::chrono::steady_clock::now().time_since_epoch()).count()),
        ready(Seconds(packet.ready.time_since_epoch()).count()),
        arrived(std::min(
            sent - Seconds(std::chrono::system_clock::now() - packet.stamp.arrival).count(),
            ready)) {}

  double sent;
  double ready;
  double arrived;
};

std::string picture_headers(const Packet& packet, bool online, std::uint64_t skipped) {
  return fmt::format(
      "X-UStreamer-Online: {}\r\nX-UStreamer-Dropped: {}\r\nX-UStreamer-Width: "
      "{}\r\nX-UStreamer-Height: {}\r\n",
      online, skipped, packet.format.width, packet.format.height);
}

/// A frame's encoding begins as it arrives, and it is shown as that ends.
std::string time_headers(const Times& times, std::string_view suffix) {
  std::string headers;
  for (const auto& [event, time] : {std::pair("Grab", times.arrived),
                                    {"Encode-Begin", times.arrived},
                                    {"Encode-End", times.ready},
                                    {"Expose-Begin", times.ready},
                                    {"Expose-Cmp", times.ready},
                                    {"Expose-End", times.ready},
                                    {"Send", times.sent}})
    headers += fmt::format("X-UStreamer-{}-{}: {:.6f}\r\n", event, suffix, time);
  return headers;
}

}  // namespace

ViewerList::Entry describe_viewer(const Request& request, std::string stream) {
  Fields query = request.target.query;
  const std::string key = take_field(query, "key").value_or("0").substr(0, kMaxKeyBytes);
  return {.stream = std::move(stream),
          .key = boost::urls::encode(key, boost::urls::unreserved_chars),
          .extra_headers = asks_for(request, "extra_headers"),
          .advance_headers = asks_for(request, "advance_headers"),
          .dual_final_frames = asks_for(request, "dual_final_frames")};
}

std::string cookie_header(const ViewerList::Entry& viewer) {
  return fmt::format("Set-Cookie: stream_client={}/{}; path=/; max-age=30\r\n", viewer.key,
                     viewer.id);
}

std::string part_headers(const Packet& packet, std::uint64_t skipped, double frames_per_second) {
  const Times times(packet);
  return fmt::format("{}X-UStreamer-Client-FPS: {:.0f}\r\n{}X-UStreamer-Latency: {:.6f}\r\n",
                     picture_headers(packet, !packet.stamp.no_signal, skipped), frames_per_second,
                     time_headers(times, "Time"), times.sent - times.arrived);
}

std::string snapshot_headers(const Packet& packet, bool live) {
  return picture_headers(packet, live, 0) + time_headers(Times(packet), "Timestamp");
}

std::optional<bool> switch_in(const Request& request, std::string_view key) {
  const std::string value = query_value(request, key).value_or("off");
  return value == "yes" || value == "no" ? value == "yes" : parse_switch(value);
}

bool asks_for(const Request& request, std::string_view key) {
  return switch_in(request, key).value_or(false);
}

}  // namespace mjpegd::ustreamer
