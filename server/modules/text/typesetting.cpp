// The text module, which lays captions out with Pango.

#include <freetype/freetype.h>
#include <pango/pangofc-font.h>
#include <pango/pangoft2.h>

#include <algorithm>
#include <cmath>
#include <list>
#include <map>
#include <mutex>
#include <new>
#include <span>
#include <string>
#include <tuple>
#include <utility>

#include "backends/module_loader.h"
#include "server/log/errors.h"
#include "server/modules/modules.h"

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

/// Draws a line that Pango has laid out with letters `laid_out_height` pixels high, so that they
/// are `height` high. It starts at column `left`, and stands on row `baseline`. Unlike Pango's own
/// renderer, it keeps no font and no glyph afterwards.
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

template <class T>
using PangoObject = std::unique_ptr<T, decltype(&g_object_unref)>;

class Typesetter {
 public:
  Result<std::shared_ptr<const TextLine>> line(std::string_view text, int height, int least_height,
                                               int width) {
    const Key key(text, height, width);
    const std::scoped_lock lock(mutex_);
    if (const auto kept = std::ranges::find(kept_, key, &Kept::first); kept != kept_.end()) {
      kept_.splice(kept_.begin(), kept_, kept);
      return kept->second;
    }
    if (!has_fonts())
      return errors::unavailable("there is no font for the caption: install fonts-dejavu-core");
    kept_.emplace_front(key, std::make_shared<TextLine>(render(text, height, least_height, width)));
    std::size_t bytes = 0;
    std::erase_if(kept_, [&](const Kept& kept) {
      return std::exchange(bytes, bytes + std::max(kept.second->ink.size(), kLeastCounted)) >
             kMostKeptBytes;
    });
    return kept_.front().second;
  }

 private:
  using Key = std::tuple<std::string, int, int>;
  using Kept = std::pair<Key, std::shared_ptr<const TextLine>>;

  static constexpr std::size_t kMostKeptBytes = 8 << 20;
  static constexpr std::size_t kLeastCounted = 1 << 15;
  /// Pango keeps each font at each size that it has loaded, and its threads make it unsafe to drop
  /// them. So it lays everything out at one size, and the result is scaled.
  static constexpr int kLayoutHeight = 256;

  [[nodiscard]] bool has_fonts() const {
    int count = 0;
    pango_font_map_list_families(fonts_.get(), nullptr, &count);
    // Pango lists Sans and its kin even with no font behind them.
    constexpr int kGenericFamilies = 4;
    return count > kGenericFamilies;
  }

  [[nodiscard]] TextLine render(std::string_view text, int height, int least_height,
                                int width) const {
    const PangoObject<PangoLayout> layout(pango_layout_new(context_.get()), g_object_unref);
    PangoFontDescription* font = pango_font_description_from_string("DejaVu Sans, Sans");
    pango_font_description_set_absolute_size(font, kLayoutHeight * PANGO_SCALE);
    pango_layout_set_font_description(layout.get(), font);
    pango_font_description_free(font);
    pango_layout_set_single_paragraph_mode(layout.get(), TRUE);
    pango_layout_set_text(layout.get(), text.data(), static_cast<int>(text.size()));

    const int margin = height / 4;
    const int room = std::max(width - 2 * margin, 1);
    int needed = 0;
    pango_layout_get_pixel_size(layout.get(), &needed, nullptr);
    const int fitting_height = room * kLayoutHeight / std::max(needed, 1);
    height = std::min(height, std::max(fitting_height, least_height));
    if (height > fitting_height) {
      pango_layout_set_width(layout.get(), room * kLayoutHeight / height * PANGO_SCALE);
      pango_layout_set_ellipsize(layout.get(), PANGO_ELLIPSIZE_END);
    }
    PangoLayoutLine* glyphs = pango_layout_get_line_readonly(layout.get(), 0);
    PangoRectangle extent{};
    pango_layout_line_get_pixel_extents(glyphs, nullptr, &extent);

    const auto scaled = [height](int length) {
      return static_cast<int>((std::int64_t{length} * height + kLayoutHeight - 1) / kLayoutHeight);
    };
    const int ascent = scaled(PANGO_ASCENT(extent));
    TextLine line = {{std::min(scaled(extent.width) + 2 * margin, width),
                      ascent + scaled(PANGO_DESCENT(extent)) + margin},
                     {}};
    line.ink.resize(static_cast<std::size_t>(line.size.width) * line.size.height);
    paint_glyphs(*glyphs, kLayoutHeight, height, margin, margin / 2 + ascent, line);
    return line;
  }

  std::mutex mutex_;
  const PangoObject<PangoFontMap> fonts_{pango_ft2_font_map_new(), g_object_unref};
  const PangoObject<PangoContext> context_{pango_font_map_create_context(fonts_.get()),
                                           g_object_unref};
  std::list<Kept> kept_;  ///< The latest first.
};

Result<std::shared_ptr<const TextLine>> typeset(std::string_view text, int height, int least_height,
                                                int width) {
  static Typesetter typesetter;
  return typesetter.line(text, height, least_height, width);
}

constexpr TextModule kText = {typeset};

}  // namespace

extern "C" [[gnu::visibility("default")]] const ModuleEntry mjpegd_module = {
    kServerDigest, []() -> const void* { return &kText; }};

}  // namespace mjpegd
