#include "server/modules/ffmpeg/decrypted_input.h"

#include <algorithm>
#include <array>
#include <optional>
#include <utility>
#include <vector>

#include "encoder/base/text.h"

extern "C" {
#include <libavutil/aes.h>
#include <libavutil/mem.h>
}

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
    if (const Result<> filled = rest_.empty() ? decrypt_more() : Result<>(); !filled)
      return filled.error();
    const std::size_t count = fill_space(space, rest_);
    rest_.remove_prefix(count);
    return count;
  }

  /// The last block ends in padding, so a block waits until it is known whether another follows.
  Result<> decrypt_more() {
    constexpr std::size_t kPieceBytes = 1 << 15;
    const Result<std::string_view> ahead = segment_->peek(2 * kAesBlockBytes, kPieceBytes);
    if (!ahead) return ahead.error();
    const std::size_t whole = ahead->size() / kAesBlockBytes;
    if (whole == 0) return {};
    const std::size_t blocks = std::max<std::size_t>(whole - 1, 1);
    plain_.resize(blocks * kAesBlockBytes);
    if (const Result<std::size_t> taken = segment_->read({plain_, {}}); !taken)
      return taken.error();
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

}  // namespace

Result<std::unique_ptr<ByteInput>> decrypt_segment(std::unique_ptr<ByteInput> segment,
                                                   std::string_view key, std::string_view iv) {
  const std::optional<AesBlock> key_block = parse_aes_block(key);
  const std::optional<AesBlock> iv_block = parse_aes_block(iv);
  if (!key_block || !iv_block)
    return Error{Error::Code::bad_header,
                 "a segment is encrypted and has no key: have its playlist name one"};
  return {std::make_unique<DecryptedInput>(std::move(segment), *key_block, *iv_block)};
}

}  // namespace mjpegd
