#pragma once

#include <map>
#include <string>

#include "server/daemon/mask_keeper.h"
#include "server/daemon/output_set.h"
#include "server/daemon/source_set.h"
#include "server/net/event_loop.h"

namespace mjpegd {

/// Puts a configuration into force. The start and every reload go the same way: what differs from
/// the last configuration is ended or begun, and nothing else is touched. It belongs to the main
/// thread.
class ConfiguredStreams {
 public:
  using Clock = std::chrono::steady_clock;

  /// Finds every fault that needs no running daemon, and gives the tokens that it has read.
  static Result<Tokens::Loaded> check(const Config& config, const Config& running = {});

  /// `service` is not used before the first apply().
  ConfiguredStreams(Hub& hub, MaskKeeper& masks, Tokens& tokens, EventLoop& loop,
                    const Service& service)
      : outputs(hub),
        sources(service),
        hub_(hub),
        masks_(masks),
        tokens_(tokens),
        loop_(loop),
        service_(service) {}

  /// After a failure, all is as it was.
  Result<> apply(const Config& config);

  /// Reads the token files of the configuration that is in force.
  Result<> reread_tokens();
  [[nodiscard]] const Config& applied() const { return applied_; }

  /// Forgets the sources and outputs that have ended.
  void tick(Clock::time_point now);

  /// Waits for the threads to end. Names what is still running by then, if anything is.
  std::string_view wait_until(Clock::time_point deadline);

  OutputSet outputs;
  SourceSet sources;

 private:
  struct Port {
    Address given;
    Address bound;
  };

  Result<> move_ports(const Config& config);
  Result<> open_port(const std::string& stream, const Port& port);

  Hub& hub_;
  MaskKeeper& masks_;
  Tokens& tokens_;
  EventLoop& loop_;
  const Service& service_;
  Config applied_;
  std::map<std::string, Port> ports_;
};

/// `flag` is the one that moves the port, for the error.
Result<EventLoop::Bound> listen_on(EventLoop& loop, const Address& address, Protocol protocol,
                                   std::string_view flag);

}  // namespace mjpegd
