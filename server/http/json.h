#pragma once

#include <chrono>
#include <cstdint>
#include <span>
#include <string>
#include <string_view>

#include "server/cluster/directory.h"
#include "server/sinks/output_status.h"
#include "server/stream/status.h"
#include "server/viewers/viewer_list.h"

namespace boost::json {
class object;
class value;
}  // namespace boost::json

/// The documents of the HTTP interface, as indented text.
namespace mjpegd {

std::string document(const boost::json::object& object);
/// The same on one line, with no line feed.
std::string json_line(const boost::json::object& object);

boost::json::value text_or_null(std::string_view text);
double unix_time(std::chrono::system_clock::time_point time);

/// A stream, as this node and the others have it. One or both are set.
struct StreamListing {
  std::optional<StreamStatus> own;
  std::optional<RemoteStream> remote;
  bool elsewhere = false;               ///< Whether the stream is shown as `remote` has it.
  std::vector<RemoteStream> recorders;  ///< The other nodes that record it.
};

std::string stream_json(const StreamListing& stream, std::span<const OutputStatus> outputs);
std::string streams_json(std::span<const StreamListing> streams,
                         std::span<const OutputStatus> outputs, std::string_view backend);
/// The stream's status on one line, as an Advert carries it.
std::string status_line(const StreamStatus& stream, std::span<const OutputStatus> outputs);
/// The answer to /state, in ustreamer's shape.
std::string state_json(const StreamStatus& stream, std::span<const ViewerList::Entry> viewers);
std::string published_json(std::string_view name, std::uint64_t frames);
std::string error_json(std::string_view word, std::string_view message);

}  // namespace mjpegd
