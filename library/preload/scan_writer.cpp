#include "library/preload/scan_writer.h"

#include "encoder/jpeg/markers.h"

namespace mjpegd::preload {
namespace {

constexpr std::size_t kMargin = jpeg::kStuffOvershoot;
/// Each byte may be stuffed, and padding and a marker may follow each block.
constexpr std::size_t kMostStuffedBlock = 2 * jpeg::kMaxBlockBytes + 4;

}  // namespace

ScanWriter::ScanWriter(Host host, const cpu::Kernels& kernels, std::size_t blocks)
    : host_(host),
      stuff_(kernels.stuff),
      unstuffed_(host.allocate<std::uint8_t>(kRunBlocks * jpeg::kMaxBlockBytes + 2 * kMargin) +
                 kMargin),
      bits_{unstuffed_},
      bytes_(host.allocate<std::uint8_t>(blocks * kMostStuffedBlock + kMargin)) {}

/// The bits of a byte that is not whole stay in the bit writer.
void ScanWriter::stuff() {
  made_ = stuff_(unstuffed_, bits_.next - unstuffed_, 0, bytes_ + made_) - bytes_;
  bits_.next = unstuffed_;
}

void ScanWriter::pad() {
  if (bits_.count == 0) return;
  bits_.put_top(~std::uint64_t{0} << (56 + bits_.count), 8 - bits_.count);
  stuff();
}

void ScanWriter::restart() {
  pad();
  bytes_[made_++] = 0xFF;
  bytes_[made_++] = jpeg::closing_marker(restarts_++, false);
}

bool ScanWriter::flush() {
  std::span<const std::uint8_t> rest(bytes_ + sent_, bytes_ + made_);
  const bool done = host_.write(rest);
  made_ = done ? 0 : made_;
  sent_ = made_ - rest.size();
  return done;
}

}  // namespace mjpegd::preload
