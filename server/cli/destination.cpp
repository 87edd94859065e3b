#include "server/cli/destination.h"

#include <unistd.h>

#include <cerrno>

#include "encoder/base/locator.h"
#include "encoder/base/text.h"
#include "encoder/codecs.h"
#include "server/cli/input_files.h"
#include "server/cli/interrupt.h"
#include "server/log/log.h"
#include "server/modules/modules.h"

namespace mjpegd {
namespace {

/// It is never opened by name, which would empty a file that the shell has opened with >>.
bool is_standard_output(const std::string& path) { return path == "-" || path == "/dev/stdout"; }

bool is_device_or_pipe(const std::string& path) {
  std::error_code missing;
  return is_standard_output(path) || std::filesystem::is_character_file(path, missing) ||
         std::filesystem::is_fifo(path, missing);
}

std::optional<NumberPattern> pattern_of(const std::string& path) {
  return names_container(path) ? std::nullopt : NumberPattern::find(path);
}

/// The file that a link leads to, even if that does not exist yet.
std::filesystem::path behind_links(std::filesystem::path path) {
  constexpr int kMostLinks = 40;
  std::error_code no_link;
  for (int links = 0; links < kMostLinks; ++links) {
    const std::filesystem::path target = std::filesystem::read_symlink(path, no_link);
    if (no_link) break;
    path = path.parent_path() / target;
  }
  return path;
}

/// The files that writing to the path would replace.
std::vector<std::string> files_in_the_way(const std::string& path) {
  std::vector<std::string> files;
  if (const std::optional<NumberPattern> pattern = pattern_of(path)) {
    for (const std::uint64_t number : pattern->existing())
      files.push_back(pattern->path_of(number));
  } else if (!is_device_or_pipe(path) && file_status(path)) {
    files.push_back(path);
  }
  return files;
}

Result<> write_picture(OutputFile& file, const std::string& path, const Packet& packet) {
  Result<> written;
  if (names_boxed_picture(path, packet.codec))
    written = file.write(bytes_of(codec_info(packet.codec).file_header(packet)));
  return written ? file.write(packet.bytes) : written;
}

}  // namespace

Result<> Destination::check(const std::string& input, const std::string& path, bool overwrite) {
  const auto refuse = [](std::string why) { return errors::bad_option(std::move(why)); };
  if (const Locator place(path); place.is_url())
    return refuse(fmt::format("can't write to {}: give a file", place.shown()));
  if (names_container(path)) TRY(load_ffmpeg(path));
  const std::set<FileId> inputs = input_files(input);
  if (is_standard_output(path)) {
    if (isatty(STDOUT_FILENO) != 0)
      return refuse("JPEGs would go to the terminal: name an output file, or redirect it");
    if (const auto out = file_status(STDOUT_FILENO); out && inputs.contains(out->id))
      return refuse("standard output is the input too: redirect it to another file");
  }
  const std::vector<std::string> old = files_in_the_way(path);
  for (const std::string& file : old) {
    const std::optional<FileStatus> status = file_status(file);
    if (!status) continue;
    if (inputs.contains(status->id))
      return refuse(fmt::format("{} is the input too: choose another output", file));
    if (!status->regular)
      return refuse(fmt::format("{} is no regular file: choose another output", file));
    // A rename would replace even a file that its owner has protected.
    if (overwrite && access(file.c_str(), W_OK) != 0) return file_error("overwrite", file);
  }
  if (!codec_named_by(path) && !names_container(path) && !is_device_or_pipe(path))
    return refuse(
        fmt::format("can't tell what to write to {}: end its name in .mjpeg, .avi, .mkv or .mov, "
                    "or give a pattern such as f%04d.jpg or f%04d.jp2, or - for standard output",
                    path));
  if (overwrite || old.empty()) return {};
  return refuse(fmt::format(
      "{} exists: give --overwrite to replace {}, or choose another name", old.front(),
      old.size() == 1 ? "it" : fmt::format("all {} files of that pattern", old.size())));
}

Destination::Destination(std::string path, bool overwrite)
    : path_(std::move(path)),
      overwrite_(overwrite),
      is_stream_(is_device_or_pipe(path_)),
      pattern_(pattern_of(path_)) {}

Result<> Destination::write(const Packet& packet) {
  Result<> written = check_codec_of(path_, packet.codec);
  if (written) written = pattern_ ? write_numbered(packet) : write_single(packet);
  if (written) ++frames_;
  if (!written && !failure_) failure_ = written.error();
  return written;
}

Result<> Destination::finish() {
  Result<> finished = container_ ? container_->finish() : Result<>();
  container_.reset();
  if (finished && file_) finished = file_->close();
  file_.reset();
  if (!finished && !failure_) failure_ = finished.error();
  // A file with no frame would only be in the way of the next try.
  if (frames_ == 0 && !created_.empty()) unlink(created_.c_str());
  return finished;
}

Result<> Destination::settle(const Result<>& run, bool input_can_be_read_again) {
  // That the file is not whole matters more than why the input ended.
  Result<> outcome = failure_ ? *failure_ : run;
  if (!replacement_) return outcome;
  const std::string drafts = replacement_->folder();
  if (!failure_ && (run || interrupted())) {
    const Result<> replaced = replace();
    if (replaced) return outcome;
    return errors::io("{}; any new frames that are not in place are in {}",
                      replaced.error().message, drafts);
  }
  const bool keep = frames_ > 0 && !input_can_be_read_again;
  if (!keep) replacement_->discard();
  const Error& error = outcome.error();
  return Error{error.code, fmt::format("{}; {} stays as it was{}", error.message, path_,
                                       keep ? ", and the new frames are in " + drafts : "")};
}

Result<> Destination::write_numbered(const Packet& packet) {
  std::string path = pattern_->path_of(frames_ + 1);
  if (frames_ == 0 && overwrite_) {
    old_numbers_ = pattern_->existing();
    TRY(old_numbers_.empty() ? Result<>() : begin_replacement(path));
  }
  if (replacement_) path = replacement_->draft_of(path);
  const auto file = TRY(OutputFile::create(path));
  Result<> written = write_picture(*file, path, packet);
  if (written) written = file->close();
  if (!written) unlink(path.c_str());
  return written;
}

Result<> Destination::write_single(const Packet& packet) {
  if (frames_ > 0 &&
      (names_boxed_picture(path_, packet.codec) || (names_one_picture(path_) && !is_stream_)))
    return refuse_second_picture();
  TRY(file_ ? Result<>() : open_single());
  return container_ ? container_->write(packet) : write_picture(*file_, path_, packet);
}

Result<> Destination::open_single() {
  std::filesystem::path file = is_stream_ ? std::filesystem::path(path_) : behind_links(path_);
  if (!is_stream_ && overwrite_ && file_status(file)) {
    TRY(begin_replacement(file));
    file = replacement_->draft_of(file);
  }
  file_ = TRY(is_stream_ ? OutputFile::open(is_standard_output(path_) ? "-" : path_)
                         : OutputFile::create(file));
  if (!is_stream_) created_ = file;
  if (!names_container(path_)) return {};
  container_ = TRY(open_container(ContainerTarget::in_file(*file_, path_, /*live=*/false)));
  return {};
}

Result<> Destination::begin_replacement(const std::filesystem::path& file) {
  replacement_ = TRY(Replacement::beside(file));
  return {};
}

Result<> Destination::refuse_second_picture() {
  frames_ = 0;  // finish() then removes the file, so that either cure works at once.
  return errors::bad_option(
      "{} holds one picture, and there are more: give --frames 1 for the first, or a pattern such "
      "as f%04d{} for all",
      path_, std::filesystem::path(path_).extension().string());
}

/// The later frames of an earlier, longer run would pass for frames of this one. They have no
/// gap in their numbers, and a file such as 20240101.jpg that merely fits the pattern is not one.
Result<> Destination::replace() const {
  TRY(replacement_->commit());
  std::size_t deleted = 0;
  for (const std::uint64_t number : old_numbers_) {
    if (number <= frames_) continue;
    const std::string file = pattern_->path_of(number);
    if (number != frames_ + deleted + 1) {
      log::warn(
          "{} fits the pattern, but does not follow the other frames, so it and any with higher "
          "numbers are left",
          file);
      break;
    }
    if (unlink(file.c_str()) != 0 && errno != ENOENT) return file_error("delete", file);
    ++deleted;
  }
  if (deleted > 0)
    log::info("deleted the old files of {} above number {}: {} in all", path_, frames_, deleted);
  return {};
}

}  // namespace mjpegd
