#include "server/sources/reader_source.h"

#include <functional>
#include <utility>

#include "proto/frame_reader.h"

namespace mjpegd {
namespace {

class ReaderSource final : public FrameSource {
 public:
  ReaderSource(std::unique_ptr<ByteInput> input, const InputOptions& options,
               const SourceRequest& request, const InputOptions& jpeg_tags)
      : input_(std::move(input)), reader_(options, request.limits, jpeg_tags) {
    if (request.maps) reader_.borrow_from(std::bind_front(&ByteInput::lend, input_.get()));
  }

  Result<std::shared_ptr<Frame>> next() override {
    while (true) {
      Result<std::shared_ptr<Frame>> frame = reader_.next();
      if (!frame || *frame || reader_.ended()) return frame;
      const std::size_t count = TRY(input_->read(reader_.space()));
      reader_.commit(count);
    }
  }

  Result<> rewind() override {
    reader_.restart();
    return input_->rewind();
  }

  [[nodiscard]] bool recorded() const override { return input_->finite(); }
  [[nodiscard]] bool starved() const override { return input_->would_wait(); }
  [[nodiscard]] Result<> check_mapped() const override { return input_->check_lent(); }
  [[nodiscard]] Guesses guessed() const override { return reader_.guessed(); }
  [[nodiscard]] std::optional<FrameStamp> stamp_comment() const override {
    return reader_.stamp_comment();
  }

 private:
  std::unique_ptr<ByteInput> input_;
  FrameReader reader_;
};

}  // namespace

std::unique_ptr<FrameSource> make_raw_source(std::unique_ptr<ByteInput> input,
                                             const SourceRequest& request) {
  return std::make_unique<ReaderSource>(std::move(input), request.options, request, InputOptions());
}

std::unique_ptr<FrameSource> make_jpeg_source(std::unique_ptr<ByteInput> input,
                                              const SourceRequest& request) {
  InputOptions options = request.options;
  options.jpeg = true;
  const InputOptions tags = {.rate = kGuessedRate, .rate_guessed = !input->finite()};
  return std::make_unique<ReaderSource>(std::move(input), options, request, tags);
}

}  // namespace mjpegd
