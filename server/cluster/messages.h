#pragma once

#include <chrono>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "encoder/packet.h"
#include "server/security/stream_rules.h"

/// What the nodes of a cluster say to each other, in JSON.
namespace mjpegd {

/// Carries a node's identity. A request that has it is answered from the node's own streams only.
inline constexpr std::string_view kNodeHeader = "X-Mjpegd-Node";

/// Every request of a node states its protocol, and a node that has another refuses it. The number
/// rises with every change that a node of the last release would misread.
inline constexpr std::string_view kProtocolHeader = "X-Mjpegd-Protocol";
inline constexpr std::string_view kNodeProtocol = "2";

/// A request that is passed on carries the admin token, so this says how much its client may see.
inline constexpr std::string_view kClearanceHeader = "X-Mjpegd-Clearance";

/// A node's report is here, and the relay of a stream is under it.
inline constexpr std::string_view kNodeStreamsPath = "/cluster/streams";

/// What a node tells of one of its streams.
struct Advert {
  std::string name;
  bool live = false;
  bool held = false;      ///< A second producer would be refused.
  bool resident = false;  ///< Its producer is a source of the node's own.
  std::uint64_t next_sequence = 0;
  std::optional<std::chrono::milliseconds> age;  ///< Of its newest raw frame, if it has one.
  std::optional<Size> size;                      ///< Of the last frame that it knows of.
  Codec codec = Codec::jpeg;
  std::size_t viewers = 0;
  std::string status;    ///< The JSON object that the node would answer for the stream.
  std::string playback;  ///< Who may see its recordings on that node. Empty if it has none.
};

/// All that a node tells the others.
struct NodeReport {
  std::vector<Advert> streams;
  std::vector<StreamRules> rules;
  std::vector<std::string> configured;  ///< The streams that its configuration names.
};

std::string report_json(const NodeReport& report);
/// It gives nothing if any part can't be read, since a rule that is skipped would open a stream.
std::optional<NodeReport> parse_report(std::string_view text);

/// The rules alone, as the state folder keeps them.
std::string rules_json(const std::vector<StreamRules>& rules);
std::optional<std::vector<StreamRules>> parse_rules(std::string_view text);

/// A relay has a line at least this often: an empty one, if there is no packet.
inline constexpr std::chrono::seconds kRelayHeartbeat{1};

/// What precedes a relayed packet's bytes: a line of JSON, and then any metadata.
std::string relay_head(const Packet& packet);

struct RelayHead {
  Packet packet;  ///< Without its bytes.
  std::size_t bytes = 0;
  std::size_t meta_bytes = 0;  ///< They come first.
};
std::optional<RelayHead> parse_relay_head(std::string_view line);

}  // namespace mjpegd
