#pragma once

#include <chrono>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <string>
#include <utility>

#include "encoder/base/result.h"

namespace mjpegd::v4l2 {

/// The system calls on an open V4L2 device, so that tests can stand in for a camera.
class Device : NoCopy {
 public:
  struct Readiness {
    bool buffer = false;  ///< One is filled, or taking one will tell of an error.
    bool event = false;
  };

  explicit Device(std::string path) : path_(std::move(path)) {}
  virtual ~Device() = default;

  /// An ioctl. It returns 0, or what would be errno.
  virtual int call(unsigned long request, void* argument) = 0;

  /// Maps a buffer for reading, in place of what is at `address`. It returns as call() does.
  virtual int map(void* address, std::size_t bytes, std::uint32_t offset) = 0;

  virtual Readiness wait(std::chrono::milliseconds limit) = 0;

  [[nodiscard]] const std::string& path() const { return path_; }

  /// "can't `verb` PATH: ", and the cause and the cure for that errno.
  [[nodiscard]] Error failure(std::string_view verb, int error) const;

  /// The same for a call that may refuse a mode. Only a refusal has the code `bad_option`.
  [[nodiscard]] Error mode_failure(std::string_view verb, int error) const;

 private:
  std::string path_;
};

Result<std::unique_ptr<Device>> open_device(const std::string& path);

struct Identity {
  std::string name;
  std::uint32_t buffer_type = 0;  ///< Single or multi-planar capture.
  /// Its format must match a pipeline that another program, such as media-ctl, has set up.
  bool follows_pipeline = false;
};

/// Fails unless the device captures video.
Result<Identity> identify(Device& device);

/// A driver's text, which is in an array that it may fill to the end.
std::string driver_text(const std::uint8_t* text, std::size_t capacity);

}  // namespace mjpegd::v4l2
