#pragma once

#include <map>
#include <span>
#include <string>
#include <string_view>

#include "encoder/base/result.h"

namespace mjpegd {

/// A flag of ustreamer, from its version 4 to 6.
struct UstreamerFlag {
  const char* name;
  char letter = 0;              ///< Its short form, if it has one.
  std::string_view value_name;  ///< Empty for a switch.
  std::string_view help;        ///< Only the flags that change something have one.
  std::string_view idle;        ///< Why it can't apply, for the log.
};

std::span<const UstreamerFlag> ustreamer_flags();

/// The last value of each flag that was given, by its long name.
using UstreamerArguments = std::map<std::string, std::string, std::less<>>;

/// Reads words as ustreamer does, so a flag may be cut short. The first is the command's name.
Result<UstreamerArguments> read_ustreamer_arguments(std::span<const char* const> words);

}  // namespace mjpegd
