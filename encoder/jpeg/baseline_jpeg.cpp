#include "encoder/jpeg/baseline_jpeg.h"

#include <bit>

#include "encoder/base/text.h"
#include "encoder/jpeg/scanner.h"

namespace mjpegd::jpeg {
namespace {

Error other_kind(std::string_view kind) {
  return {
      Error::Code::unavailable,
      concat("this JPEG ", kind, ", and the decoder takes only baseline JPEG in grey or YCbCr: ",
             "decode it with libjpeg")};
}

bool has_usual_sampling(const BaselineJpeg& jpeg) {
  if (jpeg.count() == 1) return true;
  const auto& [luma, cb, cr] = std::tie(jpeg.components[0], jpeg.components[1], jpeg.components[2]);
  const auto divides = [](int part, int whole) {
    return whole % part == 0 && std::has_single_bit(static_cast<unsigned>(whole / part));
  };
  return cb.across == cr.across && cb.down == cr.down && divides(cb.across, luma.across) &&
         divides(cb.down, luma.down) && jpeg.mcu_blocks() <= BaselineJpeg::kMostMcuBlocks;
}

}  // namespace

Error damaged_jpeg(std::string_view damage) {
  return {Error::Code::bad_frame,
          concat("a JPEG ", damage, ": check where it comes from, and the cable or the link"),
          /*one_frame=*/true};
}

Error surplus_data() {
  return damaged_jpeg("has more data than its picture takes, so a mask might miss its place");
}

Result<BaselineJpeg> BaselineJpeg::read(std::string_view bytes) {
  if (!bytes.starts_with(kJpegStart)) return damaged_jpeg("has lost its start, or this is none");
  JpegScanner scanner;
  if (!scanner.scan_all(bytes)) return damaged_jpeg(scanner.damage());
  const JpegInfo& info = scanner.info();
  if (!info.decodable) return other_kind("is CMYK, lossless or deeper than 8 bits");
  if (!info.baseline || info.has_wide_quantizers)
    return other_kind("is progressive, arithmetic or extended, or has 16-bit tables");
  if (info.rgb && info.components.size() > 1) return other_kind("is coded as RGB");
  if (info.scans > 1) return other_kind("has a scan for each component");
  const CodedScan scan = scanner.first_scan(bytes);
  if (scan.components.size() < info.components.size()) return damaged_jpeg("lacks a component");

  BaselineJpeg jpeg = {.size = info.size,
                       .restart_interval = static_cast<int>(scan.restart_interval),
                       .pixel_aspect = info.pixel_aspect,
                       .header = bytes.substr(0, scan.start),
                       .coded = bytes.substr(scan.start, info.length - scan.start)};
  for (const CodedScan::Component& coded : scan.components) {
    if (coded.index != jpeg.count()) return other_kind("has its components out of order");
    const JpegInfo::Component& stated = info.components[coded.index];
    // A lone component has one block in each MCU, whatever the header says.
    const bool alone = scan.components.size() == 1;
    jpeg.components.push_back({alone ? 1 : stated.across, alone ? 1 : stated.down,
                               info.quantizers[stated.quantizer], coded.dc_table, coded.ac_table});
  }
  if (!has_usual_sampling(jpeg)) return other_kind("has an unusual chroma sampling");
  return jpeg;
}

}  // namespace mjpegd::jpeg
