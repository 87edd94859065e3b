#include "tests/support/frames.h"

#include <sys/mman.h>
#include <unistd.h>

#include <algorithm>
#include <cmath>
#include <future>
#include <numbers>
#include <sstream>

#include "backends/cpu/cpu_backend.h"

namespace mjpegd::test {
namespace {

double basis(int frequency, int position) {
  return std::cos((2 * (position % 8) + 1) * (frequency % 8) * std::numbers::pi / 16);
}

int triangle(int phase, int period) { return std::abs(phase % period * 512 / period - 256); }

/// In 8-bit levels, from integers alone, so that it is the same picture on every machine.
int scene(int channel, int x, int y, int seed, Random& random) {
  const unsigned patch =
      static_cast<unsigned>(x / 37 * 73 + y / 23 * 151 + channel * 29 + seed) * 2654435761U >> 24;
  const int texture = patch % 3 == 0 ? (triangle(3 * x + y, 17) + triangle(x + 5 * y, 29)) / 8 : 0;
  const int level = triangle(x + 2 * y + 40 * seed, 700) / 2 + static_cast<int>(patch / 4) +
                    texture + between(random, 0, 5);
  return channel == 0 ? level : 90 + level / 3;
}

int level(Picture picture, int channel, int x, int y, int seed, Random& random) {
  const int block = x / 8 + y / 8 * 37 + seed;
  const auto wave = [&] { return basis(block, x) * basis(block / 8, y); };
  switch (picture) {
    case Picture::scene:
      return scene(channel, x, y, seed, random) * 257;
    case Picture::noise:
      return between(random, 0, 0xFFFF);
    case Picture::extremes:
      return (wave() > 0) == (block / 64 % 2 == 0) ? 0xFFFF : 0;
    case Picture::sparse:
      return 0x8000 + static_cast<int>(wave() * 0x2000);
    case Picture::text: {
      const int ink =
          (x + y / 5) % 7 == 0 || (y % 11 == 0 && x % 13 < 6) ? between(random, 0x8000, 0xFFFF) : 0;
      return channel > 0 ? 0x8000 : x % 128 < 64 ? 0xFFFF - ink : ink;
    }
    case Picture::flat:
      break;
  }
  return (seed * 53 + channel * 85) % 256 * 257;
}

}  // namespace

FrameFormat format_of(std::string_view pixels, int width, int height) {
  return {.pixels = find_pixel_format(pixels), .width = width, .height = height};
}

std::shared_ptr<Frame> guarded_frame(const FrameFormat& format, bool guard_the_end) {
  const FrameLayout layout = *lay_out(format);
  const auto page = static_cast<std::size_t>(sysconf(_SC_PAGESIZE));
  const std::size_t room = round_up(layout.bytes, page);
  const auto pages = std::make_shared<Buffer>(room + 2 * page);
  mprotect(pages->data(), page, PROT_NONE);
  mprotect(pages->data() + page + room, page, PROT_NONE);
  const std::span bytes(pages->data() + page + (guard_the_end ? room - layout.bytes : 0),
                        layout.bytes);
  return {new Frame{format, layout, {}, bytes, nullptr},
          [pages](const Frame* frame) { delete frame; }};
}

void set_sample(Frame& frame, int channel, int x, int y, int value) {
  const PixelFormat& pixels = *frame.format.pixels;
  const auto [plane, offset, step] = pixels.channels[channel];
  const FrameLayout::Plane& rows = frame.layout.planes[plane];
  std::uint8_t* sample =
      &frame.bytes[rows.offset + y * rows.stride + static_cast<std::size_t>(x) * step + offset];
  value >>= 16 - pixels.depth;
  if (pixels.high_bits) value <<= 16 - pixels.depth;
  sample[0] = static_cast<std::uint8_t>(value);
  if (pixels.depth > 8) sample[1] = static_cast<std::uint8_t>(value >> 8);
}

std::shared_ptr<Frame> make_frame(const FrameFormat& format, Picture picture, unsigned seed) {
  Random random(seed);
  auto frame = guarded_frame(format, seed % 4 != 0);
  if (format.stride != 0 || format.plane_height != 0) {
    Random padding(~seed);
    std::ranges::generate(frame->bytes, [&] { return static_cast<std::uint8_t>(padding()); });
  }
  paint(*frame, [&](int c, int x, int y) {
    return level(picture, c, x, y, static_cast<int>(seed % 1000), random);
  });
  return frame;
}

Case random_case(unsigned seed, int max_width, int max_height) {
  Random random(seed);
  const auto one_in = [&](int odds) { return between(random, 1, odds) == 1; };
  const auto side = [&](int most) {
    const int length = between(random, 1, one_in(4) ? std::min(most, 20) : most);
    return one_in(3) ? round_up(length, 16) : length;
  };
  // The table lists the everyday formats before the many deep ones.
  const int formats = one_in(3) ? static_cast<int>(pixel_formats().size()) : 16;
  FrameFormat format = {&pixel_formats()[between(random, 0, formats - 1)], side(max_width),
                        side(max_height)};
  if (one_in(3))
    format.stride = static_cast<int>(lay_out(format)->planes[0].stride) + between(random, 0, 70);
  if (one_in(4)) format.plane_height = format.height + between(random, 0, 17);
  if (one_in(2)) format.range = Range::limited;
  if (one_in(2)) format.matrix = one_in(2) ? Matrix::bt709 : Matrix::bt2020;

  Settings settings;
  settings.quality = one_in(3) ? between(random, 94, 100) : between(random, 1, 100);
  if (one_in(3)) settings.coding = Coding::compact;
  if (one_in(3)) settings.sampling = static_cast<Sampling>(between(random, 1, 4));
  if (one_in(3)) settings.restart = between(random, 1, one_in(2) ? 5 : 100);
  const int some_bytes = between(random, 500, 1000 + format.width * format.height / 2);
  if (one_in(8)) settings.max_bytes = some_bytes;
  if (one_in(8)) settings.bitrate = std::int64_t{some_bytes} * 8 * 30;

  const auto picture = static_cast<Picture>(between(random, 0, 5));
  // Fine tables come with a high quality, and that is what tests expect a fine picture of.
  if (one_in(4)) {
    for (auto& steps : settings.tables.emplace().steps) {
      for (std::uint8_t& step : steps)
        step = static_cast<std::uint8_t>(between(random, 1,
                                                 settings.quality >= 94 ? 2
                                                 : one_in(2)            ? 8
                                                                        : 255));
    }
  }
  std::ostringstream text;
  text << "case " << seed << ": " << format.pixels->name << ' ' << format.width << 'x'
       << format.height << ", quality " << settings.quality
       << (settings.tables ? " with tables" : "") << ", restart " << settings.restart
       << ", sampling " << static_cast<int>(settings.sampling) << ", picture "
       << static_cast<int>(picture);
  return {make_frame(format, picture, seed), settings, text.str()};
}

Case random_stepped_case(unsigned seed, int max_width, int max_height) {
  Case drawn = random_case(seed, max_width, max_height);
  Settings& settings = drawn.settings;
  Random random(~seed);
  const auto one_in = [&](int odds) { return between(random, 1, odds) == 1; };
  if (one_in(2)) {
    settings = {.quality = settings.quality, .codec = Codec::j2k, .lossless = one_in(3)};
    if (!settings.lossless && one_in(2)) settings.max_bytes = between(random, 200, 4000);
  }
  if (settings.codec == Codec::j2k && one_in(5)) {
    FrameFormat cube = format_of("gray16le", drawn.frame->format.width / 3 + 1,
                                 drawn.frame->format.height / 2 + 1);
    cube.bands = between(random, 2, 20);
    drawn.frame = guarded_frame(cube);
    std::ranges::generate(drawn.frame->bytes, [&] { return static_cast<std::uint8_t>(random()); });
    settings.klt = !settings.lossless;
  } else if (settings.codec == Codec::jpeg || one_in(3)) {
    settings.filters = {one_in(5)   ? 0
                        : one_in(3) ? Filters::kAuto
                                    : between(random, 1, 500) / 10.0,
                        one_in(2) ? Denoiser::bilateral : Denoiser::wavelet, one_in(2)};
    drawn.frame->shake = {between(random, -9, 9), between(random, -9, 9)};
  }
  return drawn;
}

std::uint32_t hash_of(const Bytes& bytes) {
  std::uint32_t fnv = 2166136261;
  for (const auto byte : bytes) fnv = (fnv ^ byte) * 16777619;
  return fnv;
}

Result<Packet> encode(Backend& backend, std::shared_ptr<const Frame> frame,
                      const Settings& settings, std::shared_ptr<jpeg::Reuse> reuse) {
  const auto done = std::make_shared<std::promise<Result<Packet>>>();
  auto result = done->get_future();
  backend.submit(
      std::move(frame), settings, Priority::recording,
      [done](Result<Packet> packet) { done->set_value(std::move(packet)); }, std::move(reuse));
  return result.get();
}

Bytes outcome(const Result<Packet>& result) {
  if (result) return {result->bytes.begin(), result->bytes.end()};
  return {result.error().message.begin(), result.error().message.end()};
}

Bytes reference_outcome(std::shared_ptr<const Frame> frame, const Settings& settings) {
  static cpu::CpuBackend reference(cpu::scalar_kernels(), 1);
  return outcome(encode(reference, std::move(frame), settings));
}

}  // namespace mjpegd::test
