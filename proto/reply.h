#pragma once

#include <cstddef>
#include <cstdint>
#include <string>
#include <string_view>

#include "encoder/base/result.h"
#include "encoder/base/text.h"
#include "encoder/packet.h"
#include "engine/keys/input_format.h"

namespace mjpegd {

inline constexpr std::size_t kMaxReplyLine = 4096;

/// The word for a code, in an ERROR line and in HTTP's errors.
std::string_view error_word(Error::Code code);

// The lines of `reply=frames` and `reply=status`, each with its line feed.
std::string ok_line(const Fields& fields);
std::string frame_line(std::uint64_t sequence, const Packet& packet);
std::string end_line(std::uint64_t frames, std::uint64_t bytes);
std::string demand_line(bool wanted);
std::string error_line(const Error& error);

struct ReplyLine {
  enum class Kind : std::uint8_t { ok, frame, end };

  Kind kind = Kind::ok;
  std::size_t bytes = 0;  ///< Of the JPEG that follows a frame's line.
  Size size;
  Codec codec = Codec::jpeg;
};

/// An ERROR line comes back as an error that quotes it.
Result<ReplyLine> parse_reply_line(std::string_view line);

}  // namespace mjpegd
