// Each vector kernel against its scalar twin.

#include <algorithm>
#include <numeric>

#include "tests/encoder/instruction_sets.h"
#include "tests/support/frames.h"
#include "tests/support/quantizers.h"

namespace mjpegd::test {
namespace {

using cpu::Blocks;

class Kernel : public EachInstructionSet {
 protected:
  const cpu::Kernels& reference_ = cpu::scalar_kernels();
  std::unique_ptr<Blocks> expected_ = std::make_unique<Blocks>();
  std::unique_ptr<Blocks> actual_ = std::make_unique<Blocks>();
};

std::vector<int> coefficients_of(const Blocks& blocks, int first, int count) {
  std::vector<int> values;
  for (int slot = first; slot < first + count; ++slot) {
    for (int k = 0; k < jpeg::kBlockSize; ++k) values.push_back(blocks.coefficient(slot, k));
  }
  return values;
}

std::vector<int> samples_of(const Blocks& blocks, const jpeg::Geometry& geometry, cpu::Run run) {
  std::vector<int> samples;
  for (int c = 0; c < geometry.components; ++c) {
    for (int y = 0; y < geometry.mcu_height(c); ++y) {
      for (int x = 0; x < run.mcus * geometry.mcu_width(c); ++x)
        samples.push_back(blocks.wide[Blocks::sample_offset(geometry, c, x, y)]);
    }
  }
  return samples;
}

TEST_P(Kernel, LoadsEveryFormatAndSampling) {
  unsigned seed = 0;
  for (const PixelFormat& pixels : pixel_formats()) {
    for (int sampling = 1; sampling <= 4; ++sampling) {
      for (const Range range : {Range::full, Range::limited}) {
        Random random(++seed);
        FrameFormat format = {&pixels, between(random, 130, 300), between(random, 17, 40)};
        format.range = range;
        format.matrix = static_cast<Matrix>(between(random, 0, 2));
        const auto frame = guarded_frame(format);
        std::ranges::generate(frame->bytes, [&] { return static_cast<std::uint8_t>(random()); });
        const jpeg::Source source(*frame, static_cast<Sampling>(sampling));
        const int mcus = std::min(source.mcus_across() - 1, 256 / source.mcu_width(0));
        for (const cpu::Run run : {cpu::Run{source.mcus_across() - mcus, 0, mcus},
                                   cpu::Run{1, source.mcus_down() - 1, 3}}) {
          reference_.load(source, run, *expected_);
          kernels().load(source, run, *actual_);
          ASSERT_EQ(samples_of(*actual_, source, run), samples_of(*expected_, source, run))
              << pixels.name << ", seed " << seed;
        }
      }
    }
  }
}

TEST_P(Kernel, LoadsSmallPicturesWithoutReadingPastAnyPlane) {
  unsigned seed = 0;
  for (const PixelFormat& pixels : pixel_formats()) {
    for (int sampling = 1; sampling <= 4; ++sampling) {
      Random random(++seed);
      const auto frame = make_frame({&pixels, between(random, 1, 70), between(random, 1, 20)},
                                    Picture::noise, seed);
      const jpeg::Source source(*frame, static_cast<Sampling>(sampling));
      jpeg::Source apart = source;
      std::vector<std::shared_ptr<Frame>> planes;
      for (int p = 0; p < frame->layout.plane_count; ++p) {
        const FrameLayout::Plane& plane = frame->layout.planes[p];
        const std::size_t bytes = (plane.rows - 1) * plane.stride + plane.row_bytes;
        planes.push_back(guarded_frame(format_of("gray", static_cast<int>(bytes), 1)));
        std::copy_n(&frame->bytes[plane.offset], bytes, planes[p]->bytes.begin());
        for (jpeg::Source::Channel& channel : apart.channels) {
          if (channel.plane == &frame->bytes[plane.offset]) channel.plane = planes[p]->bytes.data();
        }
      }
      for (int row = 0; row < source.mcus_down(); ++row) {
        const cpu::Run run = {0, row, source.mcus_across()};
        reference_.load(source, run, *expected_);
        kernels().load(apart, run, *actual_);
        ASSERT_EQ(samples_of(*actual_, source, run), samples_of(*expected_, source, run))
            << pixels.name << ", seed " << seed;
      }
    }
  }
}

TEST_P(Kernel, TransformsAtEveryQuality) {
  for (int quality = 1; quality <= 100; ++quality) {
    Random random(quality);
    const auto frame = make_frame(format_of("gray", 256, 8),
                                  static_cast<Picture>(between(random, 0, 5)), random());
    reference_.load(jpeg::Source(*frame, Sampling::source), {0, 0, 32}, *expected_);
    *actual_ = *expected_;
    const jpeg::Quantizer quantizer =
        quantizer_at(between(random, 0, 1), jpeg::scale_for_quality(quality),
                     static_cast<Coding>(quality % 3 / 2));
    const int count = between(random, 1, 32);
    const int predictor = between(random, -1024, 1016);
    ASSERT_EQ(kernels().transform(*actual_, 0, count, quantizer, predictor, {}),
              reference_.transform(*expected_, 0, count, quantizer, predictor, {}));
    ASSERT_EQ(coefficients_of(*actual_, 0, count), coefficients_of(*expected_, 0, count))
        << quality;
    ASSERT_TRUE(std::equal(&actual_->narrow[0], &actual_->narrow[std::size_t{64} * count],
                           expected_->narrow.begin()));
    ASSERT_TRUE(
        std::equal(&actual_->nonzero[0], &actual_->nonzero[count], expected_->nonzero.begin()));
  }
}

/// Coefficients of any size and density, far beyond what a transform would give.
void invent_block(Blocks& blocks, int slot, Random& random) {
  const int odds = 1 << between(random, 0, 6);
  const int max_size = between(random, 1, jpeg::kMaxAcSize);
  blocks.nonzero[slot] = 1;
  for (int k = 0; k < jpeg::kBlockSize; ++k) {
    const int limit = (1 << between(random, 1, max_size + (k == 0 ? 1 : 0))) - 1;
    const int value = k == 0 || between(random, 1, odds) == 1 ? between(random, -limit, limit) : 0;
    blocks.wide[Blocks::offset(slot, jpeg::kZigzag[k] / 8) + jpeg::kZigzag[k] % 8] =
        static_cast<std::int16_t>(value);
    blocks.narrow[slot * jpeg::kBlockSize + k] =
        static_cast<std::int8_t>(std::clamp(value, -128, 127));
    blocks.nonzero[slot] |= std::uint64_t{value != 0} << k;
  }
}

TEST_P(Kernel, CodesAnyBlocksWithAnyTables) {
  const auto codebook = std::make_unique<cpu::Codebook>();
  for (unsigned seed = 0; seed < 200; ++seed) {
    Random random(seed);
    jpeg::Histogram histogram{};
    for (auto& counts : histogram)
      std::ranges::generate(counts, [&] { return random() >> between(random, 8, 31); });
    codebook->codes = (seed % 2 == 0 ? jpeg::HuffmanTables::standard()
                                     : jpeg::HuffmanTables::fitted_to(histogram))
                          ->codes;
    kernels().arrange(*codebook);

    Bytes order(Blocks::kSlots);
    std::iota(order.begin(), order.end(), 0);
    std::ranges::shuffle(order, random);
    order.resize(between(random, 1, 96));
    for (const int slot : order) invent_block(*expected_, slot, random);

    const auto coded_by = [&](const cpu::Kernels& coder) {
      Bytes bytes(order.size() * jpeg::kMaxBlockBytes + 9);
      jpeg::BitWriter writer{bytes.data(), 0, seed % 8};
      coder.code(*expected_, order, *codebook, writer);
      bytes.resize(writer.next - bytes.data() + 1);
      return std::pair(bytes, writer.count);
    };
    ASSERT_EQ(coded_by(kernels()), coded_by(reference_)) << "seed " << seed;
  }
}

TEST_P(Kernel, StuffsAtEveryShiftAndLength) {
  Random random(1);
  for (std::size_t count = 0; count < 200; ++count) {
    Bytes in(1 + count + jpeg::kStuffOvershoot);
    const int odds = 1 << between(random, 0, 5);
    std::ranges::generate(
        in, [&] { return between(random, 1, odds) == 1 ? 0xFF : between(random, 0, 255); });
    for (int shift = 0; shift < 8; ++shift) {
      const auto stuffed_by = [&](jpeg::Stuff stuff) {
        Bytes out(2 * count + jpeg::kStuffOvershoot);
        out.resize(stuff(&in[1], count, shift, out.data()) - out.data());
        return out;
      };
      ASSERT_EQ(stuffed_by(kernels().stuff), stuffed_by(reference_.stuff))
          << count << " bytes, shift " << shift;
    }
  }
}

INSTANTIATE_TEST_SUITE_P(, Kernel, vector_sets(), testing::PrintToStringParamName());

}  // namespace
}  // namespace mjpegd::test
