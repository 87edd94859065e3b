#include "server/cli/manual.h"

#include <fmt/core.h>

#include "encoder/base/text.h"

namespace mjpegd {
namespace {

constexpr const char* kManClosing = R"(.SH ENVIRONMENT
Each flag of \fBserve\fR is also a variable: \fB\-\-max\-bytes\fR is \fBMJPEGD_MAX_BYTES\fR.
A flag beats a variable, which beats the file that \fB\-\-config\fR names.
.SH SIGNALS
SIGTERM and SIGINT stop the daemon, after it has sent the frames in flight and completed its
recordings. SIGHUP reloads token files and the certificate.
.SH FILES
.TP
.I /etc/mjpegd/mjpegd.toml
The configuration of the systemd service.
.TP
.I /usr/share/doc/mjpegd/
The whole manual.
)";

constexpr const char* kBashClosing = R"(  esac
  # With no reply, Bash offers files.
  COMPREPLY=()
  if [[ " $with_value " == *" $previous "* ]]; then return; fi
  if [[ $word == -* ]] || ((COMP_CWORD == 1)); then
    mapfile -t COMPREPLY < <(compgen -W "$commands $switches $with_value" -- "$word")
  fi
}
complete -o default -F _mjpegd mjpegd
)";

std::string roff(std::string_view text) {
  std::string escaped;
  for (const char c : text) {
    if ((c == '.' || c == '\'') && (escaped.empty() || escaped.back() == '\n')) escaped += "\\&";
    if (c == '\\' || c == '-') escaped += '\\';
    escaped += c == '\\' ? 'e' : c;
  }
  return escaped;
}

std::string man_synopsis(const CommandPage& command) {
  std::string line = fmt::format("\\fBmjpegd {}\\fR [\\fIOPTIONS\\fR]", command.name);
  for (const CommandPage::Argument& argument : command.arguments) {
    if (argument.flags.empty()) line += fmt::format(" \\fI{}\\fR", roff(argument.value));
  }
  return line + "\n.br\n";
}

std::string man_section(const CommandPage& page) {
  std::string text = roff(page.summary) + ".\n";
  for (const CommandPage::Argument& argument : page.arguments) {
    text += ".TP\n";
    for (const std::string& flag : argument.flags) text += fmt::format("\\fB{}\\fR ", roff(flag));
    text += fmt::format("\\fI{}\\fR\n{}\n", roff(argument.value), roff(argument.help));
  }
  return page.footer.empty() ? text : fmt::format("{}.PP\n.nf\n{}\n.fi\n", text, roff(page.footer));
}

std::string bash_assignments(const CommandPage& page) {
  std::string switches;
  std::string with_value;
  for (const CommandPage::Argument& argument : page.arguments) {
    for (const std::string& flag : argument.flags)
      (argument.value.empty() ? switches : with_value) += fmt::format(" {}", flag);
  }
  return fmt::format("switches='{}' with_value='{}' ;;\n", switches, with_value);
}

}  // namespace

std::string man_page(const Manual& manual) {
  std::string text = ".TH MJPEGD 1 \"\" \"mjpegd " MJPEGD_VERSION "\"\n.nh\n.ad l\n";
  text += fmt::format(".SH NAME\nmjpegd \\- {}\n.SH SYNOPSIS\n", roff(manual.program.summary));
  for (const CommandPage& command : manual.commands) text += man_synopsis(command);
  text += fmt::format(".SH DESCRIPTION\n{}.SH COMMANDS\n", man_section(manual.program));
  for (const CommandPage& command : manual.commands)
    text += fmt::format(".SS {}\n{}", command.name, man_section(command));
  return text + kManClosing;
}

std::string bash_completion(const Manual& manual) {
  std::string text =
      "_mjpegd() {\n"
      "  local word=$2 previous=$3 commands='' switches='' with_value=''\n"
      "  case $COMP_CWORD:${COMP_WORDS[1]} in\n";
  std::string names;
  for (const CommandPage& command : manual.commands) names += fmt::format(" {}", command.name);
  text += fmt::format("    1:*) commands='{}' {}", names, bash_assignments(manual.program));
  for (const CommandPage& command : manual.commands)
    text += fmt::format("    *:{}) {}", command.name, bash_assignments(command));
  return text + kBashClosing;
}

}  // namespace mjpegd
