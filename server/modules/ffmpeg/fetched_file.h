#pragma once

#include <optional>

#include "server/modules/ffmpeg/ffmpeg_input.h"
#include "server/sources/fetcher.h"

namespace mjpegd {

/// A file that a Fetcher gives. It can be read from any place, and fails if it is cut short.
class FetchedFile final : public ByteInput {
 public:
  /// `answer` is the one to `ask`, where reading starts. The references must outlive this.
  FetchedFile(Fetcher& fetcher, Fetcher::Ask ask, Fetcher::Answer answer, const Watchdog& watchdog)
      : fetcher_(fetcher),
        ask_(std::move(ask)),
        answer_(std::move(answer)),
        size_(answer_.end),
        watchdog_(watchdog) {}

  /// Nothing is asked for before the next read.
  void seek(std::uint64_t offset) { ask_.offset = offset; }

  [[nodiscard]] std::optional<std::uint64_t> size() const { return size_; }

 private:
  Result<std::size_t> read_more(const ReadSpace& space) override;
  Result<> catch_up();
  Result<std::size_t> read_answer(const ReadSpace& space);

  Fetcher& fetcher_;
  Fetcher::Ask ask_;        ///< Its offset is that of the next byte to give.
  Fetcher::Answer answer_;  ///< Its offset is that of the next byte to come.
  const std::optional<std::uint64_t> size_;
  const Watchdog& watchdog_;
};

}  // namespace mjpegd
