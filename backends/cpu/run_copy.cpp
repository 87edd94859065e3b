#include "backends/cpu/run_copy.h"

#include <cstring>

namespace mjpegd::cpu {
namespace {

/// A caller may give the same bytes for two planes, so the address alone does not tell.
bool shares_rows_with_next(const jpeg::Source& source, int c) {
  const jpeg::Source::Channel& own = source.channels[c];
  const jpeg::Source::Channel& next = source.channels[c + 1];
  return own.plane == next.plane && own.stride == next.stride &&
         (c > 0 ||
          (source.channel_shift_y == 0 && own.step << source.channel_shift_x == next.step));
}

}  // namespace

bool RunCopy::reads_past_a_plane(const jpeg::Source& source, Run run, int width, int bottom) {
  for (int c = 0; c < 3; ++c) {
    const int shift_x = c == 0 ? 0 : source.channel_shift_x;
    const int shift_y = c == 0 ? 0 : source.channel_shift_y;
    const jpeg::Source::Channel& channel = source.channels[c];
    const std::uint8_t* start =
        channel.at((run.column * source.mcu_width(0)) >> shift_x, bottom >> shift_y);
    const std::uint8_t* end =
        channel.at(shift_up(source.picture_width, shift_x), (source.picture_height - 1) >> shift_y);
    if (end - start < round_up(shift_up(width, shift_x), kReadUnit) * channel.step) return true;
  }
  return false;
}

RunCopy::RunCopy(const jpeg::Source& source, Run run, int width) : source_(source) {
  const int left = run.column * source.mcu_width(0);
  const int top = run.row * source.mcu_height(0);
  source_.picture_width = width;
  source_.picture_height = std::min(source.mcu_height(0), source.picture_height - top);

  // The last channel of a plane comes first, since in YUYV only chroma covers an odd row's end.
  std::uint8_t* out = bytes_.data();
  for (int c = 2; c >= 0; --c) {
    const jpeg::Source::Channel& from = source.channels[c];
    jpeg::Source::Channel& to = source_.channels[c];
    if (c < 2 && shares_rows_with_next(source, c)) {
      to.plane = source_.channels[c + 1].plane;
      to.stride = source_.channels[c + 1].stride;
      continue;
    }
    const int shift_x = c == 0 ? 0 : source.channel_shift_x;
    const int shift_y = c == 0 ? 0 : source.channel_shift_y;
    const auto samples = static_cast<std::size_t>(shift_up(width, shift_x));
    to.plane = out;
    to.stride = round_up<std::size_t>(samples, kReadUnit) * from.step;
    for (int y = 0; y < shift_up(source_.picture_height, shift_y); ++y, out += to.stride)
      std::memcpy(out, from.at(left >> shift_x, (top >> shift_y) + y), samples * from.step);
  }
}

}  // namespace mjpegd::cpu
