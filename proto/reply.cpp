#include "proto/reply.h"

#include <array>

#include "encoder/codecs.h"

namespace mjpegd {

std::string_view error_word(Error::Code code) {
  // These are in the order of Error::Code.
  constexpr std::array<std::string_view, 11> kWords = {
      "bad_option",    "bad_header",  "bad_size",     "bad_frame", "cut_frame", "does_not_fit",
      "out_of_memory", "unavailable", "unauthorized", "forbidden", "io"};
  static_assert(kWords.size() == static_cast<std::size_t>(Error::Code::io) + 1);
  return kWords[static_cast<std::size_t>(code)];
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
