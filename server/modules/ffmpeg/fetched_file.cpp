#include "server/modules/ffmpeg/fetched_file.h"

#include <algorithm>
#include <vector>

namespace mjpegd {

Result<std::size_t> FetchedFile::read_more(const ReadSpace& space) {
  if (size_ && ask_.offset >= *size_) return std::size_t{0};
  if (const Result<> there = catch_up(); !there) return there.error();
  Result<std::size_t> count = read_answer(space);
  if (count) ask_.offset += *count;
  return count;
}

Result<> FetchedFile::catch_up() {
  // Passing over this much takes no longer than a new request would.
  constexpr std::uint64_t kShortLeap = 1 << 18;
  if (ask_.offset < answer_.offset ||
      (answer_.ranges != Fetcher::Ranges::ignored && ask_.offset - answer_.offset > kShortLeap)) {
    Result<Fetcher::Answer> answer = fetcher_.fetch(ask_);
    if (!answer) return answer.error();
    answer_ = std::move(*answer);
  }
  std::vector<std::uint8_t> passed;
  while (answer_.offset < ask_.offset) {
    passed.resize(std::min(ask_.offset - answer_.offset, kShortLeap));
    const Result<std::size_t> count = read_answer({passed, {}});
    if (!count) return count.error();
    if (*count == 0) break;
  }
  return {};
}

Result<std::size_t> FetchedFile::read_answer(const ReadSpace& space) {
  if (watchdog_.fired()) return watchdog_.explain(AVERROR_EXIT);
  Result<std::size_t> count = answer_.body->read(space);
  if (!count) return count;
  answer_.offset += *count;
  if (*count > 0 || answer_.offset >= size_.value_or(0)) return count;
  return Error{Error::Code::io, "the server sent less than it had announced: try again"};
}

}  // namespace mjpegd
