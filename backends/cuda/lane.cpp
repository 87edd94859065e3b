#include "backends/cuda/lane.h"

#include <algorithm>
#include <future>

#include "encoder/codecs.h"
#include "encoder/filters/plan.h"
#include "encoder/steps/job.h"

namespace mjpegd::cuda {
namespace {

bool suits_vector_loads(const jpeg::Source& source, const PixelFormat& pixels) {
  // The kernel has no vector loads for NV24, whose chroma is in pairs though it is not subsampled.
  if (source.shift_x == 0 && source.channels[0].step != source.channels[1].step) return false;
  if (pixels.family == PixelFormat::Family::rgb || source.shift_x != source.channel_shift_x ||
      source.shift_y != source.channel_shift_y) {
    return false;
  }
  for (int c = 0; c < 3; ++c) {
    const jpeg::Source::Channel& channel = source.channels[c];
    const std::size_t width = std::min(source.mcu_width(c) * channel.step, 16);
    if (reinterpret_cast<std::uintptr_t>(channel.plane) % width != 0 || channel.stride % width != 0)
      return false;
  }
  return true;
}

/// Any thread may free a buffer, even one of a program that uses CUDA itself. Setting its device
/// back could make a context on device 0, so this is done on a thread of its own.
bool unpin(void* memory, int device) try {
  return std::async(std::launch::async, runtime().unpin, memory, device).get();
} catch (const std::exception&) {
  return false;
}

/// Locks a pooled buffer for as long as it lives. From then on its producer's socket reads straight
/// into memory that the GPU can fetch. If that is refused, copies still work, only slower.
void pin(Buffer& buffer, int device) {
  buffer.pin([&]() -> Buffer::Unlock {
    if (!runtime().pin(buffer.data(), buffer.capacity())) return nullptr;
    return [memory = buffer.data(), device] { return unpin(memory, device); };
  });
}

}  // namespace

Lane::Lane(int device, Wait wait, Size block_shape) : device_(device), block_shape_(block_shape) {
  runtime().use_device(device);
  stream_ = runtime().make_stream();
  done_ = runtime().make_event(wait == Wait::asleep);
  mailbox_.reserve(1);
  tables_.reserve(1);
  histogram_.reserve(1);
  runtime().clear(arrivals_.reserve(1), sizeof(std::uint32_t), stream());
}

/// After a failure, work that uses our memory or the frame's may still be queued.
Lane::~Lane() { runtime().settle(stream()); }

Result<Packet> Lane::encode(std::shared_ptr<const Frame> frame, const Settings& settings,
                            BufferPool& packets, Priority priority) {
  upload(*frame);
  if (settings.filters.any()) frame = filter(std::move(frame), settings.filters);
  return codec_info(settings.codec).make_job == nullptr
             ? encode_jpeg(std::move(frame), settings, packets, priority)
             : encode_in_steps(std::move(frame), settings, packets, priority);
}

std::shared_ptr<const Frame> Lane::filter(std::shared_ptr<const Frame> frame,
                                          const Filters& filters) {
  const filters::Plan plan(*frame, filters);
  if (plan.changes_nothing()) return frame;
  auto out = std::make_shared<Frame>(plan.output());
  const bool grows = out->layout.bytes > filtered_.capacity();
  out->bytes = {filtered_.reserve(out->layout.bytes), out->layout.bytes};
  // No step writes the spare bytes of packed pixels, which vector loads read.
  if (grows) runtime().clear(filtered_.data(), out->layout.bytes, stream());
  Arena arena(filter_workspace_.reserve(plan.workspace_bytes()));
  queue({.stages = plan.stages(pixels_, filtered_.data(), arena)});
  pixels_ = filtered_.data();
  return out;
}

Result<Packet> Lane::encode_jpeg(std::shared_ptr<const Frame> frame, const Settings& settings,
                                 BufferPool& packets, Priority priority) {
  Result<Packet> result;
  jpeg::Job job(std::move(frame), settings,
                [&](Result<Packet> packet) { result = std::move(packet); });
  finish(job, packets, priority);
  job.complete();
  return result;
}

Result<Packet> Lane::encode_in_steps(std::shared_ptr<const Frame> frame, const Settings& settings,
                                     BufferPool& packets, Priority priority) {
  const std::unique_ptr<SteppedJob> job =
      codec_info(settings.codec).make_job(std::move(frame), settings, packets, priority);
  std::optional<Round> round =
      job->begin(pixels_, codec_workspace_.reserve(job->workspace_bytes()));
  try {
    for (; round; round = job->next()) {
      queue(*round);
      wait();
    }
  } catch (const Failure&) {
    runtime().settle(stream());  // Copies that are queued use the job's memory.
    throw;
  }
  return job->take_result();
}

void Lane::queue(const Round& round) {
  for (const auto& [to, from, bytes] : round.uploads) runtime().upload(to, from, bytes, stream());
  for (const Stage& stage : round.stages) {
    for (const Step& step : stage) runtime().run_step(step, block_shape_, stream());
  }
  for (const auto& [to, from, bytes] : round.downloads)
    runtime().download(to, from, bytes, stream());
}

void Lane::upload(const Frame& frame) {
  if (frame.buffer != nullptr) pin(*frame.buffer, device_);
  const std::size_t bytes = frame.bytes.size();
  pixels_ = uploaded_.reserve(bytes);
  runtime().upload(uploaded_.data(), frame.bytes.data(), bytes, stream());
}

void Lane::finish(jpeg::Job& job, BufferPool& packets, Priority priority) {
  while (!job.finished()) {
    if (job.pass().kind == jpeg::Pass::Kind::survey) {
      survey(job);
    } else {
      code(job, packets, priority);
    }
  }
}

void Lane::send_tables(const jpeg::Pass& pass) {
  Tables& tables = mailbox_.data()->tables;
  if (pass.header == header_ &&
      pass.quantizers[0].has_dead_zone == tables.quantizers[0].has_dead_zone)
    return;
  header_ = pass.header;
  tables = {pass.quantizers, pass.huffman->codes};
  runtime().upload(tables_.data(), &tables, sizeof tables, stream());
}

Work Lane::prepare(const jpeg::Job& job) {
  send_tables(job.pass());
  Work work;
  work.source = jpeg::Source(job.frame(), job.settings().sampling, pixels_);
  work.vector_loads = suits_vector_loads(work.source, *job.frame().format.pixels);
  work.tables = tables_.data();
  work.survey = jpeg::Survey(work.source);
  work.histogram = histogram_.data();

  work.tiling = {work.source.mcus(), job.interval()};
  const std::size_t tiles = work.tiling.tiles();
  work.tile_words =
      divide_up(work.tiling.tile(0).count * work.source.mcu_blocks() * jpeg::kMaxBlockBytes, 4);
  work.words = words_.reserve(tiles * work.tile_words);
  work.bits = {sizes_.reserve(2 * tiles), starts_.reserve(2 * (tiles + 1))};
  work.bytes = {work.bits.sizes + tiles, work.bits.starts + tiles + 1};
  work.arrivals = arrivals_.data();

  // Pinned memory is dear, so this starts from a bit a sample and grows when it must.
  work.scan = scan_.reserve(std::size_t{8} * work.source.mcus() * work.source.mcu_blocks());
  work.capacity = scan_.capacity();
  work.scan_bytes = &mailbox_.data()->scan_bytes;
  return work;
}

void Lane::survey(jpeg::Job& job) {
  const Work work = prepare(job);
  jpeg::Histogram& histogram = mailbox_.data()->histogram;
  runtime().clear(work.histogram, sizeof histogram, stream());
  runtime().run_kernel(JpegKernel::survey_patches, work, stream());
  runtime().download(&histogram, work.histogram, sizeof histogram, stream());
  wait();
  job.surveyed(histogram);
}

void Lane::code(jpeg::Job& job, BufferPool& packets, Priority priority) {
  Work work = prepare(job);
  runtime().run_kernel(JpegKernel::code_tiles, work, stream());
  runtime().run_kernel(JpegKernel::measure_tiles, work, stream());
  runtime().run_kernel(JpegKernel::scatter_tiles, work, stream());
  wait();
  const std::size_t scan_bytes = *work.scan_bytes;
  if (scan_bytes > work.capacity) {
    work.scan = scan_.reserve(scan_bytes + scan_bytes / 2);
    work.capacity = scan_.capacity();
    runtime().run_kernel(JpegKernel::scatter_tiles, work, stream());
    wait();
  }

  const std::vector<std::uint8_t>& header = job.pass().header;
  const std::size_t bytes = header.size() + scan_bytes;
  auto packet = packets.acquire(job.max_jpeg_bytes(), bytes, priority);
  if (!packet) return job.fail(packet.error());
  std::copy_n(work.scan, scan_bytes, std::ranges::copy(header, (*packet)->data()).out);
  job.encoded(std::move(*packet), bytes);
}

void Lane::wait() { runtime().wait(done_.get(), stream()); }

}  // namespace mjpegd::cuda
