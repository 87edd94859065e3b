#pragma once

#include <memory>
#include <vector>

#include "server/stream/subscription.h"

namespace mjpegd {

/// Which rendition a reader wants.
struct RenditionChoice {
  RecipePatch keys;        ///< The output keys by which it differs from the stream's own.
  int rung = 0;            ///< Of their Ladder.
  bool approved = false;   ///< Another node has found that the keys suit the frames.
  bool for_admin = false;  ///< It may show more than the stream's own keys do.
  bool patchable = false;  ///< Its JPEGs are coded so that patches between them are small.
};

/// The renditions of one stream. It finds or makes the one that a reader wants, shares each frame
/// among them, and forgets those that nobody uses. It never reads the clock, and its stream's lock
/// guards it.
class RenditionSet {
 public:
  using Clock = std::chrono::steady_clock;

  static constexpr std::chrono::seconds kKeepUnused{10};

  /// Renditions with the same keys count as one towards `most`.
  RenditionSet(std::shared_ptr<StreamContext> context, std::size_t most, const Recipe& recipe);

  Result<std::unique_ptr<Subscription>> subscribe(RenditionChoice choice, Reader reader,
                                                  Clock::time_point now);

  // Each of these does the same to every rendition.
  void set_recipe(const Recipe& recipe, bool frame_follows, Clock::time_point now);
  void look_for_movement(const PreparedFrame& frame, bool first, Clock::time_point now);
  void offer(const std::shared_ptr<PreparedFrame>& frame, Clock::time_point now);
  void forget_frames(Clock::time_point now);
  void tick(Clock::time_point now);
  void close(Clock::time_point now);

  /// The stream's own.
  [[nodiscard]] const Recipe& recipe() const { return recipe_; }
  /// Null unless the stream has a frame on this node.
  [[nodiscard]] const PreparedFrame* newest() const { return newest_.get(); }

  /// Whether a reader could take a packet now.
  [[nodiscard]] bool wanted(Clock::time_point now) const;
  /// Stalled readers count too.
  [[nodiscard]] bool has_readers() const;
  /// Whether any has a reader, or frames in flight.
  [[nodiscard]] bool in_use() const;
  /// Whether the stream's own keys or an output's have movement measured. Viewers don't count.
  [[nodiscard]] bool always_measures_movement(Clock::time_point now) const;
  /// What the readers' own keys ask of the Preprocessor.
  [[nodiscard]] Preparation needs() const;

  /// Those with a viewer that is reading, or has paused only briefly.
  [[nodiscard]] std::vector<std::shared_ptr<Rendition>> viewed(Clock::time_point now) const;
  [[nodiscard]] std::vector<RenditionStatus> statuses(Clock::time_point now) const;

 private:
  Result<std::shared_ptr<Rendition>> find_or_add(const RenditionChoice& choice,
                                                 const Reader& reader, Clock::time_point now);
  /// How many different keys there are among `keys` and the renditions that `counts`.
  [[nodiscard]] std::size_t count_keys(const RecipePatch& keys, const auto& counts) const;
  bool forget_one(Clock::time_point unused_before);

  const std::shared_ptr<StreamContext> context_;
  const std::size_t most_;
  Recipe recipe_;
  std::shared_ptr<PreparedFrame> newest_;
  std::vector<std::shared_ptr<Rendition>> all_;  ///< The first is the stream's own, which stays.
};

}  // namespace mjpegd
