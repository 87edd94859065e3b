#include "backends/module_loader.h"

#include <dlfcn.h>
#include <link.h>

#include <filesystem>
#include <optional>
#include <string>
#include <vector>

#include "encoder/base/text.h"

namespace mjpegd {
namespace {

/// The folder of the program or the library that holds this code. It is empty if that is unknown.
std::filesystem::path own_folder() {
  Dl_info info{};
  void* extra = nullptr;
  if (dladdr1(reinterpret_cast<void*>(&own_folder), &info, &extra, RTLD_DL_LINKMAP) == 0) return {};
  const std::string_view library = static_cast<const link_map*>(extra)->l_name;
  std::error_code unknown;
  // The link still names the folder after an upgrade has replaced the program's file.
  const std::filesystem::path file = library.empty()
                                         ? std::filesystem::read_symlink("/proc/self/exe", unknown)
                                         : std::filesystem::canonical(library, unknown);
  return file.parent_path();
}

/// Modules lie in lib/mjpegd/, under the build folder, under the prefix that this code is installed
/// in, or under one of the system's prefixes. The last is how a wheel finds an installed module.
std::vector<std::filesystem::path> module_files(std::string_view name) {
  std::vector<std::filesystem::path> prefixes;
  const std::filesystem::path own = own_folder();
  if (!own.empty()) prefixes.push_back(own);
  for (std::filesystem::path above = own; above.has_relative_path(); above = above.parent_path()) {
    const std::string folder = above.filename();
    if (folder != "bin" && folder != "sbin" && folder != "lib" && folder != "lib64") continue;
    prefixes.push_back(above.parent_path());
    break;
  }
  prefixes.insert(prefixes.end(), {"/usr/local", "/usr"});

  std::vector<std::filesystem::path> files;
  for (const std::filesystem::path& prefix : prefixes) {
    const std::filesystem::path file = prefix / "lib/mjpegd" / concat(name, ".so");
    if (std::error_code missing; std::filesystem::exists(file, missing)) files.push_back(file);
  }
  return files;
}

Error lacks_module(std::string_view name, std::string_view feature, std::string_view cause) {
  return {Error::Code::unavailable, concat(feature, " needs the ", name, " module, ", cause,
                                           ": install the package mjpegd-", name)};
}

constexpr std::string_view kNotInstalled = "which is not installed";

}  // namespace

Result<> find_module(std::string_view name, std::string_view feature) {
  return module_files(name).empty() ? lacks_module(name, feature, kNotInstalled) : Result<>();
}

Result<const void*> load_module(std::string_view name, std::string_view digest,
                                std::string_view feature) {
  std::optional<std::string> first_fault;
  for (const std::filesystem::path& file : module_files(name)) {
    void* const module = dlopen(file.c_str(), RTLD_NOW | RTLD_LOCAL);
    if (module == nullptr) {
      const char* reason = dlerror();  // NOLINT(concurrency-mt-unsafe): each thread has its own.
      if (!first_fault) first_fault = concat("which can't be loaded (", reason, ")");
      continue;
    }
    const auto* entry = static_cast<const ModuleEntry*>(dlsym(module, "mjpegd_module"));
    if (entry != nullptr && entry->digest == digest) return entry->start();
    dlclose(module);
    if (!first_fault) first_fault = concat("and ", file.string(), " is from another build");
  }
  if (!first_fault) return lacks_module(name, feature, kNotInstalled);
  Error error = lacks_module(name, feature, *first_fault);
  error.message += " of this build";
  return error;
}

}  // namespace mjpegd
