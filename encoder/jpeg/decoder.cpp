#include "encoder/jpeg/decoder.h"

#include <algorithm>
#include <cstring>
#include <mutex>

namespace mjpegd::jpeg {
namespace {

constexpr int kRunMcus = ScanReader::kMostMcus;
constexpr int kMostRunBlocks = 4 * kRunMcus;
/// Reading the scan is over half of the work, and takes turns, so more workers would only wait.
constexpr int kMostSharers = 3;

/// Turns one component's blocks into the samples of its plane. Thread-safe.
class PlaneWriter {
 public:
  PlaneWriter(const DecodeKernels& kernels, const BaselineJpeg& jpeg, int c, int shrink,
              OutputRows rows)
      : kernels_(kernels),
        component_(jpeg.components[c]),
        dequantizer_(component_.steps),
        shrink_(shrink),
        size_(jpeg.plane_size(c, shrink)),
        rows_(rows) {
    for (int i = 0; i < kRunMcus * component_.across; ++i) {
      const int block =
          i / component_.across * jpeg.mcu_blocks() + jpeg.first_block(c) + i % component_.across;
      starts_[i] = static_cast<std::uint16_t>(kBlockSize * block);
    }
  }

  /// `run` has the coefficients of the MCUs from that column and row.
  void write(const std::int16_t* run, int column, int row) const {
    const int side = 8 / shrink_;
    const int left = column * component_.across * side;
    const int width = std::min(kRunMcus * component_.across * side, size_.width - left);
    const int count = divide_up(width, side);
    for (int j = 0; j < component_.down; ++j) {
      const int top = (row * component_.down + j) * side;
      const int height = std::min(side, size_.height - top);
      if (height <= 0) return;
      const std::int16_t* blocks = run + std::ptrdiff_t{kBlockSize} * j * component_.across;
      std::uint8_t* const out = rows_.at(top) + left;
      if (side == 1) {
        write_dcs(blocks, count, out);
      } else if (height == side && width % (BlockRow::kGroup * side) == 0) {
        kernels_.inverse({blocks, starts_.data(), count, dequantizer_, shrink_, out, rows_.stride});
      } else {
        // At the picture's edge, whole blocks would be written past it.
        constexpr std::size_t kStride = 8 * kMostRunBlocks;
        std::array<std::uint8_t, 8 * kStride> tile;
        kernels_.inverse(
            {blocks, starts_.data(), count, dequantizer_, shrink_, tile.data(), kStride});
        for (int y = 0; y < height; ++y)
          std::memcpy(out + y * rows_.stride, &tile[y * kStride], width);
      }
    }
  }

 private:
  /// A block's mean is an eighth of its DC.
  void write_dcs(const std::int16_t* blocks, int count, std::uint8_t* out) const {
    for (int i = 0; i < count; ++i) {
      const int mean = (blocks[starts_[i]] * component_.steps[0] + 4) >> 3;
      out[i] = static_cast<std::uint8_t>(std::clamp(mean + 128, 0, 255));
    }
  }

