#include "server/cli/manual.h"

#include "proto/text.h"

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
  std::string line = concat("\\fBmjpegd ", command.name, "\\fR [\\fIOPTIONS\\fR]");
  for (const CommandPage::Argument& argument : command.arguments) {
    if (argument.flags.empty()) line += concat(" \\fI", roff(argument.value), "\\fR");
  }
  return line + "\n.br\n";
}

std::string man_section(const CommandPage& page) {
  std::string text = roff(page.summary) + ".\n";
  for (const CommandPage::Argument& argument : page.arguments) {
    text += ".TP\n";
    for (const std::string& flag : argument.flags) text += concat("\\fB", roff(flag), "\\fR ");
    text += concat("\\fI", roff(argument.value), "\\fR\n", roff(argument.help), "\n");
  }
  return page.footer.empty() ? text : concat(text, ".PP\n.nf\n", roff(page.footer), "\n.fi\n");
}

std::string bash_assignments(const CommandPage& page) {
  std::string switches;
  std::string with_value;
  for (const CommandPage::Argument& argument : page.arguments) {
    for (const std::string& flag : argument.flags)
      (argument.value.empty() ? switches : with_value) += concat(" ", flag);
  }
  return concat("switches='", switches, "' with_value='", with_value, "' ;;\n");
}

}  // namespace

std::string man_page(const Manual& manual) {
  std::string text = ".TH MJPEGD 1 \"\" \"mjpegd " MJPEGD_VERSION "\"\n.nh\n.ad l\n";
  text += concat(".SH NAME\nmjpegd \\- ", roff(manual.program.summary), "\n.SH SYNOPSIS\n");
  for (const CommandPage& command : manual.commands) text += man_synopsis(command);
  text += concat(".SH DESCRIPTION\n", man_section(manual.program), ".SH COMMANDS\n");
  for (const CommandPage& command : manual.commands)
    text += concat(".SS ", command.name, "\n", man_section(command));
  return text + kManClosing;
}

std::string bash_completion(const Manual& manual) {
  std::string text =
      "_mjpegd() {\n"
      "  local word=$2 previous=$3 commands='' switches='' with_value=''\n"
      "  case $COMP_CWORD:${COMP_WORDS[1]} in\n";
  std::string names;
  for (const CommandPage& command : manual.commands) names += concat(" ", command.name);
  text += concat("    1:*) commands='", names, "' ", bash_assignments(manual.program));
  for (const CommandPage& command : manual.commands)
    text += concat("    *:", command.name, ") ", bash_assignments(command));
  return text + kBashClosing;
}

}  // namespace mjpegd
