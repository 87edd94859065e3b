// The FFT and the wavelets, each alone.

#include <cstdio>
#include <stdexcept>

#include "encoder/filters/denoisers.h"
#include "encoder/filters/plan.h"
#include "encoder/j2k/placement.h"
#include "tests/bench/experiments.h"
#include "tests/support/steps.h"

#ifdef MJPEGD_BENCH_FFTW
#include <fftw3.h>
#endif

namespace mjpegd::bench {
namespace {

constexpr std::size_t kRoomy = std::size_t{1} << 32;

/// Lifting as the textbook has it: a pass to split, one for each step, and one to scale. Columns
/// are taken a whole row at a time, and the compiler vectorises each pass as it does ours.
template <class T>
[[gnu::always_inline]] inline void lift_in_passes(T* even, T* odd, std::ptrdiff_t count,
                                                  std::ptrdiff_t next) {
  // `next` is the distance to a sample's neighbour of its own kind. The ends are not mirrored.
  const auto predict = [&](auto step) {
    for (std::ptrdiff_t i = 0; i < count - next; ++i) odd[i] += step(even[i] + even[i + next]);
  };
  const auto update = [&](auto step) {
    for (std::ptrdiff_t i = next; i < count; ++i) even[i] += step(odd[i - next] + odd[i]);
  };
  if constexpr (std::is_integral_v<T>) {
    predict([](T sum) { return -(sum >> 1); });
    update([](T sum) { return (sum + 2) >> 2; });
  } else {
    predict([](T sum) { return -1.586134342F * sum; });
    update([](T sum) { return -0.052980118F * sum; });
    predict([](T sum) { return 0.882911075F * sum; });
    update([](T sum) { return 0.443506852F * sum; });
    for (std::ptrdiff_t i = 0; i < count; ++i) even[i] *= 0.812893066F;
    for (std::ptrdiff_t i = 0; i < count; ++i) odd[i] *= 1.230174105F;
  }
}

template <class T>
[[gnu::always_inline]] inline void unmerged(const std::uint8_t* luma, Size size, T* picture,
                                            T* spare) {
  const std::ptrdiff_t pitch = size.width;
  for (std::ptrdiff_t i = 0; i < pitch * size.height; ++i)
    picture[i] = static_cast<T>(luma[i] - 128);
  for (int level = 0; level < j2k::Layout::kMaxLevels; ++level) {
    const std::ptrdiff_t half = (size.width /= 2);
    const std::ptrdiff_t rows = (size.height /= 2);
    for (int y = 0; y < 2 * rows; ++y)
      std::copy_n(picture + y * pitch, 2 * half, spare + (y % 2 * rows + y / 2) * 2 * half);
    lift_in_passes(spare, spare + 2 * half * rows, 2 * half * rows, 2 * half);
    for (int y = 0; y < 2 * rows; ++y) {
      T* __restrict row = picture + y * pitch;
      const T* __restrict from = spare + y * 2 * half;
      for (std::ptrdiff_t x = 0; x < half; ++x) {
        row[x] = from[2 * x];
        row[half + x] = from[2 * x + 1];
      }
      lift_in_passes(row, row + half, half, 1);
    }
  }
}

#ifdef __x86_64__
#define MJPEGD_WIDE [[gnu::target("avx2"), gnu::flatten]]
#else
#define MJPEGD_WIDE
#endif

template <class T>
MJPEGD_WIDE void unmerged_wide(const std::uint8_t* luma, Size size, T* picture, T* spare) {
  unmerged(luma, size, picture, spare);
}

template <class T>
void race_lifting(const Frame& grey, const cpu::Kernels& kernels) {
  const Buffer memory(kRoomy, Buffer::Pages::huge);
  Arena arena(memory.data());
  const Settings settings = {.codec = Codec::j2k, .lossless = std::is_integral_v<T>};
  const j2k::Placement placement(grey, j2k::Layout(grey.format, settings), grey.bytes.data(),
                                 arena);
  T* picture = arena.take<T>(grey.bytes.size());
  T* spare = arena.take<T>(grey.bytes.size());
  report(std::string(settings.lossless ? "5/3" : "9/7") + ", five levels of luma, " +
             std::string(kernels.name),
         {{"a pass for each step",
           [&] {
             unmerged_wide(grey.bytes.data(), {grey.format.width, grey.format.height}, picture,
                           spare);
             return 1;
           }},
          {"merged", [&] {
             test::run_stages(kernels, placement.transforms);
             return 1;
           }}});
}

std::shared_ptr<const Frame> luma_of(const Clip& clip) {
  return recast({clip[0]},
                test::format_of("gray", clip[0]->format.width, clip[0]->format.height))[0];
}

}  // namespace

void race_liftings(const Clip& clip) {
  const cpu::Kernels* kernels =
      cpu::avx2_kernels() != nullptr ? cpu::avx2_kernels() : cpu::neon_kernels();
  if (kernels == nullptr) throw std::runtime_error("this table needs AVX2 or NEON");
  race_lifting<std::int32_t>(*luma_of(clip), *kernels);
  race_lifting<float>(*luma_of(clip), *kernels);
}

void time_filter_bank(const Clip& clip) {
  const std::shared_ptr<const Frame> grey = luma_of(clip);
  const Buffer memory(kRoomy, Buffer::Pages::huge);
  Arena arena(memory.data());
  const Plane<float> luma = channel_plane<float>(*grey, 0, grey->bytes.data());
  Plane<float> back = luma;
  back.data = arena.take<std::uint8_t>(grey->bytes.size());
  Stages stages;
  filters::add_shrinkage(stages, luma, back, 0, arena);
  const auto half = [&](std::size_t first) {
    return [&stages, first] {
      test::run_stages(cpu::best_kernels(), std::span(stages).subspan(first, stages.size() / 2));
      return 1;
    };
  };
  report("Daubechies 4, four levels of luma",
         {{"forward", half(0)}, {"inverse", half(stages.size() / 2)}});
}

void race_ffts(const Clip& /*clip*/) {
#ifdef MJPEGD_BENCH_FFTW
  static constexpr int kTimes = 100;
  std::printf(
      "\n| Points | FFTW, measured plan, us | mjpegd, us | speed | greatest difference "
      "|\n|---|--:|--:|--:|--:|\n");
  for (int points = 1024; points <= filters::Fft::kMostPoints; points *= 2) {
    const Buffer memory(std::size_t{4} * points * sizeof(filters::Complex));
    auto* in = reinterpret_cast<filters::Complex*>(memory.data());
    auto* theirs = in + points;
    auto* ours = theirs + points;
    fftwf_plan plan =
        fftwf_plan_dft_1d(points, reinterpret_cast<fftwf_complex*>(in),
                          reinterpret_cast<fftwf_complex*>(theirs), FFTW_FORWARD, FFTW_MEASURE);
    for (int i = 0; i < points; ++i)
      in[i] = std::polar(1.0F / 128, static_cast<float>(i * i % 977));
    const filters::Fft fft(points);
    const filters::Fft::Kernel kernel = cpu::best_kernels().steps->fourier;
    const auto repeated = [](auto once) {
      return [once] {
        for (int i = 0; i < kTimes; ++i) once();
        return kTimes;
      };
    };
    const std::vector<Standing> standings =
        race({{"", repeated([&] { fftwf_execute(plan); })},
              {"", repeated([&] { kernel(fft, in, ours, ours + points); })}});
    float difference = 0;
    for (int i = 0; i < points; ++i)
      difference = std::max(difference, std::abs(ours[i] - theirs[i]));
    std::printf("| %d | %.2f | %.2f | %.2fx | %.0e |\n", points, standings[0].seconds * 1e6,
                standings[1].seconds * 1e6, standings[1].speed, difference);
    fftwf_destroy_plan(plan);
  }
#else
  throw std::runtime_error("this was built without FFTW: install libfftw3-dev");
#endif
}

}  // namespace mjpegd::bench