  const DecodeKernels& kernels_;
  const BaselineJpeg::Component& component_;
  Dequantizer dequantizer_;
  int shrink_;
  Size size_;
  OutputRows rows_;
  std::array<std::uint16_t, kMostRunBlocks> starts_{};
};

/// Gives row `y` of a chroma plane at the picture's resolution, in `out` unless it has that.
const std::uint8_t* upsampled(const DecodeKernels& kernels, OutputRows plane, Size size,
                              Size factor, bool smooth, int y, std::uint8_t* out) {
  const int row = y / factor.height;
  const std::uint8_t* near = plane.at(row);
  // As in libjpeg, only a doubling is interpolated, and only between enough samples.
  smooth &= factor.height <= 2 && (factor.width == 1 || (factor.width == 2 && size.width > 2));
  const std::uint8_t* far = smooth && factor.height == 2
                                ? plane.at(std::clamp(row + y % 2 * 2 - 1, 0, size.height - 1))
                                : near;
  if (factor.width == 1 && far == near) return near;
  if (smooth && factor.width == 2) {
    kernels.double_width(near, far, size.width, out);
  } else if (factor.width == 1) {
    for (int x = 0; x < size.width; ++x)
      out[x] = static_cast<std::uint8_t>((3 * near[x] + far[x] + 1 + y % 2) >> 2);
  } else {
    // Each sample is written four times, and the next one overwrites what is too much.
    for (std::ptrdiff_t x = 0; x < size.width; ++x) std::memset(out + x * factor.width, near[x], 4);
  }
  return out;
}

void share(WorkerPool* workers, int count, const std::function<void(int)>& each) {
  if (workers != nullptr) return workers->parallel_for(count, each);
  for (int i = 0; i < count; ++i) each(i);
}

}  // namespace

Result<> Decoder::to_planes(const BaselineJpeg& jpeg, const std::array<OutputRows, 3>& planes,
                            int shrink, WorkerPool* workers) {
  return decode(jpeg, planes, {shrink, shrink, shrink}, workers);
}

Result<> Decoder::decode(const BaselineJpeg& jpeg, const std::array<OutputRows, 3>& planes,
                         std::array<int, 3> shrinks, WorkerPool* workers) {
  std::vector<PlaneWriter> writers;
  for (int c = 0; c < jpeg.count(); ++c) {
    if (planes[c].first != nullptr) writers.emplace_back(kernels_, jpeg, c, shrinks[c], planes[c]);
  }
  const auto wanted =
      std::ranges::min(shrinks) == 8 ? ScanReader::Wanted::dcs : ScanReader::Wanted::all;
  reader_.open(jpeg);

  // Each worker reads some runs in its turn, and transforms them while the next one reads.
  const int across = divide_up(jpeg.mcus_across(), kRunMcus);
  const int runs = across * jpeg.mcus_down();
  const int runs_a_turn = workers != nullptr ? 32 : 1;
  std::mutex turn;
  int next = 0;
  Result<> outcome;
  share(workers, workers != nullptr ? kMostSharers : 1, [&](int /*worker*/) {
    const auto batch = std::make_unique_for_overwrite<ScanReader::Coefficients[]>(runs_a_turn);
    for (std::unique_lock lock(turn); outcome && next < runs; lock.lock()) {
      const int first = next;
      const int count = std::min(runs_a_turn, runs - first);
      for (int i = 0; i < count && outcome; ++i) {
        const int column = next++ % across * kRunMcus;
        outcome =
            reader_.read(std::min(kRunMcus, jpeg.mcus_across() - column), batch[i].data(), wanted);
      }
      if (!outcome) return;
      lock.unlock();
      for (int i = 0; i < count; ++i) {
        for (const PlaneWriter& writer : writers)
          writer.write(batch[i].data(), (first + i) % across * kRunMcus, (first + i) / across);
      }
    }
  });
  return outcome;
}

Result<> Decoder::to_rgb(const BaselineJpeg& jpeg, RgbOrder order, OutputRows rows, int shrink,
                         WorkerPool* workers) {
  // Where the picture shrinks, chroma that is subsampled both ways shrinks less, as in libjpeg.
  const int last = jpeg.count() - 1;
  Size factor = jpeg.subsampling(last);
  int chroma_shrink = shrink;
  for (; chroma_shrink > 1 && factor.width > 1 && factor.height > 1; chroma_shrink /= 2)
    factor = {factor.width / 2, factor.height / 2};
  const Size size = jpeg.plane_size(0, shrink);
  const Size chroma = jpeg.plane_size(last, chroma_shrink);

  const std::size_t luma_bytes = std::size_t{1} * size.width * size.height;
  const std::size_t chroma_bytes = last > 0 ? std::size_t{1} * chroma.width * chroma.height : 0;
  planes_.resize(luma_bytes + 2 * chroma_bytes);
  if (planes_.capacity() > 8 * planes_.size() + (8 << 20)) planes_.shrink_to_fit();
  const std::size_t chroma_stride = chroma.width;
  const std::array<OutputRows, 3> planes = {
      {{planes_.data(), static_cast<std::size_t>(size.width)},
       {planes_.data() + luma_bytes, chroma_stride},
       {planes_.data() + luma_bytes + chroma_bytes, chroma_stride}}};
  TRY(decode(jpeg, planes, {shrink, chroma_shrink, chroma_shrink}, workers));

  constexpr int kBandRows = 128;
  share(workers, divide_up(size.height, kBandRows), [&](int band) {
    const std::size_t room = size.width + 8;
    std::vector<std::uint8_t> wide(2 * room, 128);  // A grey picture keeps this neutral chroma.
    std::array<const std::uint8_t*, 2> colour = {wide.data(), &wide[room]};
    for (int y = band * kBandRows; y < std::min((band + 1) * kBandRows, size.height); ++y) {
      for (int c = 0; c < last; ++c)
        colour[c] =
            upsampled(kernels_, planes[c + 1], chroma, factor, shrink < 8, y, &wide[c * room]);
      kernels_.to_rgb(planes[0].at(y), colour[0], colour[1], size.width, order, rows.at(y));
    }
  });
  return {};
}

}  // namespace mjpegd::jpeg
