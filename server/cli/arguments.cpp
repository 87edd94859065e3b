#include <unistd.h>

#include <CLI/App.hpp>
#include <CLI/Config.hpp>
#include <CLI/Formatter.hpp>
#include <algorithm>
#include <filesystem>

#include "proto/hello.h"
#include "server/cli/commands.h"
#include "server/cli/help.h"
#include "server/log.h"
#include "server/media/packet_writer.h"

namespace mjpegd {
namespace {

constexpr int kMostCount = 1'000'000;
constexpr const char* kInputHelp = "Y4M, raw frames (with --size), anything FFmpeg opens, or -";
constexpr const char* kOutputHelp =
    "A .mjpeg, .avi, .mkv or .mov file, a pattern such as f%04d.jpg, or -";

Error usage_error(std::string message) { return {Error::Code::bad_option, std::move(message)}; }

/// Turns the underscores of a flag, or of a key, into hyphens.
std::string hyphenated(std::string word) {
  std::replace(word.begin(), std::find(word.begin(), word.end(), '='), '_', '-');
  return word;
}

/// Breaks a help text at spaces, to fit beside its flag.
std::string wrapped(std::string_view text) {
  constexpr std::size_t kColumns = 68;
  std::string lines(take_word(text));
  std::size_t column = lines.size();
  for (std::string_view word = take_word(text); !word.empty(); word = take_word(text)) {
    const bool fits = column + 1 + word.size() <= kColumns;
    lines += concat(fits ? " " : "\n", word);
    column = word.size() + (fits ? column + 1 : 0);
  }
  return lines;
}

template <class T>
void add_count(CLI::App& app, const std::string& flag, T& field, std::int64_t least,
               std::int64_t most, const std::string& help) {
  const auto store = [&field, flag, least, most](const std::string& text) {
    const std::optional<std::int64_t> count = parse_integer(text, least, most);
    if (!count) {
      throw CLI::ValidationError(
          concat(flag, " can't be ", quote(text), ": give ", least, " to ", most));
    }
    field = static_cast<T>(*count);
  };
  app.add_option_function<std::string>(flag, store, wrapped(help))->type_name("N");
}

void add_option_table(CLI::App& app, Fields& given) {
  for (const Option& option : option_table()) {
    const std::string key(option.key);
    app.add_option_function<std::string>(
           "--" + hyphenated(key),
           [key, &given](const std::string& value) { given.push_back({key, value}); },
           wrapped(concat(option.help, ". Give ", option.values)))
        ->type_name("VALUE")
        ->group(option.side == Option::Side::input ? "Input" : "Output");
  }
}

void add_backend(CLI::App& app, BackendOptions& backend) {
  backend.warn = log::warn;
  app.add_option("--backend", backend.name, "What encodes; `mjpegd info` tells which can run here")
      ->transform(CLI::IsMember(backend_names(), CLI::ignore_case))
      ->type_name("NAME");
  add_count(app, "--threads", backend.threads, 1, kMaxThreads,
            "Encoder workers; by default, the CPUs that this process may use");
}

/// Writing would destroy the input before it is read.
Result<> check_paths(const std::string& input, const std::string& output) {
  std::error_code missing;
  if (std::filesystem::is_regular_file(output, missing) &&
      std::filesystem::equivalent(input == "-" ? "/dev/stdin" : input, output, missing)) {
    return usage_error(concat(output, " is the input too: choose another output"));
  }
  if (output == "-" && isatty(STDOUT_FILENO) != 0) {
    return usage_error("JPEGs would go to the terminal: name an output file, or redirect it");
  }
  return check_output_path(output);
}

struct ServeArguments {
  ServeCommand command;
  std::string http = "127.0.0.1:8080";
  std::string tcp = "127.0.0.1:9000";
  std::vector<std::string> sources;
  std::vector<std::string> settings;
  Fields options;

