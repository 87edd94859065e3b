#include "server/net/byte_source.h"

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
