#include "proto/reply.h"

#include "proto/codec_field.h"

namespace mjpegd {
namespace {

constexpr std::int64_t kMaxJpegBytes = std::int64_t{1} << 32;

}  // namespace

std::string_view error_word(Error::Code code) {
  switch (code) {
    using enum Error::Code;
      // clang-format off
    case bad_option:    return "bad_option";
    case bad_header:    return "bad_header";
    case bad_size:      return "bad_size";
    case bad_frame:     return "bad_frame";
    case cut_frame:     return "cut_frame";
    case does_not_fit:  return "does_not_fit";
    case out_of_memory: return "out_of_memory";
    case unavailable:   return "unavailable";
    case unauthorized:  return "unauthorized";
    case forbidden:     return "forbidden";
    case io:            break;
      // clang-format on
  }
  return "io";
}

std::string ok_line(const Fields& fields) { return concat("OK", join_fields(fields), "\n"); }

std::string frame_line(std::uint64_t sequence, const Packet& packet) {
  return concat("FRAME seq=", sequence, " bytes=", packet.bytes.size(), " quality=", packet.quality,
                " size=", packet.format.width, "x", packet.format.height, codec_field(packet.codec),
                packet.stamp.pts ? concat(" pts=", *packet.stamp.pts) : "", "\n");
}

std::string end_line(std::uint64_t frames, std::uint64_t bytes) {
  return concat("END frames=", frames, " bytes=", bytes, "\n");
}

std::string demand_line(bool wanted) { return concat("DEMAND wanted=", wanted ? 1 : 0, "\n"); }

std::string error_line(const Error& error) {
  return concat("ERROR code=", error_word(error.code), " ", one_line(error.message), "\n");
}

Result<ReplyLine> parse_reply_line(std::string_view line) {
  std::string_view rest = line;
  const std::string_view kind = take_word(rest);
  if (kind == "OK") return ReplyLine{ReplyLine::Kind::ok};
  if (kind == "END") return ReplyLine{ReplyLine::Kind::end};
  if (kind == "ERROR") return Error{Error::Code::io, concat("the server says:", one_line(rest))};
  if (kind == "FRAME") {
    ReplyLine frame{ReplyLine::Kind::frame};
    Fields fields = split_fields(rest);
    frame.bytes =
        parse_integer(take_field(fields, "bytes").value_or(""), 1, kMaxJpegBytes).value_or(0);
    frame.size = parse_size(take_field(fields, "size").value_or("")).value_or(Size{});
    frame.codec = take_codec_field(fields);
    if (frame.bytes > 0) return frame;
  }
  return Error{Error::Code::bad_header,
               concat("the server answers ", quote(line), ": is this mjpegd's TCP port?")};
}

}  // namespace mjpegd
