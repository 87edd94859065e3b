#include "proto/reply.h"

#include "encoder/codecs.h"

namespace mjpegd {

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
                " size=", packet.format.width, "x", packet.format.height,
                packet.codec == Codec::jpeg ? "" : concat(" codec=", codec_info(packet.codec).name),
                packet.stamp.pts ? concat(" pts=", *packet.stamp.pts) : "", "\n");
}

std::string end_line(std::uint64_t frames, std::uint64_t bytes) {
  return concat("END frames=", frames, " bytes=", bytes, "\n");
}

std::string demand_line(bool wanted) { return concat("DEMAND wanted=", wanted ? 1 : 0, "\n"); }

std::string error_line(const Error& error) {
  return concat("ERROR code=", error_word(error.code), " ", one_line(error.message), "\n");
}

}  // namespace mjpegd
