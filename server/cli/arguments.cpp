#include <CLI/App.hpp>
#include <CLI/Config.hpp>
#include <CLI/Formatter.hpp>
#include <algorithm>
#include <cmath>
#include <set>

#include "encoder/codecs.h"
#include "engine/keys/values.h"
#include "proto/hello.h"
#include "server/cli/commands.h"
#include "server/cli/destination.h"
#include "server/cli/help.h"
#include "server/cli/manual.h"
#include "server/cli/ustreamer.h"
#include "server/cli/version.h"
#include "server/config/flags.h"
#include "server/files/packet_writer.h"
#include "server/log/errors.h"
#include "server/modules/modules.h"

namespace mjpegd {
namespace {

constexpr int kMostLoops = 1'000'000;
constexpr int kLatestStart = 100'000'000;
constexpr std::size_t kHelpColumns = 68;
constexpr const char* kInputHelp =
    "Y4M, JPEGs, raw frames (with --size), a camera, anything FFmpeg opens, or -";
constexpr const char* kOutputHelp =
    "A .mjpeg, .avi, .mkv or .mov file, a pattern such as f%04d.jpg, .j2k or .jp2, or -";

/// Turns the underscores of a flag, or of a key, into hyphens.
std::string hyphenated(std::string word) {
  std::replace(word.begin(), std::find(word.begin(), word.end(), '='), '_', '-');
  return word;
}

/// Newer versions of CLI11 would break the lines of help texts and examples again.
void keep_line_breaks(auto& formatter) {
  if constexpr (requires { formatter.right_column_width(0); })
    formatter.right_column_width(2 * kHelpColumns);
  if constexpr (requires { formatter.enable_footer_formatting(false); })
    formatter.enable_footer_formatting(false);
}

/// Breaks a help text at spaces, to fit beside its flag.
std::string wrapped(std::string_view text) {
  std::string lines(take_word(text));
  std::size_t column = lines.size();
  for (std::string_view word = take_word(text); !word.empty(); word = take_word(text)) {
    const bool fits = column + 1 + word.size() <= kHelpColumns;
    lines += fmt::format("{}{}", fits ? " " : "\n", word);
    column = word.size() + (fits ? column + 1 : 0);
  }
  return lines;
}

/// Each use of the flag is added to `given`, to be checked later.
void add_flag(CLI::App& app, const Flag& flag, Layer& given) {
  const std::string name = "--" + hyphenated(flag.key);
  CLI::Option* option = flag.kind == Flag::Kind::toggle
                            ? app.add_flag(name)
                            : app.add_option(name)->type_name(flag.value_name);
  option->description(wrapped(flag.help))
      ->group(flag.group)
      ->take_all()
      ->each([&given, &flag](const std::string& value) { given.push_back({flag.key, value, ""}); });
}

/// The flags of `serve` or `encode`, with the variables and the file that lie beneath them.
class Layers {
 public:
  void declare(CLI::App& app, const std::function<bool(const Flag&)>& wanted = {}) {
    app.add_option("--config", file_,
                   wrapped("A TOML file with flags as keys. A flag beats a variable such as "
                           "MJPEGD_QUALITY, which beats the file"))
        ->type_name("FILE")
        ->envname("MJPEGD_CONFIG");
    for (const Flag& flag : flag_table()) {
      if (!wanted || wanted(flag)) add_flag(app, flag, flags_);
    }
  }

  [[nodiscard]] const std::string& file() const { return file_; }

  /// `implied` lies between the variables and the flags, and `defaults` beneath all.
  [[nodiscard]] Result<Config> resolve(const Layer& implied = {},
                                       const Layer& defaults = {}) const {
    return load_config(defaults, file_, std::array{implied, flags_});
  }

 private:
  std::string file_;
  Layer flags_;
};

/// What an output's name says of the codec.
Layer implied_by(const std::string& output) {
  if (names_stills(output)) return {{"square_pixels", "on", ""}};
  const Codec codec = codec_named_by(output).value_or(Settings().codec);
  if (codec == Settings().codec) return {};
  return {{"codec", std::string(codec_info(codec).name), ""}};
}

void add_overwrite(CLI::App& app, bool& overwrite) {
  app.add_flag("--overwrite", overwrite,
               wrapped("Replace OUT if it exists, once the run has succeeded or a signal has ended "
                       "it. For a pattern, that is all its files"));
}

Result<std::int64_t> frame_count(const std::optional<std::string>& given) {
  if (!given) return std::int64_t{INT64_MAX};
  if (const std::optional<std::int64_t> count = parse_integer(*given, 1, INT64_MAX)) return *count;
  return errors::bad_option("--frames can't be {}: give 1 or more", quote(*given));
}

struct ServeArguments {
  Layers layers;
  bool check_only = false;

