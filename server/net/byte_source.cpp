#include "server/net/byte_source.h"

#include <boost/asio/this_coro.hpp>

#include "server/net/wakeup.h"

namespace mjpegd {

Task<Result<std::shared_ptr<Frame>>> read_frame(ByteSource& source, FrameReader& reader) {
  while (true) {
    Result<std::shared_ptr<Frame>> frame = reader.next();
    if (!frame || *frame || reader.ended()) co_return frame;
    const ReadSpace space = reader.space();
    const Result<std::size_t> count = co_await source.read(space);
    if (!count) co_return count.error();
    reader.commit(*count);
  }
}

Task<Result<std::unique_ptr<Stream::Publisher>>> claim_stream(Hub& hub, std::string name,
                                                              Producer producer) {
  constexpr std::chrono::milliseconds kStep{20};
  const Wakeup::Clock::time_point deadline = Wakeup::Clock::now() + std::chrono::seconds(1);
  Wakeup pause(co_await asio::this_coro::executor);
  while (true) {
    auto publisher = hub.claim(name, producer);
    if (publisher || !hub.find(name) || Wakeup::Clock::now() > deadline) co_return publisher;
    co_await pause.wait(Wakeup::Clock::now() + kStep);
  }
}

Task<Result<std::uint64_t>> publish_frames(ByteSource& source, FrameReader& reader,
                                           Stream::Publisher& publisher) {
  for (std::uint64_t frames = 0;; ++frames) {
    const Result<std::shared_ptr<Frame>> frame = co_await read_frame(source, reader);
    if (!frame) {
      publisher.report(frame.error());
      co_return frame.error();
    }
    if (!*frame) co_return frames;
    if (const Result<> sent = publisher.publish(*frame, reader.guessed()); !sent) {
      co_return sent.error();
    }
  }
}

}  // namespace mjpegd
