#include "server/media/packet_writer.h"

#include <sys/stat.h>

#include <algorithm>
#include <optional>
#include <utility>

#include "proto/text.h"
#include "server/media/container_writer.h"
#include "server/media/file.h"

namespace mjpegd {
namespace {

constexpr int kMaxDigits = 20;

class StreamWriter final : public PacketWriter {
 public:
  explicit StreamWriter(std::string path) : path_(std::move(path)) {}

  Result<> write(const Packet& packet) override {
    if (!file_) {
      Result<std::unique_ptr<OutputFile>> opened = OutputFile::open(path_);
      if (!opened) return opened.error();
      file_ = std::move(*opened);
    }
    return file_->write(packet.bytes);
  }

  Result<> finish() override { return file_ ? file_->close() : Result<>(); }

 private:
  std::string path_;
  std::unique_ptr<OutputFile> file_;
};

/// A path around its last %d or %0Nd. It is never given to printf, so all else in it is just text.
struct Pattern {
  std::string before;
  std::size_t digits = 0;
  std::string after;
};

std::optional<Pattern> find_pattern(std::string_view path) {
  const std::size_t percent = path.rfind('%');
  const std::size_t letter = path.find('d', percent);
  if (letter == std::string_view::npos) return {};
  const auto digits =
      parse_integer(concat("0", path.substr(percent + 1, letter - percent - 1)), 0, kMaxDigits);
  if (!digits) return {};
  return Pattern{std::string(path.substr(0, percent)), static_cast<std::size_t>(*digits),
                 std::string(path.substr(letter + 1))};
}

class NumberedWriter final : public PacketWriter {
 public:
  explicit NumberedWriter(Pattern pattern) : pattern_(std::move(pattern)) {}

  Result<> write(const Packet& packet) override {
    std::string number = concat(++count_);
    number.insert(0, pattern_.digits - std::min(pattern_.digits, number.size()), '0');
    const auto file = OutputFile::open(pattern_.before + number + pattern_.after);
    if (!file) return file.error();
    if (Result<> written = (*file)->write(packet.bytes); !written) return written;
    return (*file)->close();
  }

  Result<> finish() override { return {}; }

 private:
  Pattern pattern_;
  std::uint64_t count_ = 0;
};

std::string extension_of(const std::string& path) {
  return lower(path.substr(std::min(path.rfind('.'), path.size())));
}

bool is_jpeg(const std::string& path) {
  const std::string extension = extension_of(path);
  return extension == ".mjpeg" || extension == ".mjpg" || extension == ".jpg" ||
         extension == ".jpeg";
}

bool is_device_or_pipe(const std::string& path) {
  struct stat status{};
  if (path == "-" || path == "/dev/stdout") return true;
  return stat(path.c_str(), &status) == 0 && (S_ISCHR(status.st_mode) || S_ISFIFO(status.st_mode));
}

}  // namespace

bool names_container(const std::string& path) {
  const std::string extension = extension_of(path);
  return extension == ".avi" || extension == ".mkv" || extension == ".mov";
}

Result<> check_output_path(const std::string& path) {
  if (is_jpeg(path) || (names_container(path) && !find_pattern(path)) || is_device_or_pipe(path))
    return {};
  return Error{Error::Code::bad_option,
               concat("can't tell what to write to ", path,
                      ": end its name in .mjpeg, .avi, .mkv or .mov, or give a pattern such as "
                      "f%04d.jpg, or - for standard output")};
}

Result<std::unique_ptr<PacketWriter>> open_writer(const std::string& path) {
  if (const Result<> checked = check_output_path(path); !checked) return checked.error();
  if (names_container(path)) return make_container_writer(path);
  if (std::optional<Pattern> pattern = find_pattern(path)) {
    return {std::make_unique<NumberedWriter>(std::move(*pattern))};
  }
  return {std::make_unique<StreamWriter>(path)};
}

}  // namespace mjpegd
