#include "server/modules/ffmpeg/playlist_entries.h"

#include <algorithm>
#include <array>
#include <memory>
#include <string_view>
#include <utility>
#include <vector>

#include "encoder/base/text.h"

extern "C" {
#include <libavutil/aes.h>
#include <libavutil/mem.h>
}

#include "server/log/errors.h"

namespace mjpegd {
namespace {

constexpr std::size_t kAesBlockBytes = 16;
using AesBlock = std::array<std::uint8_t, kAesBlockBytes>;

std::optional<AesBlock> parse_aes_block(std::string_view hex) {
  AesBlock block{};
  if (hex.size() != 2 * block.size()) return {};
  for (std::size_t i = 0; i < block.size(); ++i) {
    const auto byte = parse_integer(hex.substr(2 * i, 2), 0, UINT8_MAX, 16);
    if (!byte) return {};
    block[i] = static_cast<std::uint8_t>(*byte);
  }
  return block;
}

class DecryptedInput final : public ByteInput {
 public:
  DecryptedInput(std::unique_ptr<ByteInput> segment, const AesBlock& key, const AesBlock& iv)
      : segment_(std::move(segment)), iv_(iv) {
    if (!cipher_) throw std::bad_alloc();
    av_aes_init(cipher_.get(), key.data(), 8 * kAesBlockBytes, /*decrypt=*/1);
  }

 private:
  Result<std::size_t> read_more(const ReadSpace& space) override {
    TRY(rest_.empty() ? decrypt_more() : Result<>());
    const std::size_t count = fill_space(space, rest_);
    rest_.remove_prefix(count);
    return count;
  }

  /// The last block ends in padding, so a block waits until it is known whether another follows.
  Result<> decrypt_more() {
    constexpr std::size_t kPieceBytes = 1 << 15;
    const std::string_view ahead = TRY(segment_->peek(2 * kAesBlockBytes, kPieceBytes));
    const std::size_t whole = ahead.size() / kAesBlockBytes;
    if (whole == 0) return {};
    const std::size_t blocks = std::max<std::size_t>(whole - 1, 1);
    plain_.resize(blocks * kAesBlockBytes);
    TRY(segment_->read({plain_, {}}));
    av_aes_crypt(cipher_.get(), plain_.data(), plain_.data(), static_cast<int>(blocks), iv_.data(),
                 /*decrypt=*/1);
    rest_ = text_of(plain_);
    if (whole == 1) rest_.remove_suffix(std::min<std::size_t>(plain_.back(), kAesBlockBytes));
    return {};
  }

  const std::unique_ptr<ByteInput> segment_;
  const std::unique_ptr<AVAES, void (*)(void*)> cipher_{av_aes_alloc(), av_free};
  AesBlock iv_;
  std::vector<std::uint8_t> plain_;
  std::string_view rest_;  ///< What has not been read of `plain_`.
};

/// A segment of HLS that was encrypted by AES-128. The key and the IV are in hexadecimal.
Result<std::unique_ptr<ByteInput>> decrypt_segment(std::unique_ptr<ByteInput> segment,
                                                   std::string_view key, std::string_view iv) {
  const std::optional<AesBlock> key_block = parse_aes_block(key);
  const std::optional<AesBlock> iv_block = parse_aes_block(iv);
  if (!key_block || !iv_block)
    return errors::bad_header("a segment is encrypted and has no key: have its playlist name one");
  return {std::make_unique<DecryptedInput>(std::move(segment), *key_block, *iv_block)};
}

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
    return errors::bad_size(
        "its playlist needs over {} requests at once: give the URL of one variant",
        kMostOpenEntries);
  }
  // FFmpeg marks an encrypted segment in this way.
  const bool encrypted = url.starts_with("crypto+") || url.starts_with("crypto:");
  if (encrypted) url.remove_prefix(std::string_view("crypto+").size());
  Fetcher::Ask ask = {.url = std::string(url), .patience = watchdog_.limit()};
  ask.offset = parse_integer(entry_option(options, "offset"), 0, INT64_MAX).value_or(0);
  ask.end = parse_integer(entry_option(options, "end_offset"), 1, INT64_MAX);

  Fetcher::Answer answer = TRY(fetcher_.fetch(ask));
  FfmpegReader::Setup entry = {.url = answer.url, .offset = ask.offset};
  entry.bytes = std::make_unique<FetchedFile>(fetcher_, ask, std::move(answer), watchdog_);
  if (encrypted) {
    entry.bytes = TRY(decrypt_segment(std::move(entry.bytes), entry_option(options, "key"),
                                      entry_option(options, "iv")));
  }

  // FFmpeg does not say what it wants an entry for, but takes no playlist that starts otherwise.
  const std::string_view start = TRY(entry.bytes->peek(kPlaylistStart.size()));
  if (!start.starts_with(kPlaylistStart)) return entry;
  Result<std::string> text = read_list(*entry.bytes);
  if (text) text = limits_.admit_segments(std::move(*text), entry.url);
  if (!text) return text.error();
  entry.bytes = replay_list(std::move(*text));
  return entry;
}

}  // namespace mjpegd