  CLI::App* declare(CLI::App& program) {
    CLI::App& app = *program.add_subcommand("serve", "Run the daemon")->footer(help::kServe);
    app.add_flag("--check", check_only, "Read and check the whole configuration, and exit");
    layers.declare(app);
    return &app;
  }

  [[nodiscard]] Result<Command> finish() const {
    const auto read = [given = layers]() -> Result<Config> {
      Result<Config> config = given.resolve();
      const Result<> checked = config ? check_together(*config) : Result<>();
      return checked ? config : checked.error();
    };
    const Config config = TRY(read());
    return Command(ServeCommand{config, layers.file(), read, check_only});
  }
};

struct EncodeArguments {
  EncodeCommand command;
  std::string loops = "1";
  double start = 0;
  std::optional<std::string> frames;
  Layers layers;

  CLI::App* declare(CLI::App& program) {
    CLI::App& app =
        *program.add_subcommand("encode", "Encode a file or a pipe")->footer(help::kEncode);
    app.add_option("IN", command.input, kInputHelp)->required()->type_name("");
    app.add_option("OUT", command.output, kOutputHelp)->required()->type_name("");
    app.add_option("--loop", loops, "Read and encode the input N times in all")->type_name("N");
    app.add_option("--start", start, "Leave out the first SECONDS of the input")
        ->type_name("SECONDS");
    app.add_option("--frames", frames, "Stop after writing N frames")->type_name("N");
    add_overwrite(app, command.overwrite);
    app.add_flag("--verify", command.verify,
                 "Decode each frame with libjpeg-turbo and report PSNR");
    layers.declare(app, &Flag::for_encode);
    return &app;
  }

  Result<Command> finish() {
    const Config config =
        TRY(layers.resolve(implied_by(command.output), {{"passthrough", "off", ""}}));
    std::ranges::for_each(config.warnings, log::warn);
    command.options = config.hub.defaults.options();
    command.backend = config.backend;
    command.loops = static_cast<int>(parse_integer(loops, 1, kMostLoops).value_or(0));
    command.trust = {config.source_ca, config.fingerprint};
    if (std::isnan(start) || start < 0 || start > kLatestStart)
      return errors::bad_option("--start can't be {}: give 0 to {} seconds", start, kLatestStart);
    command.start = std::chrono::microseconds(std::llround(start * 1e6));
    command.frames = TRY(frame_count(frames));
    if (command.loops == 0)
      return errors::bad_option("--loop can't be {}: give 1 to {}", quote(loops), kMostLoops);
    const Settings& settings = command.options.output.settings;
    if (command.verify && command.options.output.passthrough)
      return errors::bad_option("--verify checks what is encoded: leave it or --passthrough out");
    if (command.verify && settings.codec != Codec::jpeg)
      return errors::bad_option(
          "--verify decodes only JPEG: leave it out, and compare with FFmpeg");
    for (const Result<>& checked :
         {check_settings(settings), check_codec_of(command.output, settings.codec),
          check_modules(command.options.output),
          Destination::check(command.input, command.output, command.overwrite)}) {
      if (!checked) return checked.error();
    }
    return Command(command);
  }
};

struct SendArguments {
  SendCommand command;
  std::string server;
  bool tls = false;
  std::optional<std::string> frames;
  std::optional<std::string> fingerprint;
  Layer options;

  CLI::App* declare(CLI::App& program) {
    CLI::App& app = *program.add_subcommand("send", "Have a daemon encode, or publish to it")
                         ->footer(help::kSend);
    app.add_option("IN", command.input, kInputHelp)->required()->type_name("");
    app.add_option("--to", server, "The daemon's TCP port")->required()->type_name("HOST:PORT");
    app.add_option("-o,--output", command.output,
                   wrapped(fmt::format("{}. By default -, or nowhere with --name", kOutputHelp)))
        ->type_name("OUT");
    add_overwrite(app, command.overwrite);
    app.add_option("--frames", frames, "Stop after sending N frames")->type_name("N");
    app.add_option("--name", command.name, "Publish as this stream too")->type_name("NAME");
    app.add_flag("--realtime", command.realtime, "Send each frame when it is due, not at once");
    app.add_option("--token", command.token.text,
                   "The publish token; by default $MJPEGD_PUBLISH_TOKEN")
        ->type_name("TOKEN")
        ->envname("MJPEGD_PUBLISH_TOKEN");
    app.add_option("--token-file", command.token.file, "The same, from a file")->type_name("FILE");
    app.add_option("--source-ca", command.trust.authorities,
                   "The authorities that verify a TLS IN; by default the system's")
        ->type_name("FILE");
    app.add_option("--fingerprint", fingerprint, "The SHA-256 of IN's certificate instead, or any")
        ->type_name("HEX");
    app.add_flag("--tls", tls, "Speak TLS");
    app.add_option("--tls-ca", command.tls_ca,
                   "Speak TLS, and trust the PEM certificates in this file")
        ->type_name("FILE");
    for (const Flag& flag : flag_table()) {
      if (find_option(flag.key) != nullptr) add_flag(app, flag, options);
    }
    return &app;
  }

