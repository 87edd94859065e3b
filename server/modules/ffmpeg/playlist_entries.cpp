#include "server/modules/ffmpeg/playlist_entries.h"

#include <fmt/core.h>

#include <algorithm>
#include <utility>

#include "server/modules/ffmpeg/decrypted_input.h"

namespace mjpegd {
namespace {

constexpr std::size_t kMostOpenEntries = 8;

std::string_view entry_option(const AVDictionary* options, const char* key) {
  const AVDictionaryEntry* entry = av_dict_get(options, key, nullptr, 0);
  return entry == nullptr ? "" : entry->value;
}

}  // namespace

AVIOContext* PlaylistEntries::open(std::string_view url, const AVDictionary* options) {
  if (watchdog_.fired()) return nullptr;
  Result<FfmpegReader::Setup> entry = fetch(url, options);
  if (entry) return open_.emplace_back(std::move(*entry)).context();
  const Error& error = entry.error();
  if (error.code == Error::Code::forbidden || error.code == Error::Code::bad_size)
    watchdog_.abort(error);
  failure_ = error;
  return nullptr;
}

void PlaylistEntries::close(const AVIOContext* entry) {
  const auto reader = std::ranges::find(open_, entry, &FfmpegReader::context);
  if (reader == open_.end()) return;
  if (reader->error()) failure_ = reader->error();
  open_.erase(reader);
}

Result<FfmpegReader::Setup> PlaylistEntries::fetch(std::string_view url,
                                                   const AVDictionary* options) {
  if (open_.size() >= kMostOpenEntries) {
    return Error{Error::Code::bad_size,
                 fmt::format("its playlist needs over {} requests at once: give the URL of one "
                             "variant",
                             kMostOpenEntries)};
  }
  // FFmpeg marks an encrypted segment in this way.
  const bool encrypted = url.starts_with("crypto+") || url.starts_with("crypto:");
  if (encrypted) url.remove_prefix(std::string_view("crypto+").size());
  Fetcher::Ask ask = {.url = std::string(url), .patience = watchdog_.limit()};
  ask.offset = parse_integer(entry_option(options, "offset"), 0, INT64_MAX).value_or(0);
  ask.end = parse_integer(entry_option(options, "end_offset"), 1, INT64_MAX);

  Result<Fetcher::Answer> answer = fetcher_.fetch(ask);
  if (!answer) return answer.error();
  FfmpegReader::Setup entry = {.url = answer->url, .offset = ask.offset};
  entry.bytes = std::make_unique<FetchedFile>(fetcher_, ask, std::move(*answer), watchdog_);
  if (encrypted) {
    Result<std::unique_ptr<ByteInput>> plain = decrypt_segment(
        std::move(entry.bytes), entry_option(options, "key"), entry_option(options, "iv"));
    if (!plain) return plain.error();
    entry.bytes = std::move(*plain);
  }

  // FFmpeg does not say what it wants an entry for, but takes no playlist that starts otherwise.
  const Result<std::string_view> start = entry.bytes->peek(kPlaylistStart.size());
  if (!start) return start.error();
  if (!start->starts_with(kPlaylistStart)) return entry;
  Result<std::string> text = read_list(*entry.bytes);
  if (text) text = limits_.admit_segments(std::move(*text), entry.url);
  if (!text) return text.error();
  entry.bytes = replay_list(std::move(*text));
  return entry;
}

}  // namespace mjpegd
