#pragma once

#include <deque>
#include <functional>
#include <mutex>
#include <string>
#include <utility>
#include <vector>

#include "server/sources/v4l2/controls.h"

namespace mjpegd::v4l2 {

/// The controls that a stream's camera is to have, whenever it is opened. A USB camera can take
/// seconds over one, so other threads leave requests here, and the camera's own thread answers
/// them.
class CameraControls {
 public:
  /// It gets all the controls as they then are. It runs on any thread, and must not block.
  using Reply = std::function<void(Result<std::vector<Control>>)>;

  CameraControls(std::string stream, Fields wanted)
      : stream_(std::move(stream)), wanted_(std::move(wanted)) {}

  /// Makes the changes, if there are any. If one has a wrong name or value, none is made.
  /// Thread-safe.
  void request(Fields changes, Reply reply);

  // For the camera's thread.

  /// Sets those that are wanted, and warns of any that can't be set.
  void open(Device& device);
  void answer(Device& device);
  void close();

 private:
  struct Request {
    Fields changes;
    Reply reply;
  };

  Result<> change(Device& device, const Fields& changes);
  [[nodiscard]] Error not_open() const;

  const std::string stream_;
  Fields wanted_;

  std::mutex mutex_;
  bool open_ = false;
  std::deque<Request> requests_;
};

}  // namespace mjpegd::v4l2
