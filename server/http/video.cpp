#include "server/http/video.h"

#include "server/http/access.h"
#include "server/http/location.h"
#include "server/http/ustreamer.h"
#include "server/http/viewer_query.h"
#include "server/log/log.h"
#include "server/net/duplex.h"

namespace mjpegd {
namespace {

/// Takes each packet from the session, has the writer wrap it, and writes it to the socket.
///
/// It holds a packet only while it writes it. So all that a stalled viewer keeps in memory is with
/// the service's unread packets, where it can be freed.
Task<Result<>> send_packets(const Exchange& exchange, Stream& stream, ViewerSession& session,
                            VideoWriter& writer, ViewerList::Listing& listing, Duplex& duplex) {
  Connection& connection = exchange.connection;
  const std::optional<Result<>>& listened = duplex.read_outcome();
  while (!listened) {
    Result<> going;
    if (connection.backlogged()) going = co_await connection.wait_for_backlog();
    if (!going) co_return going;
    if (listened) break;

    const Wakeup::Clock::time_point now = Wakeup::Clock::now();
    Result<std::optional<Packet>> packet = session.next(
        {connection.waits_to_send(), session.adapts() ? connection.queued_bytes() : 0}, now);
    if (!packet && packet.error().code == Error::Code::forbidden)
      co_return co_await writer.close(Error::Code::forbidden);
    if (!packet) co_return packet.error();
    if (*packet) {
      listing.count_frame(now);
      VideoWriter::Part part = writer.wrap(std::move(**packet));
      going = co_await connection.write_to_viewer(part.head, part.packet, part.tail,
                                                  exchange.service.unread_packets);
      if (going) stream.count_sent(part.packet.bytes.size(), Wakeup::Clock::now());
    } else if (const std::string bytes = writer.between_packets(); !bytes.empty()) {
      going = co_await connection.write(bytes);
    }
    if (!going) co_return going;
    if (session.ended()) break;
    co_await duplex.writer().wait(session.wake_at(now));
  }
  std::optional<Error::Code> cut_for;
  if (listened && !*listened) cut_for = listened->error().code;
  co_return co_await writer.close(cut_for);
}

}  // namespace

Task<Result<>> VideoWriter::listen(Connection& connection, Wakeup& /*sender*/) {
  while (true) {
    const Result<std::string_view> came = co_await connection.peek(1);
    if (!came) co_return came.error();
    if (came->empty()) co_return Result<>();
    connection.skip(came->size());
  }
}

Answer send_video(const Exchange& exchange, VideoRoute route, VideoWriter& writer) {
  const bool replays = query_value(exchange.request, "from") || query_value(exchange.request, "to");
  if (replays && route.reader == Reader::Kind::viewer)
    co_return co_await send_replay(exchange, route.codec, writer);
  Connection& connection = exchange.connection;
  const Location location = co_await locate(exchange);
  if (!location) co_return no_such_stream(exchange);
  Duplex duplex(connection);
  Result<Viewer::Request> request = viewer_request(exchange, location.name, route.codec,
                                                   {route.reader, duplex.writer().notifier()});
  if (!request) co_return error_response(request.error());
  request->choice.patchable = route.patchable;
  Result<Viewer> viewer = co_await open_viewer(exchange, location, *request, duplex.writer());
  if (!viewer) co_return error_response(viewer.error());
  const std::shared_ptr<Stream> stream = viewer->stream();
  ViewerSession session(std::move(*viewer), route.pacing, connection.peer(),
                        connection.round_trip(),
                        route.patches ? &exchange.service.patches : nullptr);

  // Another node's viewers are in that node's list.
  const std::string listed_under = route.reader == Reader::Kind::node ? "" : location.name;
  ViewerList::Listing listing(exchange.service.viewers,
                              ustreamer::describe_viewer(exchange.request, listed_under));
  const bool head_only = exchange.request.method == "HEAD";
  std::string opening = writer.opening(listing);
  if (head_only) opening.resize(opening.find("\r\n\r\n") + 4);
  Result<> going = co_await connection.write(opening);
  if (going && !head_only) {
    connection.expect_silence();
    end_with_clearance(exchange, location.name, request->clearance);
    going = co_await duplex.run(writer.listen(connection, duplex.writer()),
                                send_packets(exchange, *stream, session, writer, listing, duplex));
  }
  if (!going) log::debug("viewer {}: {}", connection.peer(), going.error().message);
  co_return std::nullopt;
}

}  // namespace mjpegd
