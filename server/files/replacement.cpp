#include "server/files/replacement.h"

#include <unistd.h>

#include <cstdio>
#include <cstdlib>
#include <vector>

#include "server/files/disk.h"
#include "server/files/file.h"
#include "server/log/errors.h"

namespace mjpegd {

Result<Replacement> Replacement::beside(const Path& file) {
  std::string folder = folder_of(file) / ".mjpegd-XXXXXX";
  if (mkdtemp(folder.data()) == nullptr) return file_error("create a draft beside", file.string());
  return Replacement(folder);
}

Result<> Replacement::commit() const {
  std::error_code error;
  const std::vector<Path> drafts(std::filesystem::directory_iterator(folder_, error), {});
  if (error) return errors::io("can't read {}: {}", folder_.string(), error.message());
  TRY(sync_files(drafts));
  for (const Path& draft : drafts) {
    const Path file = folder_.parent_path() / draft.filename();
    copy_permissions(file, draft);
    if (std::rename(draft.c_str(), file.c_str()) != 0) return file_error("replace", file.string());
  }
  rmdir(folder_.c_str());
  sync_folder(folder_.parent_path());
  return {};
}

void Replacement::discard() const {
  std::error_code ignored;
  std::filesystem::remove_all(folder_, ignored);
}

}  // namespace mjpegd
