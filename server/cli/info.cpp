#include <cstdio>

#include "server/cli/commands.h"
#include "server/cli/version.h"
#include "server/modules/modules.h"

namespace mjpegd {
namespace {

template <class T>
void print_module(const char* name, const Result<T>& loaded) {
  std::printf("  %-8s%s\n", name, loaded ? "loads" : loaded.error().message.c_str());
}

}  // namespace

Result<> run(const InfoCommand& /*command*/) {
  std::printf("%s\n\nModules:\n", version_line());
  print_module("ffmpeg", load_ffmpeg("a recording or compressed video"));
  print_module("text", load_text("a caption"));
  print_module("cuda", check_backend_module("cuda"));
  std::printf("\nBack ends:\n");
  for (const BackendReport& report : probe_backends()) {
    std::printf("  %-8s%s%s%s\n", report.name.c_str(), report.usable ? "runs" : "can't run",
                report.detail.empty() ? "" : ": ", report.detail.c_str());
  }
  const std::unique_ptr<Backend> chosen = TRY(make_backend({}));
  std::printf("\nauto takes %s\n", chosen->status().c_str());
  return {};
}

}  // namespace mjpegd
