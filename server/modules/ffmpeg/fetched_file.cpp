#include "server/modules/ffmpeg/fetched_file.h"

#include <algorithm>
#include <vector>

#include "server/log/errors.h"

namespace mjpegd {

Result<std::size_t> FetchedFile::read_more(const ReadSpace& space) {
  if (size_ && ask_.offset >= *size_) return std::size_t{0};
  TRY(catch_up());
  Result<std::size_t> count = read_answer(space);
  if (count) ask_.offset += *count;
  return count;
}

Result<> FetchedFile::catch_up() {
  // Passing over this much takes no longer than a new request would.
  constexpr std::uint64_t kShortLeap = 1 << 18;
  if (ask_.offset < answer_.offset ||
      (answer_.ranges != Fetcher::Ranges::ignored && ask_.offset - answer_.offset > kShortLeap)) {
    answer_ = TRY(fetcher_.fetch(ask_));
  }
  std::vector<std::uint8_t> passed;
  while (answer_.offset < ask_.offset) {
    passed.resize(std::min(ask_.offset - answer_.offset, kShortLeap));
    const std::size_t count = TRY(read_answer({passed, {}}));
    if (count == 0) break;
  }
  return {};
}

Result<std::size_t> FetchedFile::read_answer(const ReadSpace& space) {
  if (watchdog_.fired()) return watchdog_.explain(AVERROR_EXIT);
  std::size_t count = TRY(answer_.body->read(space));
  answer_.offset += count;
  if (count > 0 || answer_.offset >= size_.value_or(0)) return count;
  return errors::io("the server sent less than it had announced: try again");
}

}  // namespace mjpegd
