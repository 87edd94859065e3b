#include "server/files/packet_writer.h"

#include <algorithm>

#include "encoder/base/text.h"
#include "encoder/codecs.h"
#include "server/files/number_pattern.h"
#include "server/log/errors.h"

namespace mjpegd {
namespace {

std::string extension_of(const std::string& path) {
  return lower(path.substr(std::min(path.rfind('.'), path.size())));
}

}  // namespace

bool names_container(const std::string& path) {
  const std::string extension = extension_of(path);
  return extension == ".avi" || extension == ".mkv" || extension == ".mov";
}

std::optional<Codec> codec_named_by(const std::string& path) {
  const std::string extension = extension_of(path);
  for (const CodecInfo& codec : codec_table()) {
    if (std::ranges::count(codec.extensions, extension) > 0) return codec.codec;
  }
  return {};
}

bool names_stills(const std::string& path) {
  return extension_of(path) == ".jpg" || extension_of(path) == ".jpeg";
}

bool names_one_picture(const std::string& path) {
  return names_stills(path) && !NumberPattern::find(path);
}

bool names_boxed_picture(const std::string& path, Codec codec) {
  const std::string_view boxed = codec_info(codec).boxed_extension;
  return !boxed.empty() && extension_of(path) == boxed;
}

Result<> check_codec_of(const std::string& path, Codec codec) {
  const Codec named = codec_named_by(path).value_or(codec);
  if (named == codec) return {};
  const CodecInfo& info = codec_info(codec);
  return errors::bad_option("{} is no name for {}: end it in {} or {}, or give --codec {}", path,
                            info.name, info.extensions[0], info.extensions[1],
                            codec_info(named).name);
}

}  // namespace mjpegd
