#include "server/media/typesetting.h"

#include <pango/pangoft2.h>

#include <algorithm>
#include <list>
#include <mutex>
#include <string>
#include <tuple>
#include <utility>

namespace mjpegd {
namespace {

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
      return Error{Error::Code::unavailable,
                   "there is no font for the caption: install fonts-dejavu-core"};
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

  [[nodiscard]] bool has_fonts() const {
    int count = 0;
    pango_font_map_list_families(fonts_.get(), nullptr, &count);
    // Pango lists Sans and its kin even with no font behind them.
    constexpr int kGenericFamilies = 4;
    return count > kGenericFamilies;
  }

  /// Returns the width that the text then takes.
  static int set_height(PangoLayout* layout, int height) {
    PangoFontDescription* font = pango_font_description_from_string("DejaVu Sans, Sans");
    pango_font_description_set_absolute_size(font, height * PANGO_SCALE);
    pango_layout_set_font_description(layout, font);
    pango_font_description_free(font);
    int width = 0;
    pango_layout_get_pixel_size(layout, &width, nullptr);
    return width;
  }

  [[nodiscard]] TextLine render(std::string_view text, int height, int least_height,
                                int width) const {
    const PangoObject<PangoLayout> layout(pango_layout_new(context_.get()), g_object_unref);
    pango_layout_set_text(layout.get(), text.data(), static_cast<int>(text.size()));
    const int margin = height / 4;
    const int room = std::max(width - 2 * margin, 1);
    int needed = set_height(layout.get(), height);
    while (needed > room && height > least_height) {
      height = std::clamp(height * room / needed, least_height, height - 1);
      needed = set_height(layout.get(), height);
    }
    if (needed > room) {
      pango_layout_set_width(layout.get(), room * PANGO_SCALE);
      pango_layout_set_ellipsize(layout.get(), PANGO_ELLIPSIZE_END);
    }
    PangoRectangle extent{};
    pango_layout_get_pixel_extents(layout.get(), nullptr, &extent);

    TextLine line = {{std::min(extent.width + 2 * margin, width), extent.height + margin}, {}};
    line.ink.resize(static_cast<std::size_t>(line.size.width) * line.size.height);
    FT_Bitmap bitmap{};
    bitmap.rows = line.size.height;
    bitmap.width = bitmap.pitch = line.size.width;
    bitmap.buffer = line.ink.data();
    bitmap.num_grays = 256;
    bitmap.pixel_mode = FT_PIXEL_MODE_GRAY;
    pango_ft2_render_layout(&bitmap, layout.get(), margin - extent.x, margin / 2);
    return line;
  }

  std::mutex mutex_;
  const PangoObject<PangoFontMap> fonts_{pango_ft2_font_map_new(), g_object_unref};
  const PangoObject<PangoContext> context_{pango_font_map_create_context(fonts_.get()),
                                           g_object_unref};
  std::list<Kept> kept_;  ///< The latest first.
};

}  // namespace

Result<std::shared_ptr<const TextLine>> typeset(std::string_view text, int height, int least_height,
                                                int width) {
  static Typesetter typesetter;
  return typesetter.line(text, height, least_height, width);
}

}  // namespace mjpegd
