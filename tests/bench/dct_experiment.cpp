// Built with the compiler's own vectoriser off, so that scalar means scalar.

#include <stdexcept>

#include "backends/cpu/kernels.h"
#include "tests/bench/experiments.h"
#include "tests/bench/textbook_dcts.h"
#include "tests/support/quantizers.h"

namespace mjpegd::bench {
namespace {

using EightFloats [[gnu::vector_size(32)]] = float;

/// Enough blocks to time, and few enough to stay in the L1 cache, as the encoder's do.
constexpr int kBlocks = 32;

struct Floats {
  alignas(32) std::array<float, std::size_t{64} * kBlocks> values;
};

template <class Dct>
void run_scalar(const DctTables& tables, const Floats& in, Floats& out) {
  for (std::size_t i = 0; i < in.values.size(); i += 64)
    Dct::run(tables, &in.values[i], &out.values[i]);
}

template <class Dct>
#ifdef __x86_64__
[[gnu::target("avx2,fma")]]
#endif
void run_vector(const DctTables& tables, const Floats& in, Floats& out) {
  for (std::size_t i = 0; i < in.values.size(); i += 512) {
    Dct::run(tables, reinterpret_cast<const EightFloats*>(&in.values[i]),
             reinterpret_cast<EightFloats*>(&out.values[i]));
  }
}

class DctRace {
 public:
  explicit DctRace(const Frame& frame)
      : source_(frame, Sampling::gray), repeats_(divide_up(source_.mcus() * 3 / 2, kBlocks)) {
    for (int i = 0; i < 64 * kBlocks; ++i) {
      const auto level =
          static_cast<float>(source_.sample(0, i / 64 * 8 + i % 8, i / 8 % 8)) / 4 - 128;
      scalar_in_.values[i] = vector_in_.values[in_lanes(i)] = level;
    }
    run_scalar<DirectDct>(tables_, scalar_in_, expected_);
  }

  template <class Dct>
  void enter() {
    enter_floats(std::string(Dct::kName) + ", scalar", run_scalar<Dct>, false);
    if (cpu::avx2_kernels() != nullptr || cpu::neon_kernels() != nullptr) {
      enter_floats(std::string(Dct::kName) + ", 8 floats wide", run_vector<Dct>, true);
    }
  }

  void enter(const cpu::Kernels* kernels) {
    if (kernels == nullptr) return;
    const auto blocks = std::make_shared<cpu::Blocks>();
    const jpeg::Quantizer quantizer =
        test::quantizer_at(0, jpeg::scale_for_quality(kUsual.quality));
    entrants_.push_back(
        {"ours, " + std::string(kernels->name) + ", with quantization and zigzag", [=, this] {
           // It works in place, and soon on zeros; but no step depends on the values.
           for (int i = 0; i < repeats_; ++i)
             kernels->transform(*blocks, 0, kBlocks, quantizer, 0, {});
           return 1;
         }});
  }

  void run() const { report("The DCTs of a 4:2:0 frame, in cache", entrants_); }

 private:
  using Transform = void (*)(const DctTables&, const Floats&, Floats&);

  static int in_lanes(int i) { return i / 512 * 512 + i % 64 * 8 + i / 64 % 8; }

  void enter_floats(const std::string& name, Transform transform, bool vector) {
    const Floats& in = vector ? vector_in_ : scalar_in_;
    transform(tables_, in, out_);
    for (int i = 0; i < 64 * kBlocks; ++i) {
      if (std::abs(out_.values[vector ? in_lanes(i) : i] - expected_.values[i]) > 0.01)
        throw std::runtime_error(name + " is wrong");
    }
    entrants_.push_back({name, [this, transform, &in] {
                           for (int i = 0; i < repeats_; ++i) transform(tables_, in, out_);
                           return 1;
                         }});
  }

  Floats scalar_in_{};
  Floats vector_in_{};
  Floats expected_{};
  Floats out_{};
  DctTables tables_ = DctTables::make();
  jpeg::Source source_;
  int repeats_;
  std::vector<Entrant> entrants_;
};

}  // namespace

void race_dcts(const Clip& clip) {
  DctRace race(*clip[0]);
  race.enter<DirectDct>();
  race.enter<SeparableDct>();
  race.enter<MatrixDct>();
  race.enter<AanDct>();
  for (const cpu::Kernels* kernels :
       {&cpu::scalar_kernels(), cpu::avx2_kernels(), cpu::avx512_kernels(), cpu::neon_kernels()}) {
    race.enter(kernels);
  }
  race.run();
}

}  // namespace mjpegd::bench
