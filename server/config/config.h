#pragma once

#include <map>
#include <string>
#include <vector>

#include "backends/registry.h"
#include "proto/address.h"
#include "server/log/log.h"
#include "server/net/limits.h"
#include "server/security/tokens.h"
#include "server/sinks/output_target.h"
#include "server/sinks/sink.h"
#include "server/stream/hub.h"

namespace mjpegd {

/// All that flags, variables and the configuration file can say. `encode` reads only the back end
/// and the default options.
struct Config {
  BackendOptions backend;
  HubConfig hub;

  Address http = {"127.0.0.1", 8080};
  Address tcp = {"127.0.0.1", 9000};
  bool opens_tcp = true;  ///< The command `ustreamer` has no use for that port.
  bool demo = false;
  // By the name of the stream.
  std::map<std::string, Locator> sources;
  std::map<std::string, std::string> fingerprints;
  std::map<std::string, Address> listens;
  std::map<std::string, Fields> controls;
  std::map<std::string, std::vector<OutputTarget>> outputs;
  StreamSecrets stream_tokens;
  std::map<std::string, Right> playback;  ///< Who may see the recordings. By default, the admin.
  RecordingLimits recording;

  TokenSecrets tokens;
  RightSet anyone;
  std::vector<std::string> allowed_hosts;
  std::string state_dir;  ///< Empty for the usual one.
  std::string tls_cert;
  std::string tls_key;
  std::vector<std::string> cors_origins;

  std::vector<Address> peers;
  std::string peers_ca;
  std::string source_ca;    ///< A file; or `system` or empty, for the system's authorities.
  std::string fingerprint;  ///< For the sources that have none of their own.
  std::optional<std::chrono::seconds> drain;

  ConnectionLimits connections;
  std::int64_t max_pixels = std::int64_t{8192} * 8192;
  std::size_t max_memory = 0;  ///< 0 for default_max_memory().

  std::string log_level = "info";
  log::Format log_format = log::Format::text;
  std::vector<std::string> warnings;  ///< For the log, once it is set up.

  /// Where something was last said of a stream: by its flag's key and the stream's name.
  std::map<std::pair<std::string, std::string>, std::string> origins;
  /// The values that were given for the keys that a reload can't change.
  std::map<std::string, std::string> fixed;

  /// An error that starts with the place where `key` was given for the stream, if that is known.
  [[nodiscard]] Error fault(const std::string& key, const std::string& stream,
                            std::string_view message) const;

  /// What it sets up for one stream, or without a name for the whole daemon.
  [[nodiscard]] Guards guards(const std::string& stream = "") const;

  [[nodiscard]] const Secret& admin_token() const { return tokens[index_of(Right::admin)]; }
};

/// Half of what the process may use, which leaves room for code, sockets and decoders; 2 GB at
/// most.
std::size_t default_max_memory(std::size_t usable_bytes);

/// One thing that was said, and where.
struct Setting {
  std::string key;  ///< With underscores.
  std::string value;
  std::string origin;  ///< "mjpegd.toml:12" or "MJPEGD_HTTP". Empty for a flag.
  /// A stream's table fills these in. If it is a flag that is about one stream, they are still part
  /// of the value, as in NAME=VALUE or NAME.KEY=VALUE.
  std::string stream;
  std::string stream_key;
};
using Layer = std::vector<Setting>;

/// Each layer overrides those before it.
Result<Config> make_config(std::span<const Layer> layers);

/// Lays `file`, if it is not empty, the variables and the layers `above` over `defaults`.
Result<Config> load_config(const Layer& defaults, const std::string& file,
                           std::span<const Layer> above);

/// Finds the faults that no single setting shows.
Result<> check_together(const Config& config);

/// The MJPEGD_ variables among `environment`, each NAME=VALUE. Others have that prefix too, as
/// Kubernetes makes them, so an unknown one is at most added to `warnings`.
Layer environment_layer(const char* const* environment, std::vector<std::string>& warnings);

}  // namespace mjpegd
