#pragma once

#include <chrono>
#include <optional>
#include <string>
#include <string_view>

#include "encoder/packet.h"
#include "encoder/result.h"
#include "proto/reshaping.h"

/// What the nodes of a cluster say to each other. Readers skip keys that they don't know.
namespace mjpegd {

/// Carries a node's identity. A request that has it is answered from the node's own streams only.
inline constexpr std::string_view kNodeHeader = "X-Mjpegd-Node";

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
  std::string status;  ///< JSON, on one line. New fields go in here, and not before it.
};

std::string advert_line(const Advert& advert);
std::optional<Advert> parse_advert(std::string_view line);

/// What an admin has done to the mask of a name.
struct MaskChange {
  std::int64_t version = 0;  ///< The later change has the higher one.
  std::optional<Mask> mask;  ///< Not set if the configuration decides again.
  Mask overrides;            ///< The mask that was configured when the change was made.

  bool operator==(const MaskChange&) const = default;
};

/// What protects a name, whichever node its producer and its viewers come to.
struct StreamRules {
  std::string name;
  // Digests of the stream's own tokens, or empty.
  std::string view_digest;
  std::string publish_digest;
  Mask mask;  ///< As it is configured.
  std::optional<MaskChange> mask_change;

  bool operator==(const StreamRules&) const = default;
};

/// A node that asks for adverts with this key also gets the rules. One that does not would not
/// keep them, so it is told nothing of the streams that have a view token of their own.
inline constexpr std::string_view kRulesKey = "rules";

/// It has no JSON, so it never passes for an advert.
std::string rules_line(const StreamRules& rules);
std::optional<StreamRules> parse_rules(std::string_view line);

/// A relay has a line at least this often: an empty one, if there is no packet.
inline constexpr std::chrono::seconds kRelayHeartbeat{1};

/// What precedes a relayed packet's bytes: a line, and then any metadata, if the node has asked for
/// it.
std::string relay_head(const Packet& packet, bool with_meta);

struct RelayHead {
  Packet packet;  ///< Without its bytes.
  std::size_t bytes = 0;
  std::size_t meta_bytes = 0;  ///< They come first.
};
std::optional<RelayHead> parse_relay_head(std::string_view line);

}  // namespace mjpegd
