#include "server/config/tuned_file.h"

#include <filesystem>

#include "proto/values.h"
#include "server/config/toml_file.h"
#include "server/media/file.h"

namespace mjpegd {
namespace {

std::string with_settings(std::string_view old, const Fields& settings) {
  std::string text;
  for (const auto& [key, value] : settings)
    text += parse_decimal(value) ? concat(key, " = ", value, "\n")
                                 : concat(key, " = \"", value, "\"\n");
  if (old.starts_with("\xEF\xBB\xBF")) old.remove_prefix(3);
  for (bool in_table = false; !old.empty();) {
    const std::string_view line = take_until(old, '\n');
    std::string_view rest = line;
    rest = take_until(rest, '=');
    const std::string key = with_underscores(take_word(rest));
    in_table = in_table || key.starts_with('[');
    if (in_table || std::ranges::count(settings, key, &Field::key) == 0) text += concat(line, "\n");
  }
  return text;
}

}  // namespace

Result<> save_settings(const std::string& path, const Fields& settings) {
  namespace fs = std::filesystem;
  std::error_code error;
  const bool exists = fs::exists(path, error);
  const Result<std::string> old = exists ? read_small_file(path, kMaxConfigBytes) : std::string();
  if (!old) return old.error();
  const std::string text = with_settings(*old, settings);
  if (const Result<Layer> parsed = toml_layer(text, path); !parsed)
    return Error{Error::Code::io,
                 concat("can't add to ", parsed.error().message, "; choose another file with -o")};

  // The file may hold tokens: it keeps its permissions, and is never seen half written.
  const std::string target = exists ? fs::canonical(path, error).string() : path;
  const std::string draft = target + ".new";
  const auto file = OutputFile::open(draft);
  if (!file) return file.error();
  if (exists) fs::permissions(draft, fs::status(target, error).permissions(), error);
  Result<> written = (*file)->write(bytes_of(text));
  if (written) written = (*file)->close();
  if (written && !error) fs::rename(draft, target, error);
  if (written && error)
    written = Error{Error::Code::io, concat("can't replace ", path, ": ", error.message())};
  if (!written) fs::remove(draft, error);
  return written;
}

}  // namespace mjpegd
