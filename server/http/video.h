#pragma once

#include <optional>
#include <string>

#include "server/http/exchange.h"
#include "server/net/wakeup.h"
#include "server/viewers/viewer_session.h"

namespace mjpegd {

/// Puts a viewer's packets into one wire format. It sees every packet that is sent, in order.
class VideoWriter : NoCopy {
 public:
  /// A packet with the bytes that go before and after it.
  struct Part {
    std::string head;
    Packet packet;
    std::string_view tail;
  };

  virtual ~VideoWriter() = default;

  /// The response's head, and anything else that precedes the first packet.
  virtual std::string opening(const ViewerList::Listing& viewer) = 0;
  virtual Part wrap(Packet packet) = 0;
  /// What to send when the sender wakes and has no packet.
  virtual std::string between_packets() { return {}; }

  /// Reads until the viewer leaves, and by default discards what comes. It notifies `sender` when
  /// there is something to answer.
  virtual Task<Result<>> listen(Connection& connection, Wakeup& sender);

  /// Ends the response. `cut_for` is not set if the stream has ended or the viewer has left.
  virtual Task<Result<>> close(std::optional<Error::Code> /*cut_for*/) { co_return Result<>(); }
};

/// What kind of viewer a route serves.
struct VideoRoute {
  std::optional<Codec> codec;  ///< If it is not set, the viewer takes whatever the stream has.
  ViewerSession::Pacing pacing;
  Reader::Kind reader = Reader::Kind::viewer;
  bool patches = false;    ///< A packet may go as a patch to the one before.
  bool patchable = false;  ///< The rendition is one that is coded for that.
};

/// Sends the request's stream until the viewer leaves or the stream ends. Output keys in the query
/// choose the rendition.
Answer send_video(const Exchange& exchange, VideoRoute route, VideoWriter& writer);

/// What send_video() does if the query has `from` or `to`.
Answer send_replay(const Exchange& exchange, std::optional<Codec> codec, VideoWriter& writer);

}  // namespace mjpegd
