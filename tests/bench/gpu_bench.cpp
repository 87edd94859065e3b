// gpu-bench [CLIP.y4m]: the CUDA back end beside nvJPEG, the bus and the CPU.

#include <cstdio>
#include <ctime>
#include <deque>

#include "backends/cuda/lane.h"
#include "backends/cuda/module/launch.h"
#include "tests/bench/gpu_entrants.h"

namespace mjpegd::bench {
namespace {

using cuda::check;

/// Lanes that each keep one frame on the card.
class Resident {
 public:
  Resident(const Clip& clip, int streams) : clip_(clip) {
    for (int i = 0; i < streams; ++i)
      lanes_.emplace_back(0, cuda::Lane::Wait::spinning).upload(*clip[i % clip.size()]);
  }

  std::size_t encode(int stream) {
    std::size_t bytes = 0;
    jpeg::Job job(clip_[stream % clip_.size()], kUsual,
                  [&](const Result<Packet>& packet) { bytes = packet->bytes.size(); });
    lanes_[stream].finish(job, packets_, Priority::recording);
    job.complete();
    return bytes;
  }

  cuda::Lane& lane() { return lanes_[0]; }

 private:
  Clip clip_;
  BufferPool packets_{32};
  std::deque<cuda::Lane> lanes_;
};

Entrant resident(const std::string& name, const Clip& clip, int streams) {
  const auto lanes = std::make_shared<Resident>(clip, streams);
  return on_threads(name + ", " + std::to_string(lanes->encode(0)) + " bytes", streams,
                    [lanes](int stream) { lanes->encode(stream); });
}

/// Queues a step many times on one stream, and waits once.
template <class Step>
Entrant back_to_back(std::string name, cudaStream_t stream, Step step) {
  return {std::move(name), [=] {
            constexpr int kTimes = 100;
            for (int i = 0; i < kTimes; ++i) check(step());
            check(cudaStreamSynchronize(stream));
            return kTimes;
          }};
}

void stages(const std::string& size, const Clip& clip) {
  Resident lanes(clip, 1);
  lanes.encode(0);
  const jpeg::Job job(clip[0], kUsual, nullptr);
  const cuda::Work work = lanes.lane().prepare(job);
  cudaStream_t stream = lanes.lane().stream();
  report(size + ", each kernel",
         {back_to_back("convert, transform and code", stream,
                       [&] { return cuda::launch(cuda::JpegKernel::code_tiles, work, stream); }),
          back_to_back("measure", stream,
                       [&] { return cuda::launch(cuda::JpegKernel::measure_tiles, work, stream); }),
          back_to_back("scatter to the host", stream,
                       [&] { return cuda::launch(cuda::JpegKernel::scatter_tiles, work, stream); }),
          back_to_back("survey, if asked for", stream, [&] {
            return cuda::launch(cuda::JpegKernel::survey_patches, work, stream);
          })});
}

void on_the_card(const std::string& size, const Clip& clip) {
  for (const int streams : {1, 4, 8}) {
    std::vector<Entrant> entrants;
    if (auto peer = nvjpeg(clip, streams)) entrants.push_back(*peer);
    entrants.push_back(resident("mjpegd", clip, streams));
    report(size + ", pixels on the card, streams: " + std::to_string(streams), entrants);
  }
}

void from_the_host(const std::string& size, const Clip& clip, Backend& gpu, Backend& cpu) {
  const std::size_t bytes = clip[0]->bytes.size();
  const cuda::Stream stream = cuda::runtime().make_stream();
  cuda::PinnedArray<std::uint8_t> host;
  cuda::Array<std::uint8_t> device;
  host.reserve(bytes * clip.size());
  device.reserve(bytes);
  std::size_t copies = 0;
  const auto copy = [&] {
    return cudaMemcpyAsync(device.data(), host.data() + copies++ % clip.size() * bytes, bytes,
                           cudaMemcpyHostToDevice, stream.get());
  };
  constexpr int kPasses = 32;
  report(size + ", host to host",
         {back_to_back("a pinned copy alone", stream.get(), copy),
          encoding("cuda", gpu, clip, kUsual, 0, kPasses),
          encoding("cuda, one frame at a time", gpu, clip, kUsual, 1, 4),
          encoding(cpu.status(), cpu, clip, kUsual, 0, kPasses),
          encoding(cpu.status() + ", one frame at a time", cpu, clip, kUsual, 1, 4)});
}

void steps(const Clip& clip, Backend& gpu, Backend& cpu) {
  const std::vector<std::pair<std::string, Settings>> kinds = {
      {"bilateral denoiser", {.filters = {8}}},
      {"wavelet denoiser", {.filters = {8, Denoiser::wavelet}}},
      {"lossless JPEG 2000", {.codec = Codec::j2k, .lossless = true}},
      {"JPEG 2000 at 20 Mbit/s", {.bitrate = 20'000'000, .codec = Codec::j2k}}};
  for (const auto& [name, settings] : kinds)
    report("1080p, " + name, {encoding(cpu.status(), cpu, clip, settings),
                              encoding("cuda", gpu, clip, settings, 0, 4)});
}

/// What `auto` goes by.
void host_cost(const Clip& clip, Backend& gpu) {
  const auto core = open_backend("cpu", 1);
  const auto cpu_ms = [](const Entrant& entrant) {
    entrant.run();
    const std::clock_t start = std::clock();
    const int frames = entrant.run();
    return 1e3 * static_cast<double>(std::clock() - start) / CLOCKS_PER_SEC / frames;
  };
  std::printf(
      "\n| CPU time, ms a frame | cuda | %s | cuda's frames a second |\n|---|--:|--:|--:|\n",
      core->status().c_str());
  for (const auto& [width, height] : {std::pair(320, 240), {640, 480}, {1280, 720}, {1920, 1080}}) {
    const Clip sized = recast(clip, test::format_of("i420", width, height));
    const Entrant on_gpu = encoding("", gpu, sized, kUsual, 0, 200);
    std::printf("| %dx%d | %.3f | %.3f | %.0f |\n", width, height, cpu_ms(on_gpu),
                cpu_ms(encoding("", *core, sized, kUsual, 0, 50)), 1 / race({on_gpu})[0].seconds);
  }
}

void run(const std::string& path) {
  // The experiments share streams with the back end, so both use the runtime that is linked in.
  cuda::cuda_module().use(cuda::kRuntime);
  const auto gpu = open_backend("cuda", 1);
  const auto cpu = open_backend("cpu", 0);
  std::printf("%s\n", gpu->status().c_str());
  const Clip footage = load_clip(path);
  const Clip hd = recast(footage, test::format_of("i420", 1920, 1080));
  for (const auto& [size, clip] :
       {std::pair("1080p", hd), {"4K", recast(footage, test::format_of("i420", 3840, 2160))}}) {
    stages(size, clip);
    on_the_card(size, clip);
    from_the_host(size, clip, *gpu, *cpu);
  }
  host_cost(hd, *gpu);
  steps(hd, *gpu, *cpu);
  race_gpu_dcts(*hd[0]);
  report("Entropy coding, 1080p on the card",
         {entropy_on_host(hd[0]), resident("on the device", hd, 1)});
  if (gpu->status().find("CPU") != std::string::npos)
    throw std::runtime_error("the figures are void: " + gpu->status());
}

}  // namespace
}  // namespace mjpegd::bench

int main(int argc, char** argv) {
  try {
    mjpegd::bench::run(argc > 1 ? argv[1] : "");
  } catch (const std::exception& error) {
    std::fprintf(stderr, "gpu-bench: %s\n", error.what());
    return 1;
  }
}
