#pragma once

#include "server/http/exchange.h"
#include "server/viewers/viewer.h"

/// What HTTP adds to the table of rights: other sites' pages, listings and links.
namespace mjpegd {

/// Refuses another site's page. A browser keeps such a page from reading our answers, but lets it
/// send any request and read any WebSocket.
Result<> check_page(const Provenance& page, Trust needed, const Service& service);

/// Whether the client may have an answer that lists only the streams that its token opens. A
/// stream's own token is enough for that.
Result<> check_listing(const Exchange& exchange);

/// How much of the stream the request's client may see, on whichever node it came in.
Clearance clearance_of(const Exchange& exchange, const std::string& stream);
/// The value of kClearanceHeader.
std::string_view clearance_name(Clearance clearance);

/// Has the connection cut as soon as its viewer would no longer be let in with that clearance.
void end_with_clearance(const Exchange& exchange, const std::string& stream, Clearance clearance);

/// The answer to a request that is not let in.
Response refuse_access(const Exchange& exchange, const Error& error);

}  // namespace mjpegd
