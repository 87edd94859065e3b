#include "server/recordings/segment_name.h"

#include <fmt/chrono.h>

#include <algorithm>
#include <cctype>

#include "server/files/disk.h"

namespace mjpegd {
namespace {

constexpr std::string_view kStampShape = "-00000000-000000-000";

}  // namespace

bool SegmentName::is_label(std::string_view text) {
  return !text.empty() && text.size() <= kLongestLabel && std::ranges::all_of(text, [](char c) {
    return std::isalnum(static_cast<unsigned char>(c)) != 0 || c == '_' || c == '-';
  });
}

SegmentName::SegmentName(WallTime first_frame, std::string_view label)
    : label_(label.empty() ? nullptr : std::make_shared<const std::string>(label)) {
  const std::tm utc = fmt::gmtime(std::chrono::system_clock::to_time_t(first_frame));
  for (const int part :
       {utc.tm_year + 1900, utc.tm_mon + 1, utc.tm_mday, utc.tm_hour, utc.tm_min, utc.tm_sec})
    digits_ = 100 * digits_ + part;
  digits_ = 1000 * digits_ + first_frame.time_since_epoch() / std::chrono::milliseconds(1) % 1000;
}

std::optional<SegmentName> SegmentName::parse(std::string_view file, std::string_view stem,
                                              std::string_view extension) {
  if (file.size() < stem.size() + kStampShape.size() + extension.size() ||
      !file.starts_with(stem) || !file.ends_with(extension))
    return {};
  file = file.substr(stem.size(), file.size() - stem.size() - extension.size());
  SegmentName name;
  for (std::size_t i = 0; i < kStampShape.size(); ++i) {
    const char c = file[i];
    if (kStampShape[i] == '-' ? c != '-' : c < '0' || c > '9') return {};
    if (c != '-') name.digits_ = 10 * name.digits_ + (c - '0');
  }
  file.remove_prefix(kStampShape.size());
  if (file.empty()) return name;
  if (file[0] != '-' || !is_label(file.substr(1))) return {};
  name.label_ = std::make_shared<const std::string>(file.substr(1));
  return name;
}

std::filesystem::path SegmentName::path_for(const std::filesystem::path& recording) const {
  return folder_of(recording) / fmt::format("{}-{:08}-{:06}-{:03}{}{}{}", recording.stem().string(),
                                            digits_ / 1'000'000'000, digits_ / 1000 % 1'000'000,
                                            digits_ % 1000, label_ ? "-" : "", label(),
                                            recording.extension().string());
}

WallTime SegmentName::time() const {
  namespace chrono = std::chrono;
  const auto part = [this](std::uint64_t unit, unsigned range) {
    return static_cast<int>(digits_ / unit % range);
  };
  // Anyone may name a file, and the clock ends in 2262.
  const chrono::year year(std::clamp(part(10'000'000'000'000, 10'000), 1970, 2250));
  return chrono::sys_days(year / std::clamp(part(100'000'000'000, 100), 1, 12) /
                          part(1'000'000'000, 100)) +
         chrono::hours(part(10'000'000, 100)) + chrono::minutes(part(100'000, 100)) +
         chrono::milliseconds(part(1, 100'000));
}

}  // namespace mjpegd
