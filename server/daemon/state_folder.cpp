#include "server/daemon/state_folder.h"

#include <fcntl.h>
#include <sys/file.h>
#include <unistd.h>

#include <cstdlib>
#include <filesystem>

#include "encoder/base/text.h"
#include "server/files/disk.h"
#include "server/files/file.h"
#include "server/log/errors.h"

namespace mjpegd {
namespace {

std::string variable(const char* name) {
  const char* value = std::getenv(name);
  return value != nullptr ? value : "";
}

/// A port's folder does not depend on the address, so that opening a daemon to the network does not
/// lose its masks.
Result<std::string> usual_state_folder(const Address& http) {
  const std::string systemds = variable("STATE_DIRECTORY");
  if (!systemds.empty()) return systemds.substr(0, systemds.find(':'));
  if (http.path.empty() && http.port == 0)
    return errors::io("a port that changes at each start has no state folder");
  std::string base = variable("XDG_STATE_HOME");
  if (!base.starts_with('/') && variable("HOME").starts_with('/'))
    base = variable("HOME") + "/.local/state";
  if (!base.starts_with('/')) return errors::io("HOME is not set, so there is no state folder");
  if (http.path.empty()) return fmt::format("{}/mjpegd/{}", base, http.port);
  std::error_code unknown;
  return fmt::format("{}/mjpegd/unix{}", base,
                     std::filesystem::absolute(http.path, unknown).lexically_normal().string());
}

Result<> write_private_file(const std::string& path, std::string_view text) {
  unlink(path.c_str());
  const auto file = TRY(OutputFile::create(path, 0600));
  const Result<> written = file->write(bytes_of(text));
  return written ? file->sync() : written;
}

}  // namespace

StateFolder::StateFolder(const std::string& given, const Address& http)
    : path_(given.empty() ? usual_state_folder(http) : given),
      named_(!given.empty() || !variable("STATE_DIRECTORY").empty()) {}

StateFolder::~StateFolder() {
  if (lock_ >= 0) close(lock_);
}

Result<> StateFolder::claim() {
  if (!path_) return {};
  std::error_code failed;
  if (std::filesystem::create_directories(*path_, failed))
    std::filesystem::permissions(*path_, std::filesystem::perms::owner_all, failed);
  lock_ = open(path_of("state.lock").c_str(), O_RDWR | O_CREAT | O_CLOEXEC, 0600);
  if (lock_ < 0 || flock(lock_, LOCK_EX | LOCK_NB) == 0 || errno != EWOULDBLOCK) return {};
  return errors::unavailable("another daemon keeps its state in {}: give each its own --state-dir",
                             *path_);
}

Result<std::optional<std::string>> StateFolder::read(std::string_view name,
                                                     std::size_t limit) const {
  if (!path_) return {std::nullopt};
  // A folder that can't be reached may hold masks. The exception is the usual one under a HOME that
  // is another user's, where this user has never kept anything.
  std::error_code unknown;
  const bool absent = !std::filesystem::exists(path_of(name), unknown) && !unknown;
  if (absent || (!named_ && !std::filesystem::is_directory(*path_, unknown))) return {std::nullopt};
  std::string text = TRY(read_small_file(path_of(name), limit));
  return {std::move(text)};
}

Result<> StateFolder::write(std::string_view name, std::string_view text) const {
  if (!path_) return path_.error();
  const std::string path = path_of(name);
  const std::string draft = path + ".new";
  Result<> written = write_private_file(draft, text);
  if (written && rename(draft.c_str(), path.c_str()) != 0) written = file_error("replace", path);
  if (written) sync_folder(*path_);
  if (!written) unlink(draft.c_str());
  return written;
}

std::string StateFolder::path_of(std::string_view name) const {
  std::error_code unknown;
  return (std::filesystem::absolute(path_ ? *path_ : ".", unknown) / name).string();
}

}  // namespace mjpegd
