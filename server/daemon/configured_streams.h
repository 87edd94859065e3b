#pragma once

#include <list>
#include <map>
#include <mutex>
#include <set>

#include "server/config/config.h"
#include "server/daemon/mask_keeper.h"
#include "server/net/event_loop.h"
#include "server/service/service.h"
#include "server/sinks/output.h"
#include "server/sources/player.h"

namespace mjpegd {

/// The sources, ports, outputs and tokens that the configuration gives its streams. The start and
/// every reload go the same way: what differs from the last configuration is ended or begun, and
/// nothing else is touched. It belongs to the main thread, but for its two queries.
class ConfiguredStreams {
 public:
  using Clock = std::chrono::steady_clock;

  /// How long a source or an output may take to end.
  static constexpr std::chrono::seconds kStopTimeout{2};

  /// Finds every fault that needs no running daemon, and gives the tokens that it has read.
  static Result<Tokens::Loaded> check(const Config& config, const Config& running = {});

  /// `service` is not used before the first apply().
  ConfiguredStreams(Hub& hub, MaskKeeper& masks, Tokens& tokens, EventLoop& loop,
                    const Service& service)
      : hub_(hub), masks_(masks), tokens_(tokens), loop_(loop), service_(service) {}

  /// After a failure, all is as it was.
  Result<> apply(const Config& config);

  /// Reads the token files of the configuration that is in force.
  Result<> reread_tokens();
  [[nodiscard]] const Config& applied() const { return applied_; }

  /// Forgets the sources and outputs that have ended.
  void tick(Clock::time_point now);

  void stop_sources();
  /// Waits for the threads to end. Names what is still running by then, if anything is.
  std::string_view wait_until(Clock::time_point deadline);

  // These are safe on any thread.
  [[nodiscard]] std::vector<OutputStatus> output_statuses() const;
  [[nodiscard]] std::shared_ptr<v4l2::CameraControls> camera(const std::string& stream) const;

 private:
  /// All that a source must be opened again for.
  struct SourceSetup {
    std::optional<Locator> location;  ///< Not set for the demo.
    InputOptions input;
    Fields controls;
    SourceTrust trust;

    bool operator==(const SourceSetup&) const = default;
  };

  struct Source {
    SourceSetup setup;
    std::shared_ptr<v4l2::CameraControls> camera;
    std::unique_ptr<SourcePlayer> player;
  };

  struct Port {
    Address given;
    Address bound;
  };

  struct RetiredOutput {
    std::unique_ptr<Output> output;
    Clock::time_point give_up_at;
  };

  static std::map<std::string, SourceSetup> sources_of(const Config& config);
  static std::vector<Output::Setup> outputs_of(const Config& config);
  static std::vector<Output::Setup> new_outputs(const Config& config, const Config& running);
  static std::set<std::string> declared_by(const Config& config);

  [[nodiscard]] std::set<std::string> leaving_streams(const Config& config) const;
  Result<> move_ports(const Config& config);
  Result<> open_port(const std::string& stream, const Port& port);
  void retire_outputs(const std::vector<Output::Setup>& wanted);
  void retire_sources(const std::map<std::string, SourceSetup>& wanted);
  void start_outputs(const std::vector<Output::Setup>& wanted);
  Result<> start_source(const std::string& name, const SourceSetup& setup);

  Hub& hub_;
  MaskKeeper& masks_;
  Tokens& tokens_;
  EventLoop& loop_;
  const Service& service_;
  Config applied_;
  std::map<std::string, Port> ports_;
  std::list<RetiredOutput> retired_outputs_;

  /// It is held to change the next two, and to read them on another thread.
  mutable std::mutex mutex_;
  std::list<std::unique_ptr<Output>> outputs_;
  std::map<std::string, Source> sources_;

  std::list<std::unique_ptr<SourcePlayer>> retired_players_;
};

/// `flag` is the one that moves the port, for the error.
Result<EventLoop::Bound> listen_on(EventLoop& loop, const Address& address, Protocol protocol,
                                   std::string_view flag);

}  // namespace mjpegd
