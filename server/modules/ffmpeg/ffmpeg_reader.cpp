#include "server/modules/ffmpeg/ffmpeg_reader.h"

#include <array>
#include <cstddef>
#include <utility>

extern "C" {
#include <libavutil/opt.h>
}

namespace mjpegd {

FfmpegReader::FfmpegReader(Setup setup) : setup_(std::move(setup)) {
  constexpr int kBufferBytes = 1 << 16;
  static const std::array<AVOption, 2> options = {AVOption{
      .name = "location", .offset = offsetof(Properties, location), .type = AV_OPT_TYPE_STRING}};
  static const AVClass properties_class = {.class_name = "properties",
                                           .item_name = av_default_item_name,
                                           .option = options.data(),
                                           .version = LIBAVUTIL_VERSION_INT};
  static const AVClass context_class = {.class_name = "reader",
                                        .item_name = av_default_item_name,
                                        .version = LIBAVUTIL_VERSION_INT,
                                        .child_next = next_child};
  properties_ = {&properties_class, setup_.url.c_str()};

  auto* buffer = static_cast<std::uint8_t*>(av_malloc(kBufferBytes));
  if (buffer != nullptr)
    context_.reset(avio_alloc_context(buffer, kBufferBytes, 0, this, read, nullptr,
                                      setup_.file == nullptr ? nullptr : seek));
  if (!context_) {
    av_free(buffer);
    throw std::bad_alloc();
  }
  context_->av_class = &context_class;
  context_->pos = static_cast<std::int64_t>(setup_.offset);
  context_->seekable = setup_.seeks_freely ? AVIO_SEEKABLE_NORMAL : 0;
}

void* FfmpegReader::next_child(void* context, void* previous) noexcept {
  auto& self = *static_cast<FfmpegReader*>(static_cast<AVIOContext*>(context)->opaque);
  return previous == nullptr ? &self.properties_ : nullptr;
}

int FfmpegReader::read(void* opaque, std::uint8_t* bytes, int capacity) noexcept try {
  auto& self = *static_cast<FfmpegReader*>(opaque);
  if (self.setup_.before_first_read) {
    self.setup_.before_first_read();
    self.setup_.before_first_read = nullptr;
  }
  const Result<std::size_t> count = self.setup_.bytes->read({std::span(bytes, capacity), {}});
  if (count) return *count == 0 ? AVERROR_EOF : static_cast<int>(*count);
  self.error_ = count.error();
  return AVERROR(EIO);
} catch (const std::exception&) {
  return AVERROR(ENOMEM);
}

/// FFmpeg turns every other kind of seek into one from the start.
std::int64_t FfmpegReader::seek(void* opaque, std::int64_t offset, int whence) noexcept {
  FetchedFile& file = *static_cast<FfmpegReader*>(opaque)->setup_.file;
  if (whence == AVSEEK_SIZE && file.size()) return static_cast<std::int64_t>(*file.size());
  if (whence != SEEK_SET || offset < 0) return AVERROR(ENOSYS);
  file.seek(offset);
  return offset;
}

}  // namespace mjpegd
