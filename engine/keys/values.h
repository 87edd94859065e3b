#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include "encoder/base/frame_format.h"

/// The kinds of value that options and flags share. Each is read in lower case.
namespace mjpegd {

std::optional<double> parse_decimal(std::string_view text);

/// As short as reads back the same, and with no exponent.
std::string show_decimal(double number);

/// From 1 to `most`, with an optional k, M or G, which are powers of 1000.
std::optional<std::int64_t> parse_amount(std::string_view text, std::int64_t most);

/// A positive fraction, or a decimal to three places.
std::optional<Ratio> parse_fraction(std::string_view text);

std::string show_ratio(Ratio ratio);

/// A fraction, where 29.97 and its kin stand for the NTSC rates.
std::optional<Ratio> parse_rate(std::string_view text);

/// on, off, true, false, 1 or 0. A switch that is named with no value is on.
std::optional<bool> parse_switch(std::string_view text);

/// Keys may be spelt with hyphens too.
std::string with_underscores(std::string_view key);

}  // namespace mjpegd
