#include "engine/keys/values.h"

#include <algorithm>
#include <array>
#include <charconv>
#include <cmath>

#include "encoder/base/text.h"
#include "engine/keys/input_format.h"

namespace mjpegd {

std::optional<double> parse_decimal(std::string_view text) {
  double number = 0;
  const auto [end, error] =
      std::from_chars(text.begin(), text.end(), number, std::chars_format::fixed);
  if (error != std::errc() || end != text.end() || !std::isfinite(number)) return {};
  return number;
}

std::string show_decimal(double number) {
  std::array<char, 400> digits{};  // Enough for any double.
  return {digits.data(),
          std::to_chars(digits.begin(), digits.end(), number, std::chars_format::fixed).ptr};
}

std::optional<std::int64_t> parse_amount(std::string_view text, std::int64_t most) {
  constexpr std::string_view kUnits = "kmg";
  const std::size_t unit = text.empty() ? std::string_view::npos : kUnits.find(text.back());
  const bool has_unit = unit != std::string_view::npos;
  if (has_unit) text.remove_suffix(1);
  const double amount = parse_decimal(text).value_or(0) * (has_unit ? std::pow(1000, unit + 1) : 1);
  if (amount < 1 || amount > static_cast<double>(most)) return {};
  return std::llround(amount);
}

std::optional<Ratio> parse_fraction(std::string_view text) {
  if (const double number = parse_decimal(text).value_or(0); number >= 0.001 && number <= 1e6) {
    return reduce({static_cast<int>(std::lround(number * 1000)), 1000});
  }
  return parse_ratio(text, text.find(':') == std::string_view::npos ? '/' : ':');
}

std::string show_ratio(Ratio ratio) {
  return concat(ratio.numerator, ratio.denominator == 1 ? "" : concat("/", ratio.denominator));
}

std::optional<Ratio> parse_rate(std::string_view text) {
  for (const int nominal : {24, 30, 48, 60, 120}) {
    if (std::abs(parse_decimal(text).value_or(0) - nominal / 1.001) < 0.005)
      return Ratio{nominal * 1000, 1001};
  }
  return parse_fraction(text);
}

std::optional<bool> parse_switch(std::string_view text) {
  if (text.empty() || text == "on" || text == "true" || text == "1") return true;
  if (text == "off" || text == "false" || text == "0") return false;
  return {};
}

std::string with_underscores(std::string_view key) {
  std::string spelling(key);
  std::ranges::replace(spelling, '-', '_');
  return spelling;
}

}  // namespace mjpegd
