// All that reads what an HTTP client sends: a head, a chunk's line, JSON and a WebSocket frame.

#include "engine/keys/recipe_patch.h"
#include "proto/websocket.h"
#include "server/cluster/messages.h"
#include "server/http/request.h"
#include "server/net/json_fields.h"
#include "tests/fuzz/fuzzing.h"

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  using namespace mjpegd;
  const std::string_view text = test::as_text(data, size);
  for (const char* start : {"", "GET /?", "POST / HTTP/1.1\r\n"}) {
    const Result<Request> request = parse_request(concat(start, text, "\r\n\r\n"));
    if (!test::succeeded(request)) continue;
    trust_in(request->provenance, {});
    is_trusted_host(request->provenance.host, {});
    if (const Result<RecipePatch> change = RecipePatch::parse_change(request->target.query);
        test::succeeded(change)) {
      test::require(*RecipePatch::parse_change(change->fields()) == *change);
    }
  }
  parse_chunk_size(text);
  parse_report(text);
  parse_relay_head(text);
  if (const Result<Fields> fields = parse_json_fields(text); test::succeeded(fields)) {
    test::succeeded(RecipePatch::parse_change(*fields));
  }
  if (size < websocket::kLengthBytes) return 0;
  if (const Result<std::size_t> length = websocket::client_frame_length(text);
      length && *length <= size) {
    websocket::parse_client_frame(text.substr(0, *length));
  }
  return 0;
}
