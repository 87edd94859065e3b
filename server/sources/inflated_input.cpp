#include "server/sources/inflated_input.h"

#include <zlib.h>

#include <algorithm>
#include <array>
#include <new>
#include <utility>

#include "proto/jpeg_reader.h"
#include "server/log/errors.h"
#include "server/sources/source.h"

namespace mjpegd {
namespace {

// These are how zlib is told of the wrapping.
constexpr int kGzipWindow = 16 + MAX_WBITS;
constexpr int kZlibWindow = MAX_WBITS;
constexpr int kBareWindow = -MAX_WBITS;

constexpr std::string_view kGzipStart = "\x1F\x8B";

class InflatedInput final : public ByteInput {
 public:
  InflatedInput(std::unique_ptr<ByteInput> packed, int window) : packed_(std::move(packed)) {
    if (inflateInit2(&stream_, window) != Z_OK) throw std::bad_alloc();
  }
  ~InflatedInput() override { inflateEnd(&stream_); }

  [[nodiscard]] bool finite() const override { return packed_->finite(); }

 private:
  Result<std::size_t> read_more(const ReadSpace& space) override {
    const std::span<std::uint8_t> out = space[0].empty() ? space[1] : space[0];
    const auto room = static_cast<uInt>(std::min<std::size_t>(out.size(), UINT32_MAX));
    stream_.next_out = out.data();
    stream_.avail_out = room;
    // Empty blocks can go on for ever.
    const auto deadline = std::chrono::steady_clock::now() + kSourcePatience;
    while (std::chrono::steady_clock::now() < deadline) {
      // A live stream may be packed one picture at a time. Anything else that follows is padding.
      if (whole_ && stream_.avail_in > 0) {
        if (*stream_.next_in != kGzipStart[0]) return std::size_t{0};
        inflateReset(&stream_);
      }
      const int result = inflate(&stream_, Z_SYNC_FLUSH);
      whole_ = result == Z_STREAM_END;
      if (stream_.avail_out < room) return std::size_t{room - stream_.avail_out};
      if (result == Z_MEM_ERROR) throw std::bad_alloc();
      if (!whole_ && result != Z_OK && result != Z_BUF_ERROR) return fault("is damaged");
      if (stream_.avail_in > 0) continue;

      Result<std::size_t> count = packed_->read({buffer_, {}});
      if (count && *count == 0 && !whole_ && finite()) return fault("is cut short");
      if (!count || *count == 0) return count;
      stream_.next_in = buffer_.data();
      stream_.avail_in = static_cast<uInt>(*count);
    }
    return fault(fmt::format("held nothing for {} s", kSourcePatience.count()));
  }

  static Error fault(std::string_view what) {
    return errors::io("its compressed answer {}: turn the server's compression off", what);
  }

  const std::unique_ptr<ByteInput> packed_;
  std::array<std::uint8_t, 1 << 16> buffer_{};
  z_stream stream_{};
  bool whole_ = false;  ///< All that was begun has ended.
};

}  // namespace

Result<std::unique_ptr<ByteInput>> inflate_input(std::unique_ptr<ByteInput> packed) {
  const std::string_view start = TRY(packed->peek(kJpegStart.size()));
  if (starts_as_jpegs(start).value_or(true) || start.size() < 2) return packed;
  const std::span<const std::uint8_t> head = bytes_of(start);
  // RFC 1950 makes its first two bytes a multiple of 31.
  const bool zlib = (head[0] & 0x0F) == Z_DEFLATED && (head[0] << 8 | head[1]) % 31 == 0;
  const int window = start.starts_with(kGzipStart) ? kGzipWindow : zlib ? kZlibWindow : kBareWindow;
  return {std::make_unique<InflatedInput>(std::move(packed), window)};
}

}  // namespace mjpegd
