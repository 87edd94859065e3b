#include "server/pictures/lettering.h"

#include <algorithm>
#include <cstring>

#include "encoder/base/arithmetic.h"
#include "encoder/base/text.h"
#include "server/modules/modules.h"

namespace mjpegd {
namespace {

constexpr int kCellWidth = 6;
constexpr int kCellHeight = 7;
constexpr int kCellsAcross = 10;
constexpr std::string_view kLetters = "0123456789abcdefghijklmnopqrstuvwxyz.:-_";
constexpr std::string_view kSheet =
    " ###    #    ###  ####     #  #####  ###  #####  ###   ###  "
    "#   #  ##   #   #     #   ##  #     #         # #   # #   # "
    "#  ##   #       #     #  # #  ####  #        #  #   # #   # "
    "# # #   #     ##   ###  #  #      # ####    #    ###   #### "
    "##  #   #    #        # #####     # #   #   #   #   #     # "
    "#   #   #   #         #    #  #   # #   #   #   #   #     # "
    " ###   ###  ##### ####     #   ###   ###    #    ###   ###  "

    " ###  ####   ###  ####  ##### #####  ###  #   #  ###      # "
    "#   # #   # #   # #   # #     #     #   # #   #   #       # "
    "#   # #   # #     #   # #     #     #     #   #   #       # "
    "##### ####  #     #   # ####  ####  # ### #####   #       # "
    "#   # #   # #     #   # #     #     #   # #   #   #       # "
    "#   # #   # #   # #   # #     #     #   # #   #   #   #   # "
    "#   # ####   ###  ####  ##### #      ###  #   #  ###   ###  "

    "#   # #     #   # #   #  ###  ####   ###  ####   #### ##### "
    "#  #  #     ## ## ##  # #   # #   # #   # #   # #       #   "
    "# #   #     # # # # # # #   # #   # #   # #   # #       #   "
    "##    #     # # # #  ## #   # ####  #   # ####   ###    #   "
    "# #   #     #   # #   # #   # #     # # # # #       #   #   "
    "#  #  #     #   # #   # #   # #     #  #  #  #      #   #   "
    "#   # ##### #   # #   #  ###  #      ## # #   # ####    #   "

    "#   # #   # #   # #   # #   # #####                         "
    "#   # #   # #   # #   # #   #     #                         "
    "#   # #   # #   #  # #   # #     #          #               "
    "#   # #   # # # #   #     #     #                ###        "
    "#   # #   # # # #  # #    #    #                            "
    "#   #  # #  ## ## #   #   #   #             #               "
    " ###    #   #   # #   #   #   #####   #               ##### ";

/// Grey levels, in full range.
constexpr int kBlack = 0;
constexpr int kCardGround = 28;
constexpr int kCardInk = 170;
constexpr int kWhite = 255;

std::uint8_t in_range(int level, Range range) {
  return static_cast<std::uint8_t>(range == Range::limited ? 16 + level * 219 / 255 : level);
}

void fill_grey(Frame& frame, int left, int top, int width, int height, int level) {
  const FrameFormat& format = frame.format;
  const int right = std::min(left + width, format.width);
  const int bottom = std::min(top + height, format.height);
  if (left >= right) return;
  level = in_range(level, format.range);
  const bool rgb = format.pixels->family == PixelFormat::Family::rgb;
  for (int p = 0; p < frame.layout.plane_count; ++p) {
    const FrameLayout::Plane& plane = frame.layout.planes[p];
    const int shift_x = p == 0 ? 0 : format.pixels->chroma_shift_x;
    const int shift_y = p == 0 ? 0 : format.pixels->chroma_shift_y;
    const int first = left >> shift_x;
    for (int y = top >> shift_y; y < shift_up(bottom, shift_y); ++y) {
      std::memset(&frame.bytes[plane.offset + y * plane.stride + first],
                  p == 0 || rgb ? level : 128, shift_up(right, shift_x) - first);
    }
  }
}

/// `dot` is the side of a letter's pixel.
void write_text(Frame& frame, std::string_view text, int left, int top, int dot, int level) {
  for (const char letter : lower(text)) {
    const std::size_t cell = kLetters.find(letter);
    for (int y = 0; y < kCellHeight && cell != std::string_view::npos; ++y) {
      const std::size_t row = cell / kCellsAcross * kCellHeight + y;
      for (int x = 0; x < kCellWidth; ++x) {
        if (kSheet[(row * kCellsAcross + cell % kCellsAcross) * kCellWidth + x] == '#')
          fill_grey(frame, left + x * dot, top + y * dot, dot, dot, level);
      }
    }
    left += kCellWidth * dot;
  }
}

int dots_across(std::string_view text) { return static_cast<int>(text.size()) * kCellWidth - 1; }

}  // namespace

Size draw_clock(Frame& frame, std::string_view text) {
  constexpr int kMargin = 2;
  const int across = dots_across(text) + 2 * kMargin;
  const int dot = std::max(std::min(frame.format.height / 240, frame.format.width / across), 1);
  fill_grey(frame, 0, 0, across * dot, (kCellHeight + 2 * kMargin) * dot, kBlack);
  write_text(frame, text, kMargin * dot, kMargin * dot, dot, kWhite);
  return {across * dot, (kCellHeight + 2 * kMargin) * dot};
}

Result<Size> draw_caption(Frame& frame, std::string_view text, int top) {
  constexpr int kLeastLetterHeight = 11;
  const FrameFormat& format = frame.format;
  const TextModule* module = TRY(load_text("a caption"));
  const auto line = TRY(module->typeset(text, std::max(format.height / 27, kLeastLetterHeight),
                                        kLeastLetterHeight, format.width));
  const auto& [size, ink] = *line;
  fill_grey(frame, 0, top, size.width, size.height, kBlack);
  const bool rgb = format.pixels->family == PixelFormat::Family::rgb;
  for (int p = 0; p < (rgb ? frame.layout.plane_count : 1); ++p) {
    const FrameLayout::Plane& plane = frame.layout.planes[p];
    for (int y = 0; y < std::min(size.height, format.height - top); ++y) {
      std::ranges::transform(
          std::span(ink).subspan(static_cast<std::size_t>(y) * size.width, size.width),
          &frame.bytes[plane.offset + (top + y) * plane.stride],
          [&](int level) { return in_range(level, format.range); });
    }
  }
  return size;
}

void draw_card(Frame& frame, std::string_view text) {
  const int width = frame.format.width;
  const int height = frame.format.height;
  const int dot =
      std::max(std::min(width / (3 * dots_across(text)), height / (3 * kCellHeight)), 1);
  fill_grey(frame, 0, 0, width, height, kCardGround);
  write_text(frame, text, std::max(width - dots_across(text) * dot, 0) / 2,
             std::max(height - kCellHeight * dot, 0) / 2, dot, kCardInk);
}

}  // namespace mjpegd
