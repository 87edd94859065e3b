#include "server/config/tuned_file.h"

#include <sys/stat.h>
#include <unistd.h>

#include <filesystem>

#include "engine/keys/values.h"
#include "server/config/toml_file.h"
#include "server/files/file.h"
#include "server/log/errors.h"

namespace mjpegd {
namespace {

std::string line_of(const Field& setting) {
  const auto& [key, value] = setting;
  return parse_decimal(value) ? fmt::format("{} = {}", key, value)
                              : fmt::format("{} = \"{}\"", key, value);
}

/// A key that is there keeps its place and its comment. The others follow the file's heading.
std::string with_settings(std::string_view old, const Layer& parsed, Fields settings) {
  if (old.starts_with("\xEF\xBB\xBF")) old.remove_prefix(3);
  std::string text;
  std::optional<std::size_t> body;
  for (int number = 1; !old.empty(); ++number) {
    std::string line(take_until(old, '\n'));
    const auto said = std::ranges::find_if(parsed, [&](const Setting& one) {
      return one.origin.ends_with(fmt::format(":{}", number));
    });
    if (const auto value = said == parsed.end() ? std::nullopt : take_field(settings, said->key)) {
      const std::size_t comment = line.find('#');
      line = line_of({said->key, *value}) +
             (comment == std::string::npos ? "" : "  " + line.substr(comment));
    }
    text += line + "\n";
    if (!body && !line.starts_with('#')) body = line.empty() ? text.size() : 0;
  }
  std::string added;
  for (const Field& setting : settings) added += line_of(setting) + "\n";
  return text.insert(body.value_or(text.size()), added);
}

/// Writes the new text beside the file, with its owner and permissions, since it may hold tokens.
Result<> write_draft(const std::string& path, const std::string& draft, const Fields& settings) {
  struct stat status{};
  const bool exists = stat(path.c_str(), &status) == 0;
  if (exists && !S_ISREG(status.st_mode))
    return errors::io("{} is no regular file: choose another with -o", path);
  const Result<std::string> old = exists ? read_small_file(path, kMaxConfigBytes) : std::string();
  Layer parsed = TRY(old ? toml_layer(*old, path) : old.error());
  const std::string text = with_settings(*old, parsed, settings);
  if (!toml_layer(text, path))
    return errors::io("can't change the keys in {}: give each a line of its own", path);
  const auto file = TRY(OutputFile::open(draft));
  if (exists && (chmod(draft.c_str(), status.st_mode) != 0 ||
                 chown(draft.c_str(), status.st_uid, status.st_gid) != 0))
    return errors::io("{} is another user's: run as that user, or choose another file with -o",
                      path);
  const Result<> written = file->write(bytes_of(text));
  return written ? file->close() : written;
}

}  // namespace

Result<> save_settings(const std::string& path, const Fields& settings) {
  std::error_code error;
  const std::string target = std::filesystem::weakly_canonical(path, error).string();
  const std::string draft = fmt::format("{}.{}.new", error ? path : target, getpid());
  Result<> saved = write_draft(path, draft, settings);
  if (saved && !settings.empty()) std::filesystem::rename(draft, target, error);
  if (saved && error) saved = errors::io("can't replace {}: {}", path, error.message());
  std::filesystem::remove(draft, error);
  return saved;
}

}  // namespace mjpegd
