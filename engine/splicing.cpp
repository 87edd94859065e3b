#include "engine/splicing.h"

#include "backends/registry.h"
#include "encoder/base/text.h"
#include "encoder/jpeg/splicer.h"
#include "engine/masking.h"

namespace mjpegd {

Result<Packet> Splicing::splice(const Frame& frame, const Plan& plan, std::string_view time,
                                Priority priority) {
  const auto jpeg = TRY(jpeg::BaselineJpeg::read(text_of(frame.bytes)));
  const std::vector<Rectangle> parts = TRY(stored_mask(plan.recipe.mask, frame.format, 1));
  std::vector<jpeg::Patch> patches;
  patches.reserve(parts.size() + 2);
  for (const Rectangle& part : parts) patches.push_back({{part.x, part.y}, part.size});

  // Text is opaque, so it is drawn on a picture of its own, of which only that part is used.
  std::shared_ptr<Frame> canvas;
  if (const Reshaping& text = plan.recipe.reshaping; text.clock || !text.caption.empty()) {
    canvas = TRY(canvases_.allocate({find_pixel_format("gray"), jpeg.size.width, jpeg.size.height},
                                    priority));
    const FrameLayout::Plane& plane = canvas->layout.planes[0];
    const std::uint8_t* levels = &canvas->bytes[plane.offset];
    const Size clock = text.clock ? engine_.tools.draw_clock(*canvas, time) : Size();
    Size caption;
    if (!text.caption.empty())
      caption = TRY(engine_.tools.draw_caption(*canvas, text.caption, clock.height));
    patches.push_back({{}, clock, levels, plane.stride});
    patches.push_back({{0, clock.height}, caption, levels, plane.stride});
  }

  const MemoryClaim scan =
      TRY(MemoryClaim::take(engine_.limits.memory, frame.bytes.size(), priority));
  // What a thread keeps between frames is outside the budget, so a large JPEG gets its own splicer.
  constexpr std::size_t kMostKeptBytes = 4'000'000;
  thread_local jpeg::Splicer kept(decode_kernels(), stuffing_kernel());
  std::optional<jpeg::Splicer> own;
  jpeg::Splicer& splicer =
      frame.bytes.size() > kMostKeptBytes ? own.emplace(decode_kernels(), stuffing_kernel()) : kept;
  const auto rest = parts.empty() ? jpeg::Splicer::Rest::unread : jpeg::Splicer::Rest::checked;
  Packet packet = TRY(splicer.splice(jpeg, patches, rest, packets_, priority));
  packet.quality = plan.settings_for(frame.stamp, {}).quality;
  packet.format = frame.format;
  packet.format.rate = plan.rate;
  return packet;
}

}  // namespace mjpegd
