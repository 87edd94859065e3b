// What FFmpeg may open. Left alone, it follows a list in any input to any file or server.

#include <algorithm>
#include <array>

#include "server/modules/ffmpeg/entries.h"
#include "server/modules/ffmpeg/ffmpeg.h"

extern "C" {
#include <libavutil/avstring.h>
}

#include "server/log/errors.h"

namespace mjpegd {
namespace {

/// Pictures, whose names end in _pipe, are allowed too. The formats of sound are here because a
/// playlist may have a variant without video.
constexpr const char* kRemoteFormats =
    "aac,ac3,apng,asf,av1,avi,avs2,avs3,cavsvideo,dhav,dirac,dnxhd,dv,eac3,flv,gif,h261,h263,h264,"
    "hevc,ico,ifv,ingenient,ivf,live_flv,m4v,matroska,mjpeg,mjpeg_2000,mov,mp3,mpeg,mpegts,"
    "mpegvideo,mpjpeg,mxf,mxg,nc,nsv,nut,obu,ogg,rm,rtp,rtsp,sap,smjpeg,swf,vc1,vvc,wtv,"
    "yuv4mpegpipe";

/// These open what their contents name, or run them as a script.
constexpr const char* kNamingFormats = "avisynth,concat,dash,hls,imf,sdp,vapoursynth,vobsub";

constexpr const char* kUnverifiedProtocols =
    "dtls,gophers,https,ipfs,ipns,rtmps,rtmpts,rtsps,sftp,tls";

/// What the protocol in a URL may run over.
constexpr const char* kPlainCarriers = "ffrtmpcrypt,ffrtmphttp,http,httpproxy,rtp,srtp,tcp,udp";
constexpr const char* kTlsCarriers = "https,tls";
constexpr const char* kLocalCarriers = "file,pipe,subfile";

bool shares_a_name(const char* names, const char* list) {
  return av_match_list(names, list, ',') > 0;
}

std::string list_formats(bool remote) {
  std::string list;
  void* position = nullptr;
  while (const AVInputFormat* format = av_demuxer_iterate(&position)) {
    const std::string_view name = format->name;
    // An SVG may name other files.
    const bool picture = name.ends_with("_pipe") && name != "svg_pipe";
    if (remote ? picture || shares_a_name(format->name, kRemoteFormats)
               : !shares_a_name(format->name, kNamingFormats))
      list += fmt::format("{}{}", list.empty() ? "" : ",", name);
  }
  return list;
}

/// The protocols that the user has typed, with commas between them. They may be stacked, as in
/// async:tcp://HOST.
std::string protocols_named_by(const Locator& location) {
  if (!location.is_url()) {
    const char* name = avio_find_protocol_name(location.in_full().c_str());
    return name == nullptr ? "file" : name;
  }
  std::string names = location.scheme();
  std::ranges::replace_if(names, [](char c) { return c == ':' || c == '+' || c == '|'; }, ',');
  return names;
}

/// Null unless FFmpeg gives a format `least_score`.
const AVInputFormat* find_format(std::string start, int least_score) {
  const auto size = static_cast<int>(start.size());
  start.resize(start.size() + AVPROBE_PADDING_SIZE);
  const AVProbeData probe{"", reinterpret_cast<std::uint8_t*>(start.data()), size};
  int score = 0;
  const AVInputFormat* found = av_probe_input_format3(&probe, 1, &score);
  return score >= least_score ? found : nullptr;
}

struct RtspServer {
  explicit RtspServer(const char* url) {
    constexpr int kUsualPort = 554;
    av_url_split(nullptr, 0, login.data(), login.size(), host.data(), host.size(), &port, nullptr,
                 0, url);
    if (port < 0) port = kUsualPort;
  }

  std::array<char, 2> login{};  ///< Its start, which tells whether there is one.
  std::array<char, 1024> host{};
  int port = 0;
};

}  // namespace

const std::string& allowed_formats(bool remote) {
  static const std::string from_servers = list_formats(true);
  static const std::string from_files = list_formats(false);
  return remote ? from_servers : from_files;
}

std::string probe_format(std::string_view start) {
  const AVInputFormat* format = find_format(std::string(start), AVPROBE_SCORE_RETRY + 1);
  return format == nullptr ? "" : format->name;
}

bool is_container(const std::string& path, std::string_view start) {
  const AVOutputFormat* named = av_guess_format(nullptr, path.c_str(), nullptr);
  return find_format(std::string(start), AVPROBE_SCORE_EXTENSION) != nullptr && named != nullptr &&
         named->video_codec != AV_CODEC_ID_RAWVIDEO &&
         named->video_codec != AV_CODEC_ID_WRAPPED_AVFRAME;
}

Result<Fields> protocol_options(const SourceRequest& request) {
  const Locator& location = request.location;
  const std::string named = protocols_named_by(location);
  const bool verifies = request.trust.verifies();
  if (verifies && shares_a_name(named.c_str(), kUnverifiedProtocols)) {
    return errors::bad_option(
        "the server of {} can't be verified, as that of an https:// URL can: to take it "
        "unverified, give {}",
        location.shown(), fingerprint_advice(request.stream, kAnyFingerprint));
  }
  // This protocol reads playlists by itself, with no limits.
  if (shares_a_name(named.c_str(), "hls"))
    return errors::bad_option("hls+ is not needed: give the playlist's own URL");
  std::string allowed =
      fmt::format("{},{}", named, location.is_url() ? kPlainCarriers : kLocalCarriers);
  if (!verifies) allowed += fmt::format(",{}", kTlsCarriers);
  return Fields{{"protocol_whitelist", allowed}, {"tls_verify", verifies ? "1" : "0"}};
}

bool carries_login_away(const char* from, const char* to) {
  const RtspServer first(from);
  const RtspServer second(to);
  return first.login[0] != 0 && second.login[0] == 0 &&
         (av_strcasecmp(first.host.data(), second.host.data()) != 0 || first.port != second.port);
}

}  // namespace mjpegd
