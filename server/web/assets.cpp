#include "server/web/assets.h"

#include <array>

namespace mjpegd {
namespace {

// The build wraps each file in a string literal.
constexpr std::array kAssets = {
    WebAsset{
        "index.html",
        "text/html; charset=utf-8",
#include "index.html.inc"
    },
    WebAsset{
        "app.js",
        "text/javascript; charset=utf-8",
#include "app.js.inc"
    },
    WebAsset{
        "style.css",
        "text/css; charset=utf-8",
#include "style.css.inc"
    },
    WebAsset{
        "icon.svg",
        "image/svg+xml",
#include "icon.svg.inc"
    },
};

}  // namespace

const WebAsset* find_web_asset(std::string_view name) {
  for (const WebAsset& asset : kAssets) {
    if (asset.name == name) return &asset;
  }
  return nullptr;
}

}  // namespace mjpegd