  Result<Command> finish() {
    command.server = TRY(parse_address(server));
    command.frames = TRY(frame_count(frames));
    command.trust.fingerprint = TRY(fingerprint ? parse_fingerprint(*fingerprint) : std::string());
    if (tls && !command.tls_ca) command.tls_ca = "";
    Fields given;
    for (const Layer& layer : {implied_by(command.output), options}) {
      for (const Setting& option : layer) given.push_back({option.key, option.value});
    }
    command.keys = TRY(RecipePatch::parse(given));
    if (command.name.empty() && command.output.empty()) command.output = "-";
    Result<> checked = command.name.empty() ? Result<>() : check_stream_name(command.name);
    if (checked && !command.output.empty())
      checked = Destination::check(command.input, command.output, command.overwrite);
    if (!checked) return checked.error();
    return Command(command);
  }
};

struct TuneArguments {
  std::string output;
  Layers layers;

  CLI::App* declare(CLI::App& program) {
    CLI::App& app =
        *program.add_subcommand("tune", "Time this machine's choices, and save the best")
             ->footer(help::kTune);
    app.add_option("-o,--output", output,
                   wrapped("The configuration file to make or add to; by default that of --config, "
                           "or else mjpegd.toml"))
        ->type_name("FILE");
    layers.declare(app, [](const Flag& flag) { return find_option(flag.key) != nullptr; });
    return &app;
  }

  [[nodiscard]] Result<Command> finish() const {
    const Result<Config> config = layers.resolve();
    TRY(config ? check_settings(config->hub.defaults.options().output.settings) : config.error());
    const std::string& named = output.empty() ? layers.file() : output;
    return Command(
        TuneCommand{config->hub.defaults.options(), named.empty() ? "mjpegd.toml" : named});
  }
};

struct HealthArguments {
  Layers layers;

  CLI::App* declare(CLI::App& program) {
    CLI::App& app =
        *program.add_subcommand("health", "Ask whether the daemon answers")->footer(help::kHealth);
    layers.declare(app);
    const std::set<std::string> shown = {"--help", "--config", "--http", "--tls-cert"};
    for (CLI::Option* option : app.get_options()) {
      option->group(shown.contains(option->get_name()) ? app.get_help_ptr()->get_group() : "");
    }
    return &app;
  }

  [[nodiscard]] Result<Command> finish() const {
    const Config config = TRY(layers.resolve());
    if (config.http.port == 0 && config.http.path.empty())
      return errors::bad_option(
          "port 0 could be any: give --http the port that the daemon has logged");
    return Command(HealthCommand{config.http, !config.tls_cert.empty()});
  }
};

struct RunArguments {
  RunCommand command;

  CLI::App* declare(CLI::App& program) {
    CLI::App& app = *program.add_subcommand("run", "Speed up another program's JPEG encoding")
                         ->footer(help::kRun);
    app.add_flag("--verbose", command.verbose,
                 "Say how many pictures were taken, and why any were not");
    app.add_option("PROGRAM", "The program and its arguments, after --")->type_name("");
    return &app;
  }

  /// Keeps the other program's words from the parser, and returns how many are left for it.
  int take_words(int argc, const char* const* argv) {
    if (argc < 2 || std::string_view(argv[1]) != "run") return argc;
    int own = 2;
    while (own < argc && argv[own][0] == '-' && std::string_view(argv[own]) != "--") ++own;
    const bool dashes = own < argc && argv[own][0] == '-';
    command.words.assign(argv + own + (dashes ? 1 : 0), argv + argc);
    return own;
  }

  [[nodiscard]] Result<Command> finish() const {
    if (command.words.empty()) return errors::bad_option("name a program: mjpegd run -- PROGRAM");
    return Command(command);
  }
};

CommandPage page_of(const CLI::App& app) {
  CommandPage page = {app.get_name(), app.get_description(), app.get_footer()};
  for (const CLI::Option* option : app.get_options()) {
    if (option->get_group().empty()) continue;
    CommandPage::Argument argument = {.help = option->get_description()};
    for (const std::string& name : option->get_snames()) argument.flags.push_back("-" + name);
    for (const std::string& name : option->get_lnames()) argument.flags.push_back("--" + name);
    if (option->get_expected_min() > 0)
      argument.value = option->nonpositional() ? option->get_type_name() : option->get_name();
    page.arguments.push_back(std::move(argument));
  }
  return page;
}

struct GenerateArguments {
  std::string kind;

