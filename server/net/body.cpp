#include "server/net/body.h"

#include <algorithm>

#include "encoder/base/text.h"
#include "proto/http_text.h"
#include "server/log/errors.h"

namespace mjpegd {
namespace {

constexpr std::size_t kMaxChunkLine = 1024;
constexpr std::size_t kMaxTrailers = 16384;

Error cut_body() {
  return errors::cut_frame("the connection closed before the body's end: send all of it");
}

Error bad_chunk(std::string_view line) {
  if (line.empty()) return cut_body();
  return errors::bad_frame("the body has {} between two chunks: check their sizes", quote(line));
}

}  // namespace

Body::Body(Connection& connection, Extent extent)
    : connection_(connection),
      owes_continue_(extent.expects_continue),
      chunked_(extent.chunked),
      more_chunks_(extent.chunked),
      bounded_(extent.chunked || extent.length),
      left_(extent.length.value_or(0)) {}

Task<Result<std::size_t>> Body::read(ReadSpace space, Clock::time_point deadline) {
  if (std::exchange(owes_continue_, false)) {
    CO_TRY(co_await connection_.write("HTTP/1.1 100 Continue\r\n\r\n"));
  }
  if (!bounded_) co_return co_await connection_.read(space, deadline);
  if (left_ == 0 && more_chunks_) {
    CO_TRY(co_await open_chunk(deadline));
  }
  if (left_ == 0) co_return std::size_t{0};

  space[0] = space[0].first(std::min<std::uint64_t>(space[0].size(), left_));
  space[1] = space[1].first(std::min<std::uint64_t>(space[1].size(), left_ - space[0].size()));
  Result<std::size_t> count = co_await connection_.read(space, deadline);
  if (!count) co_return count;
  if (*count == 0) co_return cut_body();
  left_ -= *count;
  co_return count;
}

Task<Result<std::string>> Body::read_text(std::size_t limit) {
  if (!bounded_) co_return std::string();
  std::vector<std::uint8_t> bytes(limit + 1);
  for (std::size_t filled = 0; filled <= limit;) {
    const ReadSpace space = {std::span(bytes).subspan(filled), {}};
    const Result<std::size_t> count = co_await read(space);
    if (!count) co_return count.error();
    if (*count == 0) co_return std::string(bytes.begin(), bytes.begin() + filled);
    filled += *count;
  }
  co_return errors::bad_size("the body is over {} bytes: shorten it", limit);
}

Task<bool> Body::finish() {
  if (!ended() || !chunked_) co_return ended();
  const Clock::time_point deadline = Clock::now() + kOpeningTimeout;
  for (std::size_t came = 0; came < kMaxTrailers;) {
    const Result<std::string> line = co_await connection_.read_line(kMaxTrailers - came, deadline);
    if (!line || !line->ends_with("\r\n")) break;
    if (*line == "\r\n") co_return true;
    came += line->size();
  }
  co_return false;
}

Task<Result<>> Body::open_chunk(Clock::time_point deadline) {
  if (std::exchange(after_chunk_, true)) {
    const Result<std::string> end = co_await connection_.read_line(2, deadline);
    if (!end) co_return end.error();
    if (*end != "\r\n") co_return bad_chunk(*end);
  }
  const Result<std::string> line = co_await connection_.read_line(kMaxChunkLine, deadline);
  if (!line) co_return line.error();
  const std::optional<std::size_t> size = parse_chunk_size(*line);
  if (!size || !line->ends_with('\n')) co_return bad_chunk(*line);
  left_ = *size;
  more_chunks_ = left_ > 0;
  co_return Result<>();
}

}  // namespace mjpegd
