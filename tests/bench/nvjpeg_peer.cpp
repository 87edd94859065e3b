#include "tests/bench/gpu_entrants.h"

#ifdef MJPEGD_BENCH_NVJPEG

#include <nvjpeg.h>

#include <deque>

#include "backends/cuda/module/launch.h"

namespace mjpegd::bench {
namespace {

void check(nvjpegStatus_t status) {
  if (status != NVJPEG_STATUS_SUCCESS)
    throw std::runtime_error("nvJPEG failed with " + std::to_string(status));
}

/// Set up for speed: standard Huffman tables, and a pinned buffer for the result.
class NvjpegStream {
 public:
  explicit NvjpegStream(const Frame& frame) : format_(frame.format) {
    check(nvjpegCreateSimple(&library_));
    check(nvjpegEncoderStateCreate(library_, &state_, stream_.get()));
    check(nvjpegEncoderParamsCreate(library_, &params_, stream_.get()));
    check(nvjpegEncoderParamsSetQuality(params_, kUsual.quality, stream_.get()));
    check(nvjpegEncoderParamsSetOptimizedHuffman(params_, 0, stream_.get()));
    check(nvjpegEncoderParamsSetSamplingFactors(params_, NVJPEG_CSS_420, stream_.get()));
    const std::size_t bytes = frame.bytes.size();
    cuda::check(
        cudaMemcpy(pixels_.reserve(bytes), frame.bytes.data(), bytes, cudaMemcpyHostToDevice));
    for (int p = 0; p < 3; ++p) {
      image_.channel[p] = pixels_.data() + frame.layout.planes[p].offset;
      image_.pitch[p] = frame.layout.planes[p].stride;
    }
    jpeg_.reserve(bytes + 4096);
  }
  NvjpegStream(const NvjpegStream&) = delete;
  NvjpegStream& operator=(const NvjpegStream&) = delete;

  ~NvjpegStream() {
    nvjpegEncoderParamsDestroy(params_);
    nvjpegEncoderStateDestroy(state_);
    nvjpegDestroy(library_);
  }

  std::size_t encode() {
    check(nvjpegEncodeYUV(library_, state_, params_, &image_, NVJPEG_CSS_420, format_.width,
                          format_.height, stream_.get()));
    std::size_t bytes = jpeg_.capacity();
    check(nvjpegEncodeRetrieveBitstream(library_, state_, jpeg_.data(), &bytes, stream_.get()));
    cuda::check(cudaStreamSynchronize(stream_.get()));
    return bytes;
  }

 private:
  FrameFormat format_;
  cuda::Stream stream_ = cuda::runtime().make_stream();
  cuda::Array<std::uint8_t> pixels_;
  cuda::PinnedArray<std::uint8_t> jpeg_;
  nvjpegHandle_t library_ = nullptr;
  nvjpegEncoderState_t state_ = nullptr;
  nvjpegEncoderParams_t params_ = nullptr;
  nvjpegImage_t image_{};
};

}  // namespace

std::optional<Entrant> nvjpeg(const Clip& clip, int streams) {
  const auto all = std::make_shared<std::deque<NvjpegStream>>();
  for (int i = 0; i < streams; ++i) all->emplace_back(*clip[i % clip.size()]);
  const std::string name = "nvJPEG, " + std::to_string(all->front().encode()) + " bytes";
  return on_threads(name, streams, [all](int thread) { (*all)[thread].encode(); });
}

}  // namespace mjpegd::bench

#else

std::optional<mjpegd::bench::Entrant> mjpegd::bench::nvjpeg(const Clip& /*clip*/, int /*streams*/) {
  return {};
}

#endif
