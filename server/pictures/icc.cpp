#include "server/pictures/icc.h"

#include <lcms2.h>

#include <algorithm>
#include <cstdlib>
#include <new>
#include <string>
#include <vector>

namespace mjpegd {
namespace {

using IccPtr = std::unique_ptr<void, cmsBool (*)(void*)>;
using ToneCurvePtr = std::unique_ptr<cmsToneCurve, void (*)(cmsToneCurve*)>;

IccPtr own_icc(cmsHPROFILE profile) { return {profile, cmsCloseProfile}; }

IccPtr srgb_profile(bool grey) {
  IccPtr rgb = own_icc(cmsCreate_sRGBProfile());
  if (!grey || !rgb) return rgb;
  const auto* curve = static_cast<const cmsToneCurve*>(cmsReadTag(rgb.get(), cmsSigRedTRCTag));
  return own_icc(cmsCreateGrayProfile(cmsD50_xyY(), curve));
}

}  // namespace

ColourProfile make_profile(int components, double gamma, const Chromaticities& points) {
  const ToneCurvePtr curve(cmsBuildGamma(nullptr, gamma), cmsFreeToneCurve);
  if (!curve) throw std::bad_alloc();
  const auto point = [&](std::size_t i) { return cmsCIExyY{points[2 * i], points[2 * i + 1], 1}; };
  const cmsCIExyY white = point(0);
  const cmsCIExyYTRIPLE primaries = {point(1), point(2), point(3)};
  std::array curves = {curve.get(), curve.get(), curve.get()};
  const IccPtr profile =
      own_icc(components == 1 ? cmsCreateGrayProfile(cmsD50_xyY(), curve.get())
                              : cmsCreateRGBProfile(&white, &primaries, curves.data()));
  cmsUInt32Number size = 0;
  if (!profile || cmsSaveProfileToMem(profile.get(), nullptr, &size) == 0) return {};
  std::string bytes(size, 0);
  if (cmsSaveProfileToMem(profile.get(), bytes.data(), &size) == 0) return {};
  // The time of its making would give the same picture other bytes in each run.
  constexpr std::size_t kTimeAt = 24;
  constexpr std::string_view kStartOf2000("\x07\xd0\0\1\0\1\0\0\0\0\0\0", 12);
  std::ranges::copy(kStartOf2000, &bytes[kTimeAt]);
  return ColourProfile(std::move(bytes));
}

bool is_cmyk(const ColourProfile& profile) {
  const std::string_view bytes = profile.bytes();
  const IccPtr opened =
      own_icc(bytes.empty() ? nullptr
                            : cmsOpenProfileFromMem(bytes.data(),
                                                    static_cast<cmsUInt32Number>(bytes.size())));
  return opened && cmsGetColorSpace(opened.get()) == cmsSigCmykData;
}

SrgbTransform::SrgbTransform(void* transform, int components)
    : transform_(transform, cmsDeleteTransform), components_(components) {}

std::optional<SrgbTransform> SrgbTransform::from(std::string_view profile, int components) {
  const bool grey = components == 1;
  const IccPtr source =
      own_icc(cmsOpenProfileFromMem(profile.data(), static_cast<cmsUInt32Number>(profile.size())));
  const IccPtr srgb = srgb_profile(grey);
  if (!source || !srgb) return {};
  const cmsUInt32Number out = grey ? TYPE_GRAY_8 : TYPE_RGB_8;
  cmsHTRANSFORM transform =
      cmsCreateTransform(source.get(), components == 4 ? TYPE_CMYK_8_REV : out, srgb.get(), out,
                         INTENT_PERCEPTUAL, grey ? cmsFLAGS_NOOPTIMIZE : 0);
  if (transform == nullptr) return {};
  return SrgbTransform(transform, components);
}

void SrgbTransform::apply(const std::uint8_t* from, std::uint8_t* to, int pixels) const {
  cmsDoTransform(transform_.get(), from, to, static_cast<cmsUInt32Number>(pixels));
}

bool SrgbTransform::changes_colours() const {
  constexpr std::array<std::uint8_t, 6> kLevels = {20, 60, 100, 150, 200, 240};
  std::vector<std::uint8_t> before;
  for (const std::uint8_t red : kLevels) {
    for (const std::uint8_t green : kLevels) {
      for (const std::uint8_t blue : kLevels) before.insert(before.end(), {red, green, blue});
    }
  }
  std::vector<std::uint8_t> after(before.size());
  apply(before.data(), after.data(), static_cast<int>(before.size()) / components_);
  return !std::ranges::equal(before, after, [](int a, int b) { return std::abs(a - b) <= 1; });
}

}  // namespace mjpegd
