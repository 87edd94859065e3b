#include "server/media/packet_writer.h"

#include <sys/stat.h>

#include <fmt/core.h>
#include <algorithm>
#include <cctype>
#include <optional>
#include <utility>

#include "encoder/codecs.h"
#include "proto/options.h"
#include "server/files/file.h"
#include "server/media/container_writer.h"

namespace mjpegd {
namespace {

constexpr int kMaxDigits = 20;

std::string extension_of(const std::string& path) {
  return lower(path.substr(std::min(path.rfind('.'), path.size())));
}

bool is_boxed(const std::string& path, Codec codec) {
  const std::string_view boxed = codec_info(codec).boxed_extension;
  return !boxed.empty() && extension_of(path) == boxed;
}

Result<> write_picture(OutputFile& file, const std::string& path, const Packet& packet) {
  Result<> written;
  if (is_boxed(path, packet.codec))
    written = file.write(bytes_of(codec_info(packet.codec).file_header(packet)));
  return written ? file.write(packet.bytes) : written;
}

class StreamWriter final : public PacketWriter {
 public:
  explicit StreamWriter(std::string path) : path_(std::move(path)) {}

  Result<> write(const Packet& packet) override {
    if (Result<> fit = check_codec_of(path_, packet.codec); !fit) return fit;
    if (file_ && is_boxed(path_, packet.codec))
      return Error{Error::Code::bad_option,
                   "a JP2 file holds one picture: give a pattern such as f%04d.jp2"};
    if (!file_) {
      Result<std::unique_ptr<OutputFile>> opened = OutputFile::open(path_);
      if (!opened) return opened.error();
      file_ = std::move(*opened);
    }
    return write_picture(*file_, path_, packet);
  }

  Result<> finish() override { return file_ ? file_->close() : Result<>(); }

 private:
  std::string path_;
  std::unique_ptr<OutputFile> file_;
};

/// A path around the last %d or %0Nd in its file's name. It is never given to printf, so all else
/// in it is just text.
struct Pattern {
  std::string before;
  std::size_t digits = 0;
  std::string after;
};

std::optional<Pattern> find_pattern(std::string_view path) {
  const std::size_t percent = path.rfind('%');
  const std::size_t letter = path.find('d', percent);
  if (letter == std::string_view::npos || path.find('/', percent) != std::string_view::npos)
    return {};
  // In my%20door.jpg, the d starts a word.
  const bool in_word =
      letter + 1 < path.size() && std::isalpha(static_cast<unsigned char>(path[letter + 1])) != 0;
  if (in_word && path[percent + 1] != '0') return {};
  const auto digits = parse_integer(
      fmt::format("0{}", path.substr(percent + 1, letter - percent - 1)), 0, kMaxDigits);
  if (!digits) return {};
  return Pattern{std::string(path.substr(0, percent)), static_cast<std::size_t>(*digits),
                 std::string(path.substr(letter + 1))};
}

class NumberedWriter final : public PacketWriter {
 public:
  explicit NumberedWriter(Pattern pattern) : pattern_(std::move(pattern)) {}

  Result<> write(const Packet& packet) override {
    const std::string path =
        fmt::format("{}{:0>{}}{}", pattern_.before, ++count_, pattern_.digits, pattern_.after);
    if (Result<> fit = check_codec_of(path, packet.codec); !fit) return fit;
    const auto file = OutputFile::open(path);
    if (!file) return file.error();
    if (Result<> written = write_picture(**file, path, packet); !written) return written;
    return (*file)->close();
  }

  Result<> finish() override { return {}; }

 private:
  Pattern pattern_;
  std::uint64_t count_ = 0;
};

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

std::optional<Codec> codec_named_by(const std::string& path) {
  const std::string extension = extension_of(path);
  for (const CodecInfo& codec : codec_table()) {
    if (std::ranges::count(codec.extensions, extension) > 0) return codec.codec;
  }
  return {};
}

bool names_one_picture(const std::string& path) {
  return (extension_of(path) == ".jpg" || extension_of(path) == ".jpeg") && !find_pattern(path);
}

Result<> check_codec_of(const std::string& path, Codec codec) {
  const Codec named = codec_named_by(path).value_or(codec);
  if (named == codec) return {};
  const CodecInfo& info = codec_info(codec);
  return Error{
      Error::Code::bad_option,
      fmt::format("{} is no name for {}: end it in {} or {}, or give --codec {}", path, info.name,
                  info.extensions[0], info.extensions[1], codec_info(named).name)};
}

Result<> check_output_path(const std::string& path) {
  if (codec_named_by(path) || names_container(path) || is_device_or_pipe(path)) return {};
  return Error{
      Error::Code::bad_option,
      fmt::format("can't tell what to write to {}: end its name in .mjpeg, .avi, .mkv or .mov, or "
                  "give a pattern such as f%04d.jpg or f%04d.jp2, or - for standard output",
                  path)};
}

Result<std::unique_ptr<PacketWriter>> open_writer(const std::string& path) {
  if (const Result<> checked = check_output_path(path); !checked) return checked.error();
  if (names_container(path))
    return make_container_writer(ContainerTarget::file(path, /*live=*/false));
  if (std::optional<Pattern> pattern = find_pattern(path)) {
    return {std::make_unique<NumberedWriter>(std::move(*pattern))};
  }
  return {std::make_unique<StreamWriter>(path)};
}

}  // namespace mjpegd