  CLI::App* declare(CLI::App& program) {
    CLI::App& app = *program.add_subcommand("serve", "Run the daemon")->footer(help::kServe);
    app.add_option("--http", http, "Where viewers connect; by default " + http)
        ->type_name("HOST:PORT");
    app.add_option("--tcp", tcp, "Where producers connect; by default " + tcp)
        ->type_name("HOST:PORT");
    app.add_flag("--demo", command.demo, "Serve a built-in moving picture as the stream demo");
    app.add_option("--source", sources, "Pull a stream from a file, a camera or a URL")
        ->type_name("NAME=URL")
        ->take_all();
    app.add_option("--set", settings, "An input or output option for one stream")
        ->type_name("NAME.KEY=VALUE")
        ->take_all();
    add_backend(app, command.backend);
    app.add_option("--log-level", command.log_level, "The least to log; by default info")
        ->transform(CLI::IsMember({"debug", "info", "warning", "error"}, CLI::ignore_case))
        ->type_name("LEVEL");
    declare_limits(app);
    add_option_table(app, options);
    return &app;
  }

  void declare_limits(CLI::App& app) {
    HubConfig& hub = command.hub;
    ConnectionLimits& limits = command.limits;
    add_count(app, "--queue", hub.queue, 1, 1000,
              concat("Frames of a stream that may wait for the encoder; by default ", hub.queue));
    add_count(app, "--max-streams", hub.max_streams, 1, kMostCount,
              concat("By default ", hub.max_streams));
    add_count(app, "--max-connections", limits.max_connections, 1, kMostCount,
              concat("On both ports together; by default ", limits.max_connections));
    add_count(app, "--max-frame-bytes", hub.max_frame_bytes, 1, INT64_MAX,
              concat("The largest raw frame of a connection; by default ", hub.max_frame_bytes));
    add_count(app, "--idle-timeout", limits.idle_timeout, 1, kMostCount,
              concat("Seconds that a producer may send, or a viewer read, nothing; by default ",
                     limits.idle_timeout.count()));
  }

  Result<> add_source(std::string_view text) {
    const std::string name(take_until(text, '='));
    // What was typed is not repeated: without its NAME=, it is a URL that may hold a password.
    if (text.empty() || !check_stream_name(name)) {
      return usage_error("--source takes NAME=URL, with a name of letters, digits, . _ and -");
    }
    if ((command.demo && name == "demo") || !command.sources.emplace(name, text).second) {
      return usage_error(concat("stream ", name, " has two sources: give each its own name"));
    }
    return {};
  }

  Result<> add_setting(std::string_view text) {
    const std::string_view target = take_until(text, '=');
    const std::size_t dot = target.rfind('.');
    if (dot == std::string_view::npos) return usage_error("--set takes NAME.KEY=VALUE");
    const std::string name(target.substr(0, dot));
    if (Result<> checked = check_stream_name(name); !checked) return checked;
    Fields& fields = command.hub.named[name];
    fields.push_back({std::string(target.substr(dot + 1)), std::string(text)});
    if (const auto applied = apply_options({}, fields); !applied) return applied.error();
    return {};
  }

  Result<Command> finish() {
    const Result<Address> http_address = parse_address(http);
    if (!http_address) return http_address.error();
    const Result<Address> tcp_address = parse_address(tcp);
    if (!tcp_address) return tcp_address.error();
    const Result<Options> defaults = apply_options({}, options);
    if (!defaults) return defaults.error();
    command.http = *http_address;
    command.tcp = *tcp_address;
    command.hub.defaults = *defaults;
    for (const std::string& source : sources) {
      if (const Result<> added = add_source(source); !added) return added.error();
    }
    for (const std::string& setting : settings) {
      if (const Result<> added = add_setting(setting); !added) return added.error();
    }
    return Command(command);
  }
};

struct EncodeArguments {
  EncodeCommand command;
  Fields options;

  CLI::App* declare(CLI::App& program) {
    CLI::App& app =
        *program.add_subcommand("encode", "Encode a file or a pipe")->footer(help::kEncode);
    app.add_option("IN", command.input, kInputHelp)->required()->type_name("");
    app.add_option("OUT", command.output, kOutputHelp)->required()->type_name("");
    add_count(app, "--loop", command.loops, 1, kMostCount,
              "Read and encode the input N times in all");
    app.add_flag("--verify", command.verify,
                 "Decode each frame with libjpeg-turbo and report PSNR");
    add_backend(app, command.backend);
    add_option_table(app, options);
    return &app;
  }

