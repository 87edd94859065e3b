#include "server/modules/modules.h"

#include <utility>

#include "backends/module_loader.h"
#include "engine/keys/recipe.h"
#include "server/log/errors.h"

namespace mjpegd {
namespace {

using MakeFilter = std::unique_ptr<PictureFilter> (*FfmpegModule::*)();

class LazyFilter final : public PictureFilter {
 public:
  LazyFilter(MakeFilter make, std::string_view feature) : make_(make), feature_(feature) {}

  Result<> apply(const Frame& from, Frame& to) override {
    if (!filter_) {
      const FfmpegModule* ffmpeg = TRY(load_ffmpeg(feature_));
      filter_ = (ffmpeg->*make_)();
    }
    return filter_->apply(from, to);
  }

 private:
  const MakeFilter make_;
  const std::string feature_;
  std::unique_ptr<PictureFilter> filter_;
};

}  // namespace

Result<const FfmpegModule*> load_ffmpeg(std::string_view feature) {
  static Module<FfmpegModule> module("ffmpeg", kServerDigest);
  return module.load(feature);
}

Result<const TextModule*> load_text(std::string_view feature) {
  static Module<TextModule> module("text", kServerDigest);
  return module.load(feature);
}

Result<> check_modules(const Recipe& recipe) {
  if (!recipe.reshaping.caption.empty()) {
    if (const auto text = load_text("a caption"); !text)
      return errors::bad_option(text.error().message);
  }
  if (recipe.deinterlace == Deinterlace::on) {
    if (const auto ffmpeg = load_ffmpeg("deinterlace"); !ffmpeg)
      return errors::bad_option(ffmpeg.error().message);
  }
  return {};
}

Result<std::unique_ptr<PacketWriter>> open_container(ContainerTarget target) {
  const FfmpegModule* ffmpeg = TRY(load_ffmpeg(target.name));
  return ffmpeg->make_container_writer(std::move(target));
}

std::unique_ptr<PictureFilter> make_ffmpeg_filter(MakeFilter make, std::string_view feature) {
  return std::make_unique<LazyFilter>(make, feature);
}

}  // namespace mjpegd
