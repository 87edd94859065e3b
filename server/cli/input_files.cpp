#include "server/cli/input_files.h"

#include <fnmatch.h>
#include <glob.h>
#include <unistd.h>

#include <algorithm>
#include <charconv>
#include <climits>
#include <fstream>
#include <span>
#include <vector>

#include "encoder/base/text.h"

namespace mjpegd {
namespace {

/// FFmpeg's pattern of pictures as one of the shell's, with `more_digits` after each number's least
/// digits.
std::string shell_pattern(std::string_view pattern, std::string_view more_digits) {
  std::string made;
  for (std::size_t i = 0; i < pattern.size(); ++i) {
    const std::size_t letter = pattern.find_first_not_of("0123456789", i + 1);
    if (pattern[i] != '%' || letter == std::string_view::npos) {
      if (pattern[i] != '/') made += '\\';
      made += pattern[i];
    } else if (pattern[letter] == 'd') {
      int digits = 1;
      std::from_chars(&pattern[i + 1], &pattern[letter], digits);
      for (int n = std::clamp(digits, 1, NAME_MAX); n > 0; --n) made += "[0-9]";
      made += more_digits;
      i = letter;
    } else {
      made += pattern[++i];  // Such as %% for itself, or %* for any text.
    }
  }
  return made;
}

/// glob() can't say "any digits", so it finds too many, and fnmatch() picks from those.
std::vector<std::string> matches_of(const std::string& pattern) {
  std::vector<std::string> paths;
  if (pattern.find('%') == std::string::npos) return paths;
  glob_t found{};
  if (glob(shell_pattern(pattern, "*").c_str(), GLOB_NOSORT, nullptr, &found) == 0) {
    const std::string exact = shell_pattern(pattern, "*([0-9])");
    for (const char* path : std::span(found.gl_pathv, found.gl_pathc)) {
      if (fnmatch(exact.c_str(), path, FNM_EXTMATCH) == 0) paths.emplace_back(path);
    }
  }
  globfree(&found);
  return paths;
}

/// FFmpeg's protocols nest, as in `cache:concat:a.avi|file:b.avi`, so a path may follow any colon.
std::vector<std::string> paths_in(std::string_view url) {
  std::vector<std::string> paths = {std::string(url)};
  if (url.find(':') == std::string_view::npos) return paths;
  for (std::string_view rest = url; !rest.empty();) {
    for (std::string_view part = take_until(rest, '|'); !part.empty(); take_until(part, ':')) {
      paths.emplace_back(part);
      if (part == "pipe:" || part == "fd:") paths.emplace_back("/dev/stdin");
      if (part.starts_with("pipe:")) paths.push_back("/dev/fd/" + std::string(part.substr(5)));
    }
  }
  return paths;
}

/// The entries of an HLS playlist or of one of FFmpeg's own lists. None for any other file.
std::vector<std::string> entries_of(const std::string& path) {
  std::ifstream file(path, std::ios::binary);
  std::string line(8, '\0');
  file.read(line.data(), std::ssize(line));
  std::vector<std::string> entries;
  if (!line.starts_with("#EXTM3U") && line != "ffconcat") return entries;
  while (std::getline(file, line)) {
    std::string_view entry = trimmed(line);
    if (entry.starts_with("file ")) entry = trimmed(entry.substr(5));
    if (entry.size() > 2 && entry.front() == '\'') entry = entry.substr(1, entry.size() - 2);
    for (const std::string& name : paths_in(entry)) entries.push_back(folder_of(path) / name);
  }
  return entries;
}

}  // namespace

std::set<FileId> input_files(const std::string& input) {
  std::set<FileId> files;
  const auto add = [&files](const std::optional<FileStatus>& status) {
    return status && status->regular && files.insert(status->id).second;
  };
  if (input == "-") {
    add(file_status(STDIN_FILENO));
    return files;
  }
  // A name that exists is never taken for a URL or a pattern.
  const bool exists = file_status(input).has_value();
  for (const std::string& path : exists ? std::vector{input} : paths_in(input)) {
    if (add(file_status(path))) {
      for (const std::string& entry : entries_of(path)) add(file_status(entry));
    } else if (!exists) {
      for (const std::string& picture : matches_of(path)) add(file_status(picture));
    }
  }
  return files;
}

}  // namespace mjpegd
