#include "server/web/assets.h"

#include <array>

namespace mjpegd {
namespace {

struct File {
  std::string_view name;
  const char* text;
};

constexpr std::array kFiles = {
#include "files.inc"
};

std::string_view content_type_of(std::string_view name) {
  if (name.ends_with(".html")) return "text/html; charset=utf-8";
  if (name.ends_with(".css")) return "text/css; charset=utf-8";
  if (name.ends_with(".js")) return "text/javascript; charset=utf-8";
  return name.ends_with(".svg") ? "image/svg+xml" : "application/json";
}

}  // namespace

std::optional<WebAsset> find_web_asset(std::string_view name) {
  for (const File& file : kFiles) {
    if (file.name == name) return WebAsset{content_type_of(name), file.text};
  }
  return {};
}

}  // namespace mjpegd
