#include "proto/moment.h"

#include <algorithm>
#include <optional>
#include <string>

#include "encoder/base/text.h"

namespace mjpegd {
namespace {

using Micros = std::chrono::microseconds;

/// The system's clock ends in 2262.
constexpr std::int64_t kLatestSecond = 9'000'000'000;

bool is_digits(std::string_view text) {
  return !text.empty() &&
         std::ranges::all_of(text, [](char one) { return one >= '0' && one <= '9'; });
}

std::optional<std::int64_t> digits_up_to(std::string_view text, std::int64_t most) {
  return is_digits(text) ? parse_integer(text, 0, most) : std::nullopt;
}

/// A double would lose the last microsecond of a Unix time.
std::optional<Micros> exact_seconds(std::string_view text, std::int64_t most) {
  const bool has_fraction = text.find('.') != std::string_view::npos;
  const std::optional<std::int64_t> whole = digits_up_to(take_until(text, '.'), most);
  if (!whole || (has_fraction && !is_digits(text))) return {};
  std::string fraction(text);
  fraction.resize(6, '0');
  return std::chrono::seconds(*whole) + Micros(digits_up_to(fraction, 999'999).value_or(0));
}

/// Reads HH:MM.
std::optional<std::chrono::minutes> hours_and_minutes(std::string_view text) {
  if (text.size() != 5 || text[2] != ':') return {};
  const auto hours = digits_up_to(text.substr(0, 2), 23);
  const auto minutes = digits_up_to(text.substr(3), 59);
  if (!hours || !minutes) return {};
  return std::chrono::minutes(60 * *hours + *minutes);
}

/// A + that is not escaped in a query arrives as a blank.
std::optional<std::chrono::minutes> zone_offset(std::string_view zone) {
  if (zone == "Z" || zone == "z") return std::chrono::minutes(0);
  const std::optional<std::chrono::minutes> offset = hours_and_minutes(zone.substr(1));
  if (!offset || zone[0] == 'Z' || zone[0] == 'z') return {};
  return zone[0] == '-' ? -*offset : *offset;
}

std::optional<Micros> rfc3339_time(std::string_view text) {
  constexpr std::size_t kSecondsAt = 17;
  const std::size_t zone_at = text.find_first_of("Zz+- ", kSecondsAt + 2);
  if (zone_at == std::string_view::npos || text[4] != '-' || text[7] != '-' || text[16] != ':' ||
      std::string_view("Tt ").find(text[10]) == std::string_view::npos)
    return {};
  const std::chrono::year_month_day date(
      std::chrono::year(static_cast<int>(digits_up_to(text.substr(0, 4), 9999).value_or(0))),
      std::chrono::month(static_cast<unsigned>(digits_up_to(text.substr(5, 2), 12).value_or(0))),
      std::chrono::day(static_cast<unsigned>(digits_up_to(text.substr(8, 2), 31).value_or(0))));
  const auto minutes = hours_and_minutes(text.substr(11, 5));
  const auto seconds = exact_seconds(text.substr(kSecondsAt, zone_at - kSecondsAt), 60);
  const auto offset = zone_offset(text.substr(zone_at));
  if (!date.ok() || !minutes || !seconds || !offset) return {};
  const Micros time =
      std::chrono::sys_days(date).time_since_epoch() + *minutes + *seconds - *offset;
  if (std::chrono::abs(time) > std::chrono::seconds(kLatestSecond)) return {};
  return time;
}

}  // namespace

Result<std::chrono::system_clock::time_point> parse_moment(
    std::string_view key, std::string_view text, std::chrono::system_clock::time_point now) {
  using Moment = std::chrono::system_clock::time_point;
  const bool relative = text.starts_with('-');
  if (const auto seconds = exact_seconds(text.substr(relative ? 1 : 0), kLatestSecond))
    return relative ? std::max(now - *seconds, Moment()) : Moment(*seconds);
  if (const auto time = rfc3339_time(text)) return std::max(Moment(*time), Moment());
  return Error{Error::Code::bad_option,
               concat(key, " can't be ", quote(text),
                      ": give Unix seconds, a time with its zone such as "
                      "2026-12-25T14:05:00+01:00, or seconds before now such as -60")};
}

}  // namespace mjpegd
