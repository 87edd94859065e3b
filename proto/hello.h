#pragma once

#include <cstddef>
#include <cstdint>
#include <string>
#include <string_view>

#include "encoder/base/result.h"
#include "engine/keys/recipe_patch.h"

namespace mjpegd {

inline constexpr std::string_view kHelloMagic = "MJPEGD/1";
inline constexpr std::size_t kMaxHello = 4096;
inline constexpr std::string_view kDefaultStream = "default";

enum class ReplyMode : std::uint8_t { none, mjpeg, frames, status };

/// The first line of a TCP connection that is not plain Y4M.
struct Hello {
  std::string name;  ///< Empty for a private connection.
  ReplyMode reply = ReplyMode::none;
  RecipePatch keys;
  std::string token;
  bool demand = false;  ///< The producer is told whether anyone wants its frames.

  [[nodiscard]] bool wants_frames_back() const {
    return reply == ReplyMode::mjpeg || reply == ReplyMode::frames;
  }
};

/// Checks the name and every option. Without a name, and unless frames come back, the name is
/// kDefaultStream.
Result<Hello> parse_hello(std::string_view line);

Result<> check_stream_name(std::string_view name);

}  // namespace mjpegd
