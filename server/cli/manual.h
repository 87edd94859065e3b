#pragma once

#include <string>
#include <vector>

namespace mjpegd {

/// What --help says of the program, or of one command.
struct CommandPage {
  struct Argument {
    std::vector<std::string> flags;  ///< None if it is known by its position.
    std::string value;               ///< The name of its value; empty for a switch.
    std::string help;
  };

  std::string name;
  std::string summary;
  std::string footer;
  std::vector<Argument> arguments;
};

struct Manual {
  CommandPage program;
  std::vector<CommandPage> commands;
};

std::string man_page(const Manual& manual);
std::string bash_completion(const Manual& manual);

}  // namespace mjpegd
