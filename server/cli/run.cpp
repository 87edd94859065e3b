// `mjpegd run` becomes another program, with the stand-in for libjpeg loaded into it.

#include <unistd.h>

#include <cerrno>
#include <cstdlib>
#include <filesystem>
#include <system_error>

#include "server/cli/commands.h"
#include "server/log/errors.h"

namespace mjpegd {
namespace {

/// It lies beside the program in a build folder, and among the libraries once it is installed.
Result<std::string> find_preload_library() {
  constexpr const char* kName = "libmjpegd-preload.so";
  std::error_code missing;
  const auto own = std::filesystem::read_symlink("/proc/self/exe", missing).parent_path();
  for (const std::filesystem::path& folder : {own, own / MJPEGD_BINDIR_TO_LIBDIR}) {
    const std::string file = std::filesystem::canonical(folder / kName, missing);
    if (missing) continue;
    if (file.find_first_of(": ") == std::string::npos) return file;
    return errors::io("LD_PRELOAD can't name {}: move it to a path with no space or colon",
                      quote(file));
  }
  return errors::io("{} is not installed: install the package libmjpegd1", kName);
}

}  // namespace

Result<> run(const RunCommand& command) {
  const std::string library = TRY(find_preload_library());
  // It goes last, because a sanitizer's runtime must be first.
  const char* others = std::getenv("LD_PRELOAD");
  const bool alone = others == nullptr || *others == '\0';
  setenv("LD_PRELOAD", (alone ? library : fmt::format("{}:{}", others, library)).c_str(), 1);
  if (command.verbose) setenv("MJPEGD_PRELOAD_VERBOSE", std::to_string(getpid()).c_str(), 1);

  std::vector<std::string> words = command.words;
  std::vector<char*> arguments;
  arguments.reserve(words.size() + 1);
  for (std::string& word : words) arguments.push_back(word.data());
  arguments.push_back(nullptr);
  execvp(arguments[0], arguments.data());
  const std::string cause = std::generic_category().message(errno);
  return errors::io("can't run {}: {}", quote(words[0]), cause);
}

}  // namespace mjpegd
