#pragma once

#include <cstdint>
#include <vector>

#include "backends/cuda/runtime.h"
#include "backends/cuda/work.h"
#include "encoder/jpeg/job.h"

namespace mjpegd::cuda {

/// A CUDA stream and the memory for one frame. One thread drives a lane, and waits for it; frames
/// overlap because there are several. Every member function throws Failure, after which the lane is
/// good only for destruction.
class Lane : NoCopy {
 public:
  enum class Wait : std::uint8_t { asleep, spinning };

  /// Also makes `device` the calling thread's.
  explicit Lane(int device, Wait wait = Wait::asleep, Size block_shape = Tuning().gpu_block);
  ~Lane();

  /// Filters and encodes a frame, which crosses the bus once. The settings have been checked.
  Result<Packet> encode(std::shared_ptr<const Frame> frame, const Settings& settings,
                        BufferPool& packets, Priority priority);

  /// Starts copying a frame in. It must live until the next `finish` returns.
  void upload(const Frame& frame);

  /// Runs all the passes of a job whose frame has been uploaded.
  void finish(jpeg::Job& job, BufferPool& packets, Priority priority);

  /// The kernels' arguments for the job's current pass, with its tables on their way.
  Work prepare(const jpeg::Job& job);

  [[nodiscard]] CUstream_st* stream() const { return stream_.get(); }

 private:
  /// Small things that cross the bus, in one pinned allocation.
  struct Mailbox {
    Tables tables;
    jpeg::Histogram histogram;
    std::uint64_t scan_bytes;
  };

  /// Gives the description of the filtered frame, whose bytes are on the device.
  std::shared_ptr<const Frame> filter(std::shared_ptr<const Frame> frame, const Filters& filters);
  Result<Packet> encode_jpeg(std::shared_ptr<const Frame> frame, const Settings& settings,
                             BufferPool& packets, Priority priority);
  Result<Packet> encode_in_steps(std::shared_ptr<const Frame> frame, const Settings& settings,
                                 BufferPool& packets, Priority priority);
  void queue(const Round& round);

  void send_tables(const jpeg::Pass& pass);
  void survey(jpeg::Job& job);
  void code(jpeg::Job& job, BufferPool& packets, Priority priority);
  void wait();

  int device_;
  Size block_shape_;
  Stream stream_{nullptr, nullptr};
  Event done_{nullptr, nullptr};
  PinnedArray<Mailbox> mailbox_;
  PinnedArray<std::uint8_t> scan_;
  Array<std::uint8_t> uploaded_;
  Array<std::uint8_t> filtered_;
  const std::uint8_t* pixels_ = nullptr;  ///< One of those two.
  Array<std::uint8_t> filter_workspace_;
  Array<std::uint8_t> codec_workspace_;
  Array<Tables> tables_;
  Array<jpeg::Histogram> histogram_;
  Array<std::uint32_t> words_;
  Array<std::uint32_t> sizes_;
  Array<std::uint64_t> starts_;
  Array<std::uint32_t> arrivals_;
  /// The JPEG header of the pass whose tables are in `tables_`. It lacks only the dead zone.
  std::vector<std::uint8_t> header_;
};

}  // namespace mjpegd::cuda
