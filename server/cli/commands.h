#pragma once

#include <optional>
#include <string>
#include <variant>
#include <vector>

#include "server/daemon/daemon.h"
#include "server/sources/source_trust.h"

namespace mjpegd {

struct EncodeCommand {
  std::string input;
  std::string output;
  Options options;
  int loops = 1;
  std::chrono::microseconds start{0};
  std::int64_t frames = INT64_MAX;  ///< The most to write.
  SourceTrust trust;
  bool verify = false;
  bool overwrite = false;
  BackendOptions backend;
};

struct SendCommand {
  std::string input;
  std::string output;  ///< Empty if the JPEGs are not wanted.
  Address server;
  std::string name;
  bool realtime = false;
  bool overwrite = false;
  std::int64_t frames = INT64_MAX;  ///< The most to send.
  Secret token;
  SourceTrust trust;
  std::optional<std::string> tls_ca;  ///< Set for TLS; empty for the system's authorities.
  RecipePatch keys;  ///< Only those given, so that the server's defaults hold for the rest.
};

struct HealthCommand {
  Address http;  ///< As `serve` is given it.
  bool tls = false;
};

struct TuneCommand {
  Options options;
  std::string output;  ///< A configuration file.
};

struct RunCommand {
  std::vector<std::string> words;  ///< A program and its arguments.
  bool verbose = false;
};

struct InfoCommand {};

struct CamerasCommand {};

Result<> run(const EncodeCommand& command);
Result<> run(const SendCommand& command);
Result<> run(const HealthCommand& command);
Result<> run(const TuneCommand& command);
/// Returns only if it fails.
Result<> run(const RunCommand& command);
Result<> run(const InfoCommand& command);
Result<> run(const CamerasCommand& command);

/// Asks for `text` to be printed, and no more.
struct HelpCommand {
  std::string text;
};

using Command = std::variant<HelpCommand, ServeCommand, EncodeCommand, SendCommand, HealthCommand,
                             TuneCommand, RunCommand, InfoCommand, CamerasCommand>;

/// An error is one of usage.
Result<Command> parse_arguments(int argc, const char* const* argv);

}  // namespace mjpegd