  Result<Command> finish() {
    const Result<Options> applied = apply_options({}, options);
    if (!applied) return applied.error();
    command.options = *applied;
    if (const Result<> checked = check_paths(command.input, command.output); !checked) {
      return checked.error();
    }
    return Command(command);
  }
};

struct SendArguments {
  SendCommand command;
  std::string server;

  CLI::App* declare(CLI::App& program) {
    CLI::App& app = *program.add_subcommand("send", "Have a daemon encode, or publish to it")
                         ->footer(help::kSend);
    app.add_option("IN", command.input, kInputHelp)->required()->type_name("");
    app.add_option("--to", server, "The daemon's TCP port")->required()->type_name("HOST:PORT");
    app.add_option("-o,--output", command.output,
                   wrapped(concat(kOutputHelp, ". By default -, or nowhere with --name")))
        ->type_name("OUT");
    app.add_option("--name", command.name, "Publish as this stream too")->type_name("NAME");
    app.add_flag("--realtime", command.realtime, "Send each frame when it is due, not at once");
    add_option_table(app, command.options);
    return &app;
  }

  Result<Command> finish() {
    const Result<Address> address = parse_address(server);
    if (!address) return address.error();
    command.server = *address;
    if (const auto applied = apply_options({}, command.options); !applied) return applied.error();
    if (command.name.empty() && command.output.empty()) command.output = "-";
    Result<> checked = command.name.empty() ? Result<>() : check_stream_name(command.name);
    if (checked && !command.output.empty()) checked = check_paths(command.input, command.output);
    if (!checked) return checked.error();
    return Command(command);
  }
};

/// CLI11's message, with a cure for a misspelt flag or command.
Error explain(const CLI::App& program, const CLI::ParseError& error) {
  const std::vector<CLI::App*> chosen = program.get_subcommands();
  const CLI::App& app = chosen.empty() ? program : *chosen.front();
  std::vector<std::string> known;
  for (const CLI::App* command : app.get_subcommands({})) known.push_back(command->get_name());
  for (const CLI::Option* option : app.get_options()) {
    if (option->nonpositional()) known.push_back(option->get_name());
  }
  for (const std::string& word : program.remaining(true)) {
    if (!chosen.empty() && !word.starts_with("--")) continue;
    const std::string typed = word.substr(0, word.find('='));
    return usage_error(concat(quote(typed), " is unknown: ", suggest(typed, known)));
  }
  const std::string command = chosen.empty() ? "" : app.get_name() + " ";
  return usage_error(concat(error.what(), "; see `mjpegd ", command, "--help`"));
}

}  // namespace

Result<Command> parse_arguments(int argc, const char* const* argv) {
  CLI::App program("A real-time Motion JPEG encoder and server", "mjpegd");
  program.footer(help::kProgram)->require_subcommand(1);
  program.set_version_flag("--version", "mjpegd " MJPEGD_VERSION);
  program.option_defaults()->take_last();
  ServeArguments serve;
  EncodeArguments encode;
  SendArguments send;
  const CLI::App* serve_app = serve.declare(program);
  const CLI::App* encode_app = encode.declare(program);
  const CLI::App* send_app = send.declare(program);
  program.add_subcommand("info", "Show the version, and which back ends can run here");

  std::vector<std::string> reversed;
  for (int i = argc - 1; i > 0; --i) {
    reversed.push_back(std::string_view(argv[i]).starts_with("--") ? hyphenated(argv[i]) : argv[i]);
  }
  try {
    program.parse(reversed);
  } catch (const CLI::CallForHelp&) {
    return Command(HelpCommand{program.help()});
  } catch (const CLI::CallForVersion& version) {
    return Command(HelpCommand{concat(version.what(), "\n")});
  } catch (const CLI::ParseError& error) {
    return explain(program, error);
  }
  if (serve_app->parsed()) return serve.finish();
  if (encode_app->parsed()) return encode.finish();
  if (send_app->parsed()) return send.finish();
  return Command(InfoCommand{});
}

}  // namespace mjpegd
