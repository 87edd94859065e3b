#include "server/modules/text/glyph_painter.h"

#include <ft2build.h>
#include <pango/pangofc-font.h>
#include FT_FREETYPE_H

#include <algorithm>
#include <cmath>
#include <map>
#include <new>
#include <span>

namespace mjpegd {
namespace {

using FontLibrary = std::unique_ptr<FT_LibraryRec_, decltype(&FT_Done_FreeType)>;
using FontFace = std::unique_ptr<FT_FaceRec_, decltype(&FT_Done_Face)>;

/// Null if the font can't be read, or has no outlines.
FontFace open_face(FT_Library library, PangoFont* font, int height) {
  const FcPattern* pattern =
      font == nullptr ? nullptr : pango_fc_font_get_pattern(PANGO_FC_FONT(font));
  FcChar8* path = nullptr;
  int index = 0;
  FT_Face opened = nullptr;
  if (pattern != nullptr && FcPatternGetString(pattern, FC_FILE, 0, &path) == FcResultMatch) {
    FcPatternGetInteger(pattern, FC_INDEX, 0, &index);
    FT_New_Face(library, reinterpret_cast<const char*>(path), index, &opened);
  }
  FontFace face(opened, FT_Done_Face);
  if (face && (!FT_IS_SCALABLE(opened) || FT_Set_Pixel_Sizes(opened, 0, height) != 0)) face.reset();
  return face;
}

void paint_glyph(FT_Face face, PangoGlyph glyph, double x, int baseline, TextLine& line) {
  constexpr int kStepsInAPixel = 64;
  const double column = std::floor(x);
  FT_Vector fraction = {std::lround((x - column) * kStepsInAPixel), 0};
  FT_Set_Transform(face, nullptr, &fraction);
  // A font's first glyph is the box that stands for a missing letter. Light hinting keeps widths.
  if (FT_Load_Glyph(face, (glyph & PANGO_GLYPH_UNKNOWN_FLAG) != 0 ? 0 : glyph,
                    FT_LOAD_RENDER | FT_LOAD_NO_BITMAP | FT_LOAD_TARGET_LIGHT) != 0)
    return;
  const FT_Bitmap& bitmap = face->glyph->bitmap;
  const int left = static_cast<int>(column) + face->glyph->bitmap_left;
  const int top = baseline - face->glyph->bitmap_top;
  const int right = std::min(left + static_cast<int>(bitmap.width), line.size.width);
  const int bottom = std::min(top + static_cast<int>(bitmap.rows), line.size.height);
  for (int row = std::max(top, 0); row < bottom; ++row) {
    for (int at = std::max(left, 0); at < right; ++at) {
      std::uint8_t& ink = line.ink[static_cast<std::size_t>(row) * line.size.width + at];
      ink = std::min(ink + bitmap.buffer[(row - top) * bitmap.pitch + at - left], UINT8_MAX);
    }
  }
}

}  // namespace

void paint_glyphs(const PangoLayoutLine& glyphs, int laid_out_height, int height, int left,
                  int baseline, TextLine& line) {
  FT_Library started = nullptr;
  if (FT_Init_FreeType(&started) != 0) throw std::bad_alloc();
  const FontLibrary library(started, FT_Done_FreeType);
  const double scale = static_cast<double>(height) / laid_out_height / PANGO_SCALE;
  std::map<PangoFont*, FontFace> faces;
  double x = left;
  for (const GSList* link = glyphs.runs; link != nullptr; link = link->next) {
    const auto& run = *static_cast<const PangoLayoutRun*>(link->data);
    PangoFont* font = run.item->analysis.font;
    if (!faces.contains(font)) faces.emplace(font, open_face(library.get(), font, height));
    const FontFace& face = faces.at(font);
    for (const PangoGlyphInfo& info : std::span(run.glyphs->glyphs, run.glyphs->num_glyphs)) {
      const PangoGlyphGeometry& place = info.geometry;
      if (face && info.glyph != PANGO_GLYPH_EMPTY) {
        paint_glyph(face.get(), info.glyph, x + place.x_offset * scale,
                    baseline + static_cast<int>(std::lround(place.y_offset * scale)), line);
      }
      x += place.width * scale;
    }
  }
}

}  // namespace mjpegd
