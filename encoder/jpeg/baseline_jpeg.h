#pragma once

#include <string_view>
#include <vector>

#include "encoder/base/arithmetic.h"
#include "encoder/base/frame_format.h"
#include "encoder/jpeg/quantization_tables.h"

namespace mjpegd::jpeg {

/// A JPEG of the kind that our decoder takes: baseline, with one scan, and grey or YCbCr. It points
/// into the JPEG's bytes, which must outlive it.
struct BaselineJpeg {
  static constexpr int kMostMcuBlocks = 10;

  struct Component {
    int across = 1;  ///< Its blocks in an MCU.
    int down = 1;
    QuantizationTables::Steps steps{};
    std::string_view dc_table;  ///< As in DHT: 16 counts, and then the symbols.
    std::string_view ac_table;
  };

  Size size;
  std::vector<Component> components;
  int restart_interval = 0;  ///< It is all the MCUs if there are no restart markers.
  Ratio pixel_aspect;
  std::string_view header;  ///< It ends with the scan's own header.
  std::string_view coded;   ///< It is all that follows, up to the JPEG's end.

  /// Reads the header, and checks all that can be checked without decoding. A sound JPEG of another
  /// kind gives the code `unavailable`.
  static Result<BaselineJpeg> read(std::string_view bytes);

  /// How many pixels share a sample of a component, across and down.
  [[nodiscard]] Size subsampling(int component) const {
    return {components[0].across / components[component].across,
            components[0].down / components[component].down};
  }
  [[nodiscard]] Size plane_size(int component, int shrink = 1) const {
    return {divide_up(size.width, subsampling(component).width * shrink),
            divide_up(size.height, subsampling(component).height * shrink)};
  }
  [[nodiscard]] int count() const { return static_cast<int>(components.size()); }
  [[nodiscard]] int mcus_across() const { return divide_up(size.width, 8 * components[0].across); }
  [[nodiscard]] int mcus_down() const { return divide_up(size.height, 8 * components[0].down); }
  [[nodiscard]] int mcus() const { return mcus_across() * mcus_down(); }

  /// Where in an MCU a component's blocks start. For count(), it is the number of all blocks.
  [[nodiscard]] int first_block(int component) const {
    int blocks = 0;
    for (int c = 0; c < component; ++c) blocks += components[c].across * components[c].down;
    return blocks;
  }
  [[nodiscard]] int mcu_blocks() const { return first_block(count()); }
};

/// The error for a JPEG that is dropped. `damage` completes "a JPEG ...".
Error damaged_jpeg(std::string_view damage);

/// Cameras leave a few stray bytes after a scan. More than these may be its true end, and mean that
/// bytes which were put into it have moved the picture.
inline constexpr int kMostSurplusBytes = 64;
/// The error for such a JPEG under a mask.
Error surplus_data();

}  // namespace mjpegd::jpeg
