#include "server/files/file.h"

#include <fcntl.h>
#include <poll.h>
#include <sys/stat.h>
#include <sys/uio.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <fstream>
#include <system_error>
#include <utility>

#include "encoder/base/locator.h"
#include "encoder/base/text.h"
#include "server/files/disk.h"
#include "server/files/mapping.h"
#include "server/log/errors.h"

namespace mjpegd {
namespace {

/// The largest pipe that Linux grants by default. A 1080p frame then takes 3 reads, not 48.
constexpr int kPipeBytes = 1 << 20;
constexpr int kStopCheckMs = 100;

}  // namespace

Error file_error(std::string_view verb, std::string_view path) {
  const std::string reason = std::generic_category().message(errno);
  return errors::io("can't {} {}: {}", verb, Locator(std::string(path)).shown(), reason);
}

Result<std::string> read_small_file(const std::string& path, std::size_t limit) {
  std::string text(limit + 1, 0);
  std::ifstream file(path, std::ios::binary);
  if (file) text.resize(file.read(text.data(), std::ssize(text)).gcount());
  if (!file.is_open() || file.bad()) return file_error("read", path);
  if (text.size() <= limit) return text;
  return errors::io("{} is over {} bytes: is it the right file?", path, limit);
}

Result<std::unique_ptr<InputFile>> InputFile::open(const std::string& path, const StopFlag& stop) {
  const int descriptor = path == "-" ? dup(STDIN_FILENO) : ::open(path.c_str(), O_RDONLY);
  if (descriptor < 0) return file_error("open", path);
  return std::unique_ptr<InputFile>(
      new InputFile(descriptor, path == "-" ? "standard input" : path, stop));
}

InputFile::InputFile(int descriptor, std::string name, const StopFlag& stop)
    : descriptor_(descriptor), name_(std::move(name)), stop_(stop) {
  struct stat status{};
  regular_ = fstat(descriptor_, &status) == 0 && S_ISREG(status.st_mode);
  if (S_ISFIFO(status.st_mode)) fcntl(descriptor_, F_SETPIPE_SZ, kPipeBytes);
}

InputFile::~InputFile() { close(descriptor_); }

Result<> InputFile::rewind() {
  if (lseek(descriptor_, 0, SEEK_SET) != 0) return file_error("rewind", name_);
  return {};
}

std::int64_t InputFile::size() const {
  return static_cast<std::int64_t>(file_status(descriptor_).value_or(FileStatus()).size);
}

std::shared_ptr<std::uint8_t> InputFile::lend_more(std::size_t bytes, std::size_t read) {
  if (!regular_) return nullptr;
  const std::int64_t start = lseek(descriptor_, 0, SEEK_CUR) - static_cast<std::int64_t>(read);
  const std::int64_t end = start + static_cast<std::int64_t>(bytes);
  const std::int64_t now = size();
  largest_size_ = std::max(largest_size_, now);
  if (start < 0 || end > now) return nullptr;
  std::shared_ptr<std::uint8_t> lent = map_file(descriptor_, start, bytes);
  if (!lent || lseek(descriptor_, end, SEEK_SET) != end) return nullptr;
  lent_to_ = std::max(lent_to_, end);
  return lent;
}

Result<> InputFile::check_lent() const {
  if (lent_to_ == 0 || (size() >= lent_to_ && !mapping_has_failed())) return {};
  return cut_short();
}

Error InputFile::cut_short() const {
  return errors::cut_frame(
      "{} was cut short, or its disk failed, while it was read: try again when nothing is writing "
      "it",
      name_);
}

bool InputFile::has_more() const {
  pollfd request{.fd = descriptor_, .events = POLLIN};
  return regular_ || poll(&request, 1, 0) != 0;
}

Result<std::size_t> InputFile::read_more(const ReadSpace& space) {
  const std::array parts = {iovec{space[0].data(), space[0].size()},
                            iovec{space[1].data(), space[1].size()}};
  while (!stop_) {
    // Setting the stop flag does not interrupt a read, so a pipe is polled with a timeout.
    pollfd request{.fd = descriptor_, .events = POLLIN};
    if (!regular_ && poll(&request, 1, kStopCheckMs) <= 0) continue;
    const ssize_t count = readv(descriptor_, parts.data(), parts.size());
    // A file that was truncated between two frames would otherwise look complete.
    if (count == 0 && size() < largest_size_) return cut_short();
    if (count >= 0) return static_cast<std::size_t>(count);
    if (errno != EINTR) return file_error("read", name_);
  }
  return interruption();
}

Result<std::unique_ptr<OutputFile>> OutputFile::open(const std::string& path) {
  const int descriptor =
      path == "-" ? dup(STDOUT_FILENO) : ::open(path.c_str(), O_WRONLY | O_CREAT | O_TRUNC, 0666);
  if (descriptor < 0) return file_error("create", path);
  return std::unique_ptr<OutputFile>(
      new OutputFile(descriptor, path == "-" ? "standard output" : path));
}

Result<std::unique_ptr<OutputFile>> OutputFile::create(const std::string& path, int mode) {
  const int descriptor = ::open(path.c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, mode);
  if (descriptor < 0) return file_error("create", path);
  return std::unique_ptr<OutputFile>(new OutputFile(descriptor, path));
}

OutputFile::~OutputFile() {
  if (descriptor_ >= 0) ::close(descriptor_);
}

Result<> OutputFile::write(std::span<const std::uint8_t> bytes) {
  while (!bytes.empty()) {
    const ssize_t count = ::write(descriptor_, bytes.data(), bytes.size());
    if (count < 0 && errno != EINTR) return file_error("write", name_);
    if (count > 0) bytes = bytes.subspan(count);
  }
  return {};
}

Result<> OutputFile::sync() const {
  if (!sync_descriptor(descriptor_)) return file_error("write", name_);
  return {};
}

Result<> OutputFile::close() {
  if (::close(std::exchange(descriptor_, -1)) != 0) return file_error("write", name_);
  return {};
}

}  // namespace mjpegd
