// Fails when an instruction set, on several workers, disagrees with the reference. The first bytes
// of the input choose the format and the settings, and the others are the pixels, repeated.
// Some of them then change, in frames that may reuse the coded bits of those before.

#include <cstdio>
#include <cstdlib>
#include <deque>

#include "backends/cpu/cpu_backend.h"
#include "encoder/jpeg/reuse.h"
#include "tests/support/frames.h"

namespace mjpegd::test {
namespace {

class Choices {
 public:
  explicit Choices(std::span<const std::uint8_t> input) : rest_(input) {}

  /// From `least` to `most`, which are under 256 apart.
  int next(int least, int most) {
    if (rest_.empty()) return least;
    const int byte = rest_.front();
    rest_ = rest_.subspan(1);
    return least + byte % (most - least + 1);
  }

  [[nodiscard]] std::span<const std::uint8_t> rest() const { return rest_; }

 private:
  std::span<const std::uint8_t> rest_;
};

FrameFormat choose_format(Choices& choices) {
  FrameFormat format;
  format.pixels = &pixel_formats()[choices.next(0, static_cast<int>(pixel_formats().size()) - 1)];
  format.width = choices.next(1, 160);
  format.width += 160 * choices.next(0, 1);
  format.height = choices.next(1, 34);
  format.stride = static_cast<int>(lay_out(format)->planes[0].stride) + choices.next(0, 9);
  format.plane_height = format.height + choices.next(0, 3);
  format.range = static_cast<Range>(choices.next(0, 1));
  format.matrix = static_cast<Matrix>(choices.next(0, 2));
  return format;
}

Settings choose_settings(Choices& choices) {
  Settings settings = {.quality = choices.next(1, 100),
                       .coding = static_cast<Coding>(choices.next(0, 1)),
                       .sampling = static_cast<Sampling>(choices.next(0, 4)),
                       .restart = choices.next(0, 9),
                       .bitrate = std::max(choices.next(-220, 35), 0) * 50'000,
                       .max_bytes = std::max(choices.next(-220, 35), 0) * 200,
                       .filters = {std::max(choices.next(-100, 50), 0) * 1.0,
                                   static_cast<Denoiser>(choices.next(0, 1))}};
  const int codec = choices.next(0, 5);
  if (codec == 4)
    return {.quality = settings.quality, .max_bytes = settings.max_bytes, .codec = Codec::j2k};
  if (codec == 5) return {.filters = settings.filters, .codec = Codec::j2k, .lossless = true};
  return settings;
}

std::deque<cpu::CpuBackend> vector_backends() {
  std::deque<cpu::CpuBackend> backends;
  for (const auto* kernels : {cpu::avx2_kernels(), cpu::avx512_kernels(), cpu::neon_kernels()}) {
    if (kernels != nullptr) backends.emplace_back(*kernels, 2);
  }
  return backends;
}

void compare(Choices choices) {
  const std::shared_ptr<Frame> frame = guarded_frame(choose_format(choices));
  const Settings settings = choose_settings(choices);
  const std::span pixels = choices.rest();
  for (std::size_t i = 0; i < frame->bytes.size() && !pixels.empty(); ++i)
    frame->bytes[i] = pixels[i % pixels.size()];

  static std::deque<cpu::CpuBackend> backends = vector_backends();
  const auto reuse = jpeg::Reuse::make(nullptr);
  for (int round = 0; round < (settings.codec == Codec::jpeg ? 3 : 1); ++round) {
    const Bytes expected = reference_outcome(frame, settings);
    for (cpu::CpuBackend& backend : backends) {
      if (outcome(encode(backend, frame, settings, reuse)) == expected) continue;
      std::fprintf(stderr, "%s differs from the reference\n", backend.status().c_str());
      std::abort();
    }
    const std::size_t place = choices.next(0, 255);
    frame->bytes[(256 * place + choices.next(0, 255)) % frame->bytes.size()] ^= 0x80;
  }
}

}  // namespace
}  // namespace mjpegd::test

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  mjpegd::test::compare(mjpegd::test::Choices({data, size}));
  return 0;
}
