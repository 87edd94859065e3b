// Each instruction set's decoder beside libjpeg-turbo's.

#include <turbojpeg.h>

#include <stdexcept>

#include "backends/cpu/kernels.h"
#include "encoder/base/text.h"
#include "encoder/jpeg/decoder.h"
#include "tests/bench/experiments.h"
#include "tests/support/turbo.h"

namespace mjpegd::bench {
namespace {

struct Decoding {
  std::vector<test::Bytes> jpegs;
  Size size;  ///< After shrinking.
  int shrink = 1;
  bool to_bgr = false;
};

Entrant turbo_decoding(const Decoding& work, test::Bytes& out) {
  const std::shared_ptr<void> turbo(tjInitDecompress(), tjDestroy);
  return {"libjpeg-turbo", [&work, &out, turbo] {
            const auto [width, height] = work.size;
            for (const test::Bytes& jpeg : work.jpegs) {
              if (work.to_bgr
                      ? tjDecompress2(turbo.get(), jpeg.data(), jpeg.size(), out.data(), width, 0,
                                      height, TJPF_BGR, TJFLAG_ACCURATEDCT)
                      : tjDecompressToYUV2(turbo.get(), jpeg.data(), jpeg.size(), out.data(), width,
                                           1, height, TJFLAG_ACCURATEDCT))
                throw std::runtime_error(tjGetErrorStr2(turbo.get()));
            }
            return static_cast<int>(work.jpegs.size());
          }};
}

Result<> decode_one(jpeg::Decoder& decoder, const Decoding& work, const test::Bytes& bytes,
                    std::uint8_t* out) {
  const auto jpeg = TRY(jpeg::BaselineJpeg::read(text_of(bytes)));
  if (work.to_bgr)
    return decoder.to_rgb(jpeg, jpeg::RgbOrder::bgr, {out, std::size_t{3} * work.size.width},
                          work.shrink);
  std::array<jpeg::OutputRows, 3> planes;
  for (int c = 0; c < jpeg.count(); ++c) {
    const Size size = jpeg.plane_size(c, work.shrink);
    planes[c] = {out, static_cast<std::size_t>(size.width)};
    out = planes[c].at(size.height);
  }
  return decoder.to_planes(jpeg, planes, work.shrink);
}

void race_decoding(const std::string& title, const Clip& clip, int quality, int shrink = 1,
                   bool to_bgr = false) {
  const FrameFormat& format = clip[0]->format;
  Decoding work = {
      {}, {divide_up(format.width, shrink), divide_up(format.height, shrink)}, shrink, to_bgr};
  test::Turbo turbo;
  for (const auto& frame : clip) {
    const std::span<const std::uint8_t> jpeg = turbo.encode(*frame, quality);
    work.jpegs.emplace_back(jpeg.begin(), jpeg.end());
  }
  test::Bytes out(std::size_t{3} * (format.width + 16) * (format.height + 16));
  std::vector<Entrant> entrants = {turbo_decoding(work, out)};
  for (const cpu::Kernels* kernels :
       {cpu::avx512_kernels(), cpu::avx2_kernels(), cpu::neon_kernels()}) {
    if (kernels == nullptr) continue;
    const auto decoder = std::make_shared<jpeg::Decoder>(*kernels->decoding);
    entrants.push_back({concat("mjpegd ", kernels->name), [&work, &out, decoder] {
                          for (const test::Bytes& jpeg : work.jpegs) {
                            if (const Result<> done = decode_one(*decoder, work, jpeg, out.data());
                                !done)
                              throw std::runtime_error(done.error().message);
                          }
                          return static_cast<int>(work.jpegs.size());
                        }});
  }
  report(title, entrants);
}

}  // namespace

void race_decoders(const Clip& clip) {
  race_decoding("Quality 85, to planes", clip, 85);
  race_decoding("To BGR", clip, 85, 1, /*to_bgr=*/true);
  for (const int shrink : {2, 4, 8})
    race_decoding(concat("To planes, shrunk by ", shrink), clip, 85, shrink);
  race_decoding("Noise, quality 100", {test::make_frame(clip[0]->format, test::Picture::noise)},
                100);
}

}  // namespace mjpegd::bench
