#pragma once

#include <string>

#include "encoder/base/text.h"
#include "encoder/codecs.h"

/// The field `codec` in the lines of replies. JPEG goes without it.
namespace mjpegd {

/// With the space before it.
inline std::string codec_field(Codec codec) {
  return codec == Codec::jpeg ? "" : concat(" codec=", codec_info(codec).name);
}

inline Codec take_codec_field(Fields& fields) {
  const CodecInfo* found = find_codec(take_field(fields, "codec").value_or(""));
  return found != nullptr ? found->codec : Codec::jpeg;
}

}  // namespace mjpegd
