// mjpegd-bench: the CPU encoder and the decoder beside their peers.

#include <algorithm>
#include <cstdio>
#include <exception>
#include <map>

#include "backends/machine.h"
#include "backends/registry.h"
#include "encoder/filters/stabilizer.h"
#include "tests/bench/experiments.h"
#include "tests/bench/peers.h"
#include "tests/bench/pipeline_bench.h"

namespace mjpegd::bench {
namespace {

constexpr const char* kUsage = R"(usage: mjpegd-bench [CLIP.y4m] [TABLE...]

With no clip, it makes a synthetic one. The tables are:
  peers     each instruction set beside libjpeg-turbo and FFmpeg (the default)
  hard      quality 95, noise, 4:4:4 and 8K, beside libjpeg-turbo
  decode    the JPEG decoder of each instruction set, beside libjpeg-turbo's
  inputs    each kind of input and setting, beside planar 4:2:0
  changes   a screen on which little changes, with and without reusing coded bits
  shaping   each kind of scaling and turning, beside the plain frame
  time      denoising over time and idle_fps, on the first picture with noise
  scaling   more workers, and more pixels
  design    textbook DCTs, and where entropy coding runs
  filters   each filter with the encoding, beside libjpeg-turbo's encoding alone
  fft       beside FFTW
  bank      the denoiser's wavelet transform alone
  lifting   JPEG 2000's wavelets alone, merged and not
  j2k       JPEG 2000 on one worker and on two
)";

FrameFormat same_size(const Clip& clip, std::string_view pixels) {
  return test::format_of(pixels, clip[0]->format.width, clip[0]->format.height);
}

void beside_peers(const std::string& title, const Clip& clip, int quality, bool everyone = false) {
  std::vector<Entrant> entrants = {libjpeg_turbo(clip, quality)};
  const Settings settings = {.quality = quality};
  if (everyone) {
    if (auto ffmpeg = ffmpeg_mjpeg(clip, test::reference_outcome(clip[0], settings).size()))
      entrants.push_back(*ffmpeg);
  }
  std::vector<std::unique_ptr<Backend>> backends;
  for (const std::string name : {"avx512", "avx2", "neon"}) {
    if (auto backend = make_backend({.name = name, .threads = 1})) {
      entrants.push_back(encoding("mjpegd " + name, **backend, clip, settings));
      backends.push_back(std::move(*backend));
    }
  }
  report(title + ", one core", entrants);
}

void peers(const Clip& clip) {
  beside_peers("Quality 75", clip, kUsual.quality, /*everyone=*/true);
}

void hard(const Clip& clip) {
  beside_peers("Quality 95", clip, 95);
  const Clip noise = {test::make_frame(clip[0]->format, test::Picture::noise)};
  beside_peers("Noise, quality 75", noise, 75);
  beside_peers("Noise, quality 95", noise, 95);
  beside_peers("4:4:4", recast(clip, same_size(clip, "i444")), 75);
  beside_peers("8K", recast({clip[0]}, test::format_of("i420", 7680, 4320)), 75);
}

void inputs(const Clip& clip) {
  const auto backend = open_backend("cpu", 1);
  const auto as = [&](const char* pixels, bool hd_video = false) {
    FrameFormat format = same_size(clip, pixels);
    if (hd_video) {
      format.range = Range::limited;
      format.matrix = Matrix::bt709;
    }
    return encoding(pixels + std::string(hd_video ? ", BT.709 limited" : ""), *backend,
                    recast(clip, format));
  };
  const auto share = std::ssize(test::reference_outcome(clip[0], kUsual)) * 2 / 3;
  report("4:2:0 out, " + backend->status(),
         {as("i420"), as("nv12"), as("i420", true), as("nv12", true), as("p010", true),
          as("yuv420p10", true), as("rgb24"), as("bgra"),
          encoding("i420, coding=compact", *backend, clip,
                   {.quality = kUsual.quality, .coding = Coding::compact}),
          encoding("i420, bitrate", *backend, clip, {.bitrate = share * 8 * 30})});
  report("4:2:2 out, " + backend->status(), {as("i422"), as("yuyv")});
}

void scaling(const Clip& clip) {
  std::vector<std::unique_ptr<Backend>> backends;
  std::vector<Entrant> streams;
  std::vector<Entrant> delays;
  for (int threads = 1; threads <= usable_cpus(); threads *= 2) {
    Backend& backend = *backends.emplace_back(open_backend("cpu", threads));
    streams.push_back(encoding(backend.status(), backend, clip, kUsual, 0, 2 * threads));
    delays.push_back(encoding(backend.status(), backend, clip, kUsual, 1, 2 * threads));
  }
  report("A stream", streams);
  report("One frame at a time", delays);

  std::vector<Entrant> sizes;
  for (const auto& [across, down] : {std::pair(1, 1), std::pair(2, 2), std::pair(5, 2)}) {
    const FrameFormat format =
        test::format_of("i420", across * clip[0]->format.width, down * clip[0]->format.height);
    if (!lay_out(format)) continue;
    sizes.push_back(encoding(std::to_string(across * down) + "x the pixels", *backends[0],
                             recast(clip, format)));
  }
  report("Larger frames, " + backends[0]->status(), sizes);
}

void design(const Clip& clip) {
  race_dcts(clip);
  race_entropy_placement(clip, std::max(usable_cpus(), 2));
}

void filtered(const Clip& clip) {
  const auto core = open_backend("cpu", 1);
  const auto with = [&](const char* name, const Filters& wanted) {
    return encoding(name, *core, clip, {.quality = kUsual.quality, .filters = wanted});
  };
  filters::Stabilizer stabilizer(fft_kernel());
  const auto track = [&] {
    for (const auto& frame : clip) stabilizer.track(*frame, core->workers());
    return static_cast<int>(clip.size());
  };
  report("Filters, " + core->status(), {libjpeg_turbo(clip, kUsual.quality),
                                        with("no filter", {}),
                                        with("bilateral", {8}),
                                        with("wavelet", {8, Denoiser::wavelet}),
                                        {"only finding the shake", track}});
}

void jpeg_2000(const Clip& clip) {
  const auto one = open_backend("cpu", 1);
  const auto two = open_backend("cpu", 2);
  const auto fortieth = static_cast<std::int64_t>(clip[0]->bytes.size() / 40);
  const std::vector<std::pair<std::string, Settings>> kinds = {
      {"Lossless", {.codec = Codec::j2k, .lossless = true}},
      {"A fortieth of the bytes", {.quality = 100, .max_bytes = fortieth, .codec = Codec::j2k}}};
  for (const auto& [name, settings] : kinds) {
    report(name, {encoding(one->status(), *one, clip, settings),
                  encoding(two->status(), *two, clip, settings),
                  encoding("the same, one frame at a time", *two, clip, settings, 1)});
  }
}

int run(std::vector<std::string> words) {
  const std::map<std::string, void (*)(const Clip&)> tables = {
      {"peers", peers},           {"hard", hard},
      {"inputs", inputs},         {"scaling", scaling},
      {"design", design},         {"filters", filtered},
      {"fft", race_ffts},         {"bank", time_filter_bank},
      {"lifting", race_liftings}, {"j2k", jpeg_2000},
      {"changes", race_changes},  {"shaping", race_reshapings},
      {"time", race_over_time},   {"decode", race_decoders}};
  std::string path;
  if (!words.empty() && !tables.contains(words[0])) {
    path = words[0];
    words.erase(words.begin());
  }
  if (path.starts_with('-') ||
      !std::ranges::all_of(words, [&](const auto& word) { return tables.contains(word); })) {
    std::fputs(kUsage, stderr);
    return 2;
  }
  if (words.empty()) words = {"peers"};
  const Clip clip = load_clip(path);
  for (const std::string& word : words) tables.at(word)(clip);
  return 0;
}

}  // namespace
}  // namespace mjpegd::bench

int main(int argc, char** argv) {
  try {
    return mjpegd::bench::run({argv + 1, argv + argc});
  } catch (const std::exception& error) {
    std::fprintf(stderr, "mjpegd-bench: %s\n", error.what());
    return 1;
  }
}
