#include "server/sources/v4l2/buffer_queue.h"

#include <linux/videodev2.h>
#include <sys/mman.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <cstring>

#include "encoder/base/arithmetic.h"

namespace mjpegd::v4l2 {
namespace {

/// The argument of the calls on a buffer, which looks the same for both kinds of device.
class BufferCall : NoCopy {
 public:
  BufferCall(std::uint32_t type, std::size_t index) {
    buffer.index = static_cast<std::uint32_t>(index);
    buffer.type = type;
    buffer.memory = V4L2_MEMORY_MMAP;
    if (type != V4L2_BUF_TYPE_VIDEO_CAPTURE_MPLANE) return;
    buffer.m.planes = planes_.data();
    buffer.length = VIDEO_MAX_PLANES;
  }
  ~BufferCall() = default;

  std::span<const v4l2_plane> planes() {
    if (V4L2_TYPE_IS_MULTIPLANAR(buffer.type))
      return std::span(planes_).first(std::min(buffer.length, 3U));
    planes_[0] = {.bytesused = buffer.bytesused,
                  .length = buffer.length,
                  .m = {.mem_offset = buffer.m.offset}};
    return std::span(planes_).first(1);
  }

  v4l2_buffer buffer{};

 private:
  std::array<v4l2_plane, VIDEO_MAX_PLANES> planes_{};
};

void* map_private(std::size_t bytes) {
  return mmap(nullptr, bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
}

}  // namespace

/// One buffer. Its planes are mapped one after another, since a frame's bytes are one range.
class BufferQueue::Mapping : NoCopy {
 public:
  enum class State : std::uint8_t { released, queued, held };

  ~Mapping() {
    if (!memory.empty()) munmap(memory.data(), memory.size());
  }

  Result<> map(Device& device, std::span<const v4l2_plane> parts, const FrameLimits& limits) {
    const auto page = static_cast<std::size_t>(getpagesize());
    std::size_t bytes = page;
    for (const v4l2_plane& part : parts) bytes += round_up<std::size_t>(part.length, page);
    claim_ = TRY(MemoryClaim::take(limits.memory, bytes, kNewcomerPriority));
    void* range = map_private(bytes);
    if (range == MAP_FAILED) return device.failure("map a buffer of", errno);
    memory = {static_cast<std::uint8_t*>(range), bytes};
    for (std::size_t p = 0, at = 0; p < parts.size();
         at += round_up<std::size_t>(parts[p++].length, page)) {
      planes[p] = memory.subspan(at, parts[p].length);
      if (const int error = device.map(planes[p].data(), parts[p].length, parts[p].m.mem_offset))
        return device.failure("map a buffer of", error);
    }
    return {};
  }

  /// A mapping keeps its device open, so that it could not change its mode, and would come back
  /// under another name if it were unplugged. This puts a copy at the same address, unseen by
  /// readers.
  void detach() {
    void* copy = map_private(memory.size());
    if (copy == MAP_FAILED) return;
    std::memcpy(copy, memory.data(), memory.size());
    if (mremap(copy, memory.size(), memory.size(), MREMAP_MAYMOVE | MREMAP_FIXED, memory.data()) ==
        MAP_FAILED)
      munmap(copy, memory.size());
  }

  std::span<std::uint8_t> memory;
  std::array<std::span<std::uint8_t>, 3> planes;
  std::atomic<State> state = State::released;

 private:
  MemoryClaim claim_;
};

BufferQueue::~BufferQueue() {
  std::uint32_t type = type_;
  device_.call(VIDIOC_STREAMOFF, &type);
  for (const std::shared_ptr<Mapping>& mapping : mappings_) {
    if (mapping->state == Mapping::State::held) mapping->detach();
  }
  mappings_.clear();
  v4l2_requestbuffers none = {.count = 0, .type = type_, .memory = V4L2_MEMORY_MMAP};
  device_.call(VIDIOC_REQBUFS, &none);
}

Result<> BufferQueue::start(std::uint32_t count, const FrameLimits& limits) {
  v4l2_requestbuffers request = {.count = count, .type = type_, .memory = V4L2_MEMORY_MMAP};
  if (const int error = device_.call(VIDIOC_REQBUFS, &request))
    return device_.failure("get buffers from", error);
  for (std::size_t index = 0; index < std::min<std::size_t>(request.count, VIDEO_MAX_FRAME);
       ++index) {
    BufferCall query(type_, index);
    if (const int error = device_.call(VIDIOC_QUERYBUF, &query.buffer))
      return device_.failure("get buffers from", error);
    TRY(mappings_.emplace_back(std::make_shared<Mapping>())->map(device_, query.planes(), limits));
  }
  TRY(return_released());
  std::uint32_t type = type_;
  if (const int error = device_.call(VIDIOC_STREAMON, &type))
    return device_.mode_failure("start", error);
  return {};
}

Result<> BufferQueue::return_released() {
  for (std::size_t index = 0; index < mappings_.size(); ++index) {
    if (mappings_[index]->state != Mapping::State::released) continue;
    BufferCall call(type_, index);
    if (const int error = device_.call(VIDIOC_QBUF, &call.buffer))
      return device_.failure("read", error);
    mappings_[index]->state = Mapping::State::queued;
    ++queued_;
  }
  return {};
}

Result<std::optional<BufferQueue::Filled>> BufferQueue::take() {
  BufferCall call(type_, 0);
  const int error = device_.call(VIDIOC_DQBUF, &call.buffer);
  if (error == EAGAIN) return std::optional<Filled>();
  if (error != 0 || call.buffer.index >= mappings_.size())
    return device_.failure("read", error != 0 ? error : EIO);
  --queued_;
  const std::shared_ptr<Mapping> mapping = mappings_[call.buffer.index];
  mapping->state = Mapping::State::held;

  Filled filled = {
      .memory = mapping->memory,
      .damaged = (call.buffer.flags & V4L2_BUF_FLAG_ERROR) != 0,
      .hold = {mapping.get(), [mapping](void*) { mapping->state = Mapping::State::released; }}};
  const std::span<const v4l2_plane> parts = call.planes();
  for (std::size_t p = 0; p < parts.size(); ++p) {
    const std::size_t end = std::min<std::size_t>(parts[p].bytesused, mapping->planes[p].size());
    filled.planes[p] =
        mapping->planes[p].first(end).subspan(std::min<std::size_t>(parts[p].data_offset, end));
  }
  const std::int64_t time =
      std::int64_t{call.buffer.timestamp.tv_sec} * 1'000'000 + call.buffer.timestamp.tv_usec;
  if (time > 0) filled.time = time;
  return std::optional(std::move(filled));
}

}  // namespace mjpegd::v4l2
