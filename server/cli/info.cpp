#include <cstdio>

#include "server/cli/commands.h"
#include "server/cli/version.h"

namespace mjpegd {

Result<> run(const InfoCommand& /*command*/) {
  std::printf("%s\n\nBack ends:\n", version_line());
  for (const BackendReport& report : probe_backends()) {
    std::printf("  %-8s%s%s%s\n", report.name.c_str(), report.usable ? "runs" : "can't run",
                report.detail.empty() ? "" : ": ", report.detail.c_str());
  }
  const Result<std::unique_ptr<Backend>> chosen = make_backend({});
  if (!chosen) return chosen.error();
  std::printf("\nauto takes %s\n", (*chosen)->status().c_str());
  return {};
}

}  // namespace mjpegd
