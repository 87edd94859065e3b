#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <vector>

#include "encoder/backend.h"
#include "encoder/jpeg/huffman.h"
#include "encoder/jpeg/quantizer.h"
#include "encoder/jpeg/scale_search.h"
#include "encoder/jpeg/source.h"
#include "encoder/jpeg/survey.h"

namespace mjpegd::jpeg {

/// One pass of a back end over a frame's pixels.
struct Pass {
  enum class Kind : std::uint8_t {
    survey,  ///< Count the symbols of the survey's patches.
    encode,  ///< Write the header, the scan and EOI.
  };

  Kind kind = Kind::encode;
  Quantizers quantizers;
  std::shared_ptr<const HuffmanTables> huffman;
  std::vector<std::uint8_t> header;
};

/// Decides the passes that make a frame's JPEG. Back ends only carry them out, so all that adapts
/// is the same on each, and a job can move from one to another between any two passes.
///
/// Plain encoding is one pass. Fitted tables take a survey first. Rate control surveys until the
/// predicted size is right, and encodes again if the real one is not. A patchable JPEG under rate
/// control takes one more pass, since its markers would sway the search and so change its pixels.
class Job {
 public:
  Job(std::shared_ptr<const Frame> frame, const Settings& settings, Backend::Completion done,
      std::shared_ptr<Reuse> reuse = nullptr);

  [[nodiscard]] const Frame& frame() const { return *frame_; }
  [[nodiscard]] const Settings& settings() const { return settings_; }
  [[nodiscard]] const Source& source() const { return source_; }
  [[nodiscard]] const Pass& pass() const { return pass_; }
  /// Null if nothing is kept from frame to frame.
  [[nodiscard]] Reuse* reuse() const { return reuse_.get(); }
  /// Whether a pass has encoded it already, at another scale.
  [[nodiscard]] bool encoded_before() const { return best_.has_value(); }

  /// MCUs from one reset of the DC predictors to the next.
  [[nodiscard]] int interval() const { return restart_ > 0 ? restart_ : source_.mcus(); }

  /// The most bytes that an encoding pass writes, including the overshoot of vector stores.
  [[nodiscard]] std::size_t max_jpeg_bytes() const;

  // Each of these ends a pass. Unless the job is then `finished()`, `pass()` is the next.
  void surveyed(const Histogram& histogram);
  void encoded(std::shared_ptr<const Buffer> buffer, std::size_t bytes);
  void fail(Error error);

  [[nodiscard]] bool finished() const { return result_.has_value(); }

  /// Lets go of the frame and runs the completion. Only for a finished job, and only once.
  void complete();

 private:
  void prepare(Pass::Kind kind, Scale scale);
  void prepare_patchable(Scale scale);

  std::shared_ptr<const Frame> frame_;
  Settings settings_;
  Backend::Completion done_;
  std::shared_ptr<Reuse> reuse_;
  Source source_;
  Pass pass_;
  Scale scale_ = 0;
  int restart_ = 0;              ///< Of this pass.
  bool patchable_pass_ = false;  ///< It is always the last.
  std::optional<ScaleSearch::Window> window_;
  std::optional<ScaleSearch> search_;
  bool predicting_ = true;  ///< The search still goes by surveys, and not by real sizes.
  std::optional<Packet> best_;
  Scale best_scale_ = 0;
  std::optional<Result<Packet>> result_;
};

}  // namespace mjpegd::jpeg
