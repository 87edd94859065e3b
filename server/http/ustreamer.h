#pragma once

#include <string>

#include "server/http/exchange.h"

/// The parts of ustreamer's interface that PiKVM reads, but for /state.
namespace mjpegd::ustreamer {

/// What a viewer's query says of it.
ViewerList::Entry describe_viewer(const Request& request, std::string stream);

/// The header by which a page finds its own viewer in /state.
std::string cookie_header(const ViewerList::Entry& viewer);

/// What `extra_headers` adds to a part. The viewer has missed `skipped` frames since its last.
std::string part_headers(const Packet& packet, std::uint64_t skipped, double frames_per_second);

std::string snapshot_headers(const Packet& packet, bool live);

/// Reads a switch as ustreamer or mjpegd spells it. It gives nothing for any other value.
std::optional<bool> switch_in(const Request& request, std::string_view key);
/// Whether the query has this switch on. As in ustreamer, any other value is off.
bool asks_for(const Request& request, std::string_view key);

}  // namespace mjpegd::ustreamer
