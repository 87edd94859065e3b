#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <string>

#include "encoder/base/text.h"
#include "engine/preprocessor.h"
#include "server/stream/demand_state.h"

namespace mjpegd {

class Stream;

struct Producer {
  enum class Kind : std::uint8_t {
    pushing,   ///< A connection. If it falls silent, another may take its place.
    replying,  ///< The same, but each frame is also encoded for its reply.
    resident,  ///< A source of the daemon's own, which keeps its name.
  };

  Kind kind = Kind::pushing;
  std::string origin;  ///< For the log and the status.
  Fields keys;         ///< Its own options, which have been checked. They beat the configured ones.
  /// Tells it that it has lost the stream. This runs on any thread and must not block.
  std::function<void(const Error&)> dismiss = [](const Error&) {};
  std::uint64_t first_sequence = 0;  ///< Its frames are numbered from here, or from higher.
  /// If it is set, viewers get a card for such frames even when no frame has ever come.
  std::optional<Size> card_size;
  /// If it is set, the producer may rest while Publisher::may_rest(), and this tells it when that
  /// changes. It runs on any thread and must not block.
  std::function<void()> on_demand;
  Recipe reply;  ///< If it is `replying`.
  bool has_controls = false;
};

/// A producer's hold on a stream. Its frames go through a Preprocessor, with steps() and
/// receiver(). Thread-safe.
class Publisher {
 public:
  ~Publisher();
  Publisher(const Publisher&) = delete;
  Publisher& operator=(const Publisher&) = delete;

  /// What the stream needs done to the next frame.
  [[nodiscard]] Preprocessor::Steps steps() const;

  /// Numbers a frame and gives it to the stream's renditions, unless the producer has been
  /// dismissed. It must not outlive this.
  [[nodiscard]] Preprocessor::Receiver receiver(Guesses guessed);

  /// Shows in the stream's status, until the next frame, why frames have stopped.
  void report(const Error& error);

  /// Counts a frame that came damaged, or could not be taken.
  void drop(const Error& error);

  /// Whether any reader is waiting for frames.
  [[nodiscard]] bool wanted() const;

  /// Whether it has been told that nobody wants its frames.
  [[nodiscard]] bool may_rest() const;

  /// Fails if the stream's mask does not fit such a frame, which must then not be published.
  [[nodiscard]] Result<> check(const FrameFormat& format) const;

  /// Fails, with the reason, once the producer has been dismissed.
  [[nodiscard]] Result<> still_holds_stream() const;

 private:
  friend Stream;
  Publisher(std::shared_ptr<Stream> stream, Producer producer);

  const std::shared_ptr<Stream> stream_;
  const Producer producer_;
  // The stream's lock guards these.
  std::optional<Error> dismissal_;
  std::optional<Error> failure_;  ///< What it has reported since its last frame.
  std::uint64_t frames_ = 0;
  DemandState demand_;
};

}  // namespace mjpegd
