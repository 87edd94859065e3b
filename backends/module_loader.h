#pragma once

// A module is a shared object that holds the code which needs a large library, so that the library
// is loaded only by those who use it. Each has a Debian package, named mjpegd-NAME.

#include <atomic>
#include <string_view>

#include "encoder/base/result.h"

namespace mjpegd {

/// What every module exports, under the name `mjpegd_module`. Any build must be able to read it, so
/// its layout never changes.
struct ModuleEntry {
  /// A digest of the sources that it was built from. A module shares the layouts of C++ types with
  /// its host, so the two must come from the same sources.
  const char* digest;
  /// Gives the module's table of functions. It may be called more than once.
  const void* (*start)();
};

/// Fails if the module has no file. It loads nothing. `feature` completes "... needs the module".
Result<> find_module(std::string_view name, std::string_view feature);

/// Loads the module for good, and gives its table.
Result<const void*> load_module(std::string_view name, std::string_view digest,
                                std::string_view feature);

/// A module that is loaded when it is first asked for. A failure is not remembered, so a running
/// daemon finds a module that is installed later. Thread-safe.
template <class Table>
class Module {
 public:
  constexpr Module(std::string_view name, const char* digest) : name_(name), digest_(digest) {}

  Result<const Table*> load(std::string_view feature) {
    if (const Table* table = table_) return table;
    const void* loaded = TRY(load_module(name_, digest_, feature));
    return table_ = static_cast<const Table*>(loaded);
  }

  /// Takes a table that is linked into this program, in place of the module's.
  void use(const Table& table) { table_ = &table; }

 private:
  std::string_view name_;
  const char* digest_;
  std::atomic<const Table*> table_ = nullptr;
};

}  // namespace mjpegd
