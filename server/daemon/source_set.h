#pragma once

#include <list>
#include <map>
#include <mutex>

#include "server/config/config.h"
#include "server/service/service.h"
#include "server/sources/player.h"

namespace mjpegd {

/// The configuration's sources, each on a thread of its own. It belongs to the main thread, but for
/// camera().
class SourceSet {
 public:
  using Clock = std::chrono::steady_clock;

  /// All that a source must be opened again for.
  struct Setup {
    std::optional<Locator> location;  ///< Not set for the demo.
    InputOptions input;
    Fields controls;
    SourceTrust trust;

    bool operator==(const Setup&) const = default;
  };

  using Setups = std::map<std::string, Setup>;

  static Setups named_in(const Config& config);
  /// Finds what would keep a source from ever opening, or make it seem safer than it is.
  static Result<> check(const Config& config);

  explicit SourceSet(const Service& service) : service_(service) {}

  /// Ends the sources that are not `wanted` as they are.
  void retire(const Setups& wanted);
  /// Starts those that are not running. One that DELETE has stopped stays so while it is unchanged.
  void start(const Setups& wanted);
  void stop_all();
  /// Forgets the retired sources that end by then, and says how many do not.
  std::size_t reap(Clock::time_point deadline);

  [[nodiscard]] std::shared_ptr<v4l2::CameraControls> camera(const std::string& stream) const;

 private:
  struct Source {
    Setup setup;
    std::shared_ptr<v4l2::CameraControls> camera;
    std::unique_ptr<SourcePlayer> player;
  };

  Result<> start(const std::string& name, const Setup& setup);

  const Service& service_;
  mutable std::mutex
      mutex_;  ///< It is held to change `sources_`, and to read it on another thread.
  std::map<std::string, Source> sources_;
  std::list<std::unique_ptr<SourcePlayer>> retired_;
};

}  // namespace mjpegd
