#pragma once

#include "server/http/exchange.h"

/// Who may do what over HTTP.
namespace mjpegd {

/// A browser keeps a foreign page from reading our answers, but lets it send any request, and read
/// any WebSocket. `guarded` is whether the request needs a token.
Result<> check_page(const Provenance& page, Trust needed, bool guarded, const Service& service);

/// For an answer that has only the streams that the token opens. So a stream's own token is enough.
Result<> check_listing(const Request& request, const Service& service);

Answer get_access(const Exchange& exchange);
Answer post_share(const Exchange& exchange);

}  // namespace mjpegd
