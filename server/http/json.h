#pragma once

#include <cstdint>
#include <functional>
#include <span>
#include <string>
#include <string_view>

#include "server/cluster/directory.h"
#include "server/log/events.h"
#include "server/sinks/output_status.h"
#include "server/stream/status.h"
#include "server/viewers/viewer_list.h"

namespace boost::json {
class object;
}

/// The documents of the HTTP interface, as indented text.
namespace mjpegd {

std::string document(const boost::json::object& object);

/// A stream, as this node and the others have it. One or both are set.
struct StreamListing {
  std::optional<StreamStatus> own;
  std::optional<RemoteStream> remote;
  bool elsewhere = false;  ///< Whether the stream is shown as `remote` has it.
};

std::string stream_json(const StreamListing& stream, std::span<const OutputStatus> outputs);
std::string streams_json(std::span<const StreamListing> streams,
                         std::span<const OutputStatus> outputs, std::string_view backend);
/// The stream's status on one line, as an Advert carries it.
std::string status_line(const StreamStatus& stream, std::span<const OutputStatus> outputs);
/// The answer to /state, in ustreamer's shape.
std::string state_json(const StreamStatus& stream, std::span<const ViewerList::Entry> viewers);
/// What another node has answered to /events.
struct NodeEvents {
  std::string node;
  std::string json;
};
/// Merges the events by time, and leaves out those of streams that are not `shown`.
std::string events_json(std::span<const Event> own, std::span<const NodeEvents> others,
                        const std::function<bool(const std::string& stream)>& shown);
std::string published_json(std::string_view name, std::uint64_t frames);
std::string error_json(std::string_view word, std::string_view message);

}  // namespace mjpegd
