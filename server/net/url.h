#pragma once

#include <string>
#include <string_view>

#include "proto/text.h"

namespace mjpegd {

/// The target of an HTTP request, decoded.
struct Target {
  std::string path;
  Fields query;
  std::string host;  ///< With its port. Only a target in absolute form has one.
};

/// It refuses nothing, since browsers and cameras leave characters unescaped that a strict parser
/// would not pass. What is no URL at all becomes a path that no route has.
Target parse_target(std::string_view target);

/// In origin form.
std::string show_target(const Target& target);

}  // namespace mjpegd
