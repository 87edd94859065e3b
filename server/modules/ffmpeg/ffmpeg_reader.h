#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <string>

#include "server/files/byte_input.h"
#include "server/modules/ffmpeg/fetched_file.h"
#include "server/modules/ffmpeg/ffmpeg.h"

namespace mjpegd {

/// Bytes of ours, in the form in which FFmpeg reads them.
class FfmpegReader : NoCopy {
 public:
  struct Setup {
    std::unique_ptr<ByteInput> bytes;
    std::string url;              ///< What FFmpeg resolves a playlist's entries against.
    std::uint64_t offset = 0;     ///< Of the first byte.
    FetchedFile* file = nullptr;  ///< The same as `bytes`, if FFmpeg may ask for its size and seek.
    bool seeks_freely = false;    ///< Or else FFmpeg seeks only if it has no other way.
    std::function<void()> before_first_read;
  };

  explicit FfmpegReader(Setup setup);

  [[nodiscard]] AVIOContext* context() const { return context_.get(); }

  /// Why a read has failed. FFmpeg itself passes on only a number.
  [[nodiscard]] const std::optional<Error>& error() const { return error_; }

 private:
  /// The options that FFmpeg looks for in the children of a context.
  struct Properties {
    const AVClass* av_class;
    const char* location;
  };

  static void* next_child(void* context, void* previous) noexcept;
  static int read(void* opaque, std::uint8_t* bytes, int capacity) noexcept;
  static std::int64_t seek(void* opaque, std::int64_t offset, int whence) noexcept;

  Setup setup_;
  Properties properties_{};
  CallbackIoPtr context_;
  std::optional<Error> error_;
};

}  // namespace mjpegd