  CLI::App* declare(CLI::App& program) {
    CLI::App& app = *program.add_subcommand("generate", "Print the man page, or Bash's completion")
                         ->footer(help::kGenerate);
    app.add_option("KIND", kind, "man or bash")->required()->type_name("");
    return &app;
  }

  [[nodiscard]] Result<Command> finish(const CLI::App& program) const {
    Manual manual = {page_of(program)};
    for (const CLI::App* command : program.get_subcommands({}))
      manual.commands.push_back(command->get_name() == kUstreamer ? ustreamer_page()
                                                                  : page_of(*command));
    if (kind == "man") return Command(HelpCommand{man_page(manual)});
    if (kind == "bash") return Command(HelpCommand{bash_completion(manual)});
    return errors::bad_option("can't generate {}: give man or bash", quote(kind));
  }
};

/// As CLI11 wants them: flags with hyphens, and a switch's value joined to it.
std::vector<std::string> reversed_words(int argc, const char* const* argv) {
  std::vector<std::string> words;
  for (int i = argc - 1; i > 0; --i) {
    const std::string word = argv[i];
    const Flag* flag =
        word.starts_with("--") ? find_flag(with_underscores(word.substr(2))) : nullptr;
    if (flag != nullptr && flag->kind == Flag::Kind::toggle && !words.empty() &&
        parse_switch(lower(words.back()))) {
      words.back() = fmt::format("{}={}", hyphenated(word), words.back());
    } else {
      words.push_back(word.starts_with("--") ? hyphenated(word) : word);
    }
  }
  return words;
}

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
    return errors::bad_option("{} is unknown: {}", quote(typed), suggest(typed, known));
  }
  const std::string command = chosen.empty() ? "" : app.get_name() + " ";
  // CLI11 repeats what it can't use, which may be a token or a camera's URL.
  std::string fault = error.what();
  if (dynamic_cast<const CLI::ExtrasError*>(&error) != nullptr) fault = "there is a word too many";
  for (const CLI::Option* option : app.get_options()) {
    for (const std::string& value : option->results()) {
      const std::size_t at = fault.find(value);
      if (at != std::string::npos) fault.replace(at, value.size(), Locator(value).shown());
    }
  }
  return errors::bad_option("{}; see `mjpegd {}--help`", fault, command);
}

}  // namespace

Result<Command> parse_arguments(int argc, const char* const* argv) {
  const std::span<const char* const> words(argv, argc);
  if (argc > 0 && is_named_ustreamer(words[0])) return parse_ustreamer(words);
  if (argc > 1 && words[1] == kUstreamer) return parse_ustreamer(words.subspan(1));

  CLI::App program("A real-time Motion JPEG encoder and server", "mjpegd");
  program.footer(help::kProgram)->require_subcommand(1);
  program.set_version_flag("--version", version_line());
  program.option_defaults()->take_last();
  keep_line_breaks(*program.get_formatter());
  ServeArguments serve;
  EncodeArguments encode;
  SendArguments send;
  HealthArguments health;
  TuneArguments tune;
  RunArguments run;
  GenerateArguments generate;
  const CLI::App* serve_app = serve.declare(program);
  const CLI::App* encode_app = encode.declare(program);
  const CLI::App* send_app = send.declare(program);
  const CLI::App* health_app = health.declare(program);
  const CLI::App* tune_app = tune.declare(program);
  const CLI::App* run_app = run.declare(program);
  program.add_subcommand(std::string(kUstreamer), std::string(kUstreamerSummary));
  program.add_subcommand("info", "Show the version, and which back ends can run here");
  const CLI::App* cameras_app =
      program.add_subcommand("cameras", "List the cameras, with their modes and controls");
  const CLI::App* generate_app = generate.declare(program);

  std::vector<std::string> reversed = reversed_words(run.take_words(argc, argv), argv);
  try {
    program.parse(reversed);
  } catch (const CLI::CallForHelp&) {
    return Command(HelpCommand{program.help()});
  } catch (const CLI::CallForVersion& version) {
    return Command(HelpCommand{fmt::format("{}\n", version.what())});
  } catch (const CLI::ParseError& error) {
    return explain(program, error);
  }
  if (serve_app->parsed()) return serve.finish();
  if (encode_app->parsed()) return encode.finish();
  if (send_app->parsed()) return send.finish();
  if (health_app->parsed()) return health.finish();
  if (tune_app->parsed()) return tune.finish();
  if (run_app->parsed()) return run.finish();
  if (cameras_app->parsed()) return Command(CamerasCommand{});
  if (generate_app->parsed()) return generate.finish(program);
  return Command(InfoCommand{});
}

}  // namespace mjpegd
