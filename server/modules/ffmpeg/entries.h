#pragma once

// The functions that the files of the FFmpeg module offer. The first ones make up its table.

#include <memory>
#include <string>
#include <string_view>

#include "server/modules/modules.h"
#include "server/sources/media_source.h"

namespace mjpegd {

/// As open_media().
OpenedSource open_media_source(MediaInput input, const SourceRequest& request, ByteInput* file);

/// RTSP, RTMP, UDP, and whatever else FFmpeg opens by name.
OpenedSource open_ffmpeg_url(const SourceRequest& request);

/// A bare socket whose URL has options that only FFmpeg knows.
Result<std::shared_ptr<Fetcher>> make_ffmpeg_fetcher(const SourceRequest& request);

/// The options for a location that FFmpeg opens by itself: the protocols that it may use, and
/// whether to verify. It fails for a server that only FFmpeg could verify, since its versions
/// differ in whether they check the name, and in which connections they check at all.
Result<Fields> protocol_options(const SourceRequest& request);

/// FFmpeg's name for the format that starts with these bytes. It is empty if they leave a doubt.
std::string probe_format(std::string_view start);

/// Whether both the name and the first bytes of a file show it to be one of FFmpeg's containers.
bool is_container(const std::string& path, std::string_view start);

/// As open_container().
std::unique_ptr<PacketWriter> make_container_writer(ContainerTarget target);

/// Copies the whole frames of a file that has one stream into a complete file of the same kind,
/// with a duration and an index. A cut at the end of `from` is no failure.
Result<Remuxed> remux(const std::string& from, const std::string& to, const StopFlag& stop);

/// Opens an MKV, a MOV or an AVI whose one stream is of a codec of ours. It reads only the index,
/// unless the file was left without one.
Result<std::unique_ptr<IndexedFile>> open_indexed(const std::string& path);

/// libavfilter's yadif, which keeps the first field of each frame. It holds no frame back.
std::unique_ptr<PictureFilter> make_deinterlacer();

/// From HLG or PQ to the colours of sRGB, through libavfilter's zscale and tonemap.
std::unique_ptr<PictureFilter> make_tone_mapper();

/// To 8-bit RGB or grey in full range, as the frame that it fills has it, with no change of colour.
std::unique_ptr<PictureFilter> make_rgb_converter();

// Only the module itself uses the rest.

/// From SDR with other primaries to BT.709's primaries and matrix, in the same pixel format and
/// range. It may work in place. The arguments are FFmpeg's names, and must outlive it.
std::unique_ptr<PictureFilter> make_gamut_mapper(const char* primaries, const char* transfer);

/// The formats that are read from a server, or else from this machine, in the form of the option
/// `format_whitelist`. None of them names other inputs.
const std::string& allowed_formats(bool remote);

/// Whether an RTSP server has sent FFmpeg from one URL on to another server, which FFmpeg would
/// then give the first URL's login.
bool carries_login_away(const char* from, const char* to);

/// The entries of a playlist on this machine, which may be only files.
std::shared_ptr<Fetcher> make_file_fetcher(const StopFlag& stop);

}  // namespace mjpegd
