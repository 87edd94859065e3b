#pragma once

// The program's two modules. Each is loaded when a feature first needs it. The program calls a
// module only through its table, and a module calls the program's own code directly, so the two
// share one log, one budget of memory and one table of pixel formats.

#include <chrono>
#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "encoder/base/text.h"
#include "engine/engine.h"
#include "server/files/file.h"
#include "server/files/packet_writer.h"
#include "server/files/stop_flag.h"

namespace mjpegd {

class Fetcher;
class FrameSource;
struct MediaInput;
struct Recipe;
struct SourceRequest;

extern const char kServerDigest[];

struct ContainerTarget {
  std::string name;             ///< For messages.
  std::string url;              ///< As FFmpeg takes it.
  const char* muxer = nullptr;  ///< Null to go by the extension.
  /// Each packet goes to the system at once, in a form that plays without the file's end.
  bool live = false;
  /// Set for the network, where every wait also has a limit. It must outlive the writer.
  const StopFlag* stop = nullptr;
  /// If it is set, it is written in place of `url`. It must outlive the writer, which leaves it
  /// open.
  OutputFile* file = nullptr;
  /// If it is set, the bytes are appended to it instead. It must outlive the writer.
  std::string* memory = nullptr;
  /// For a file that can't be sought in, and so must say at its start how long it plays.
  std::chrono::microseconds duration{};

  /// The path gives only the kind of container, and the name for messages.
  static ContainerTarget in_file(OutputFile& file, const std::string& path, bool live) {
    return {.name = path, .url = "file:" + path, .live = live, .file = &file};
  }
};

struct Remuxed {
  std::size_t frames = 0;
  std::size_t largest_frame = 0;  ///< In bytes.
};

/// A recorded segment, whose frames can be read in any order. For one thread at a time.
class IndexedFile : NoCopy {
 public:
  virtual ~IndexedFile() = default;

  [[nodiscard]] virtual std::size_t frames() const = 0;

  /// It gives nothing for a damaged frame. The packet has no buffer, and its bytes last until the
  /// next call. Its `pts` counts from the first frame, and its format is as the container states.
  virtual std::optional<Packet> read(std::size_t frame) = 0;
};

/// All that FFmpeg does. modules/ffmpeg/entries.h describes each function.
struct FfmpegModule {
  Result<std::unique_ptr<FrameSource>> (*open_media)(MediaInput, const SourceRequest&, ByteInput*);
  Result<std::unique_ptr<FrameSource>> (*open_url)(const SourceRequest&);
  Result<std::shared_ptr<Fetcher>> (*make_socket_fetcher)(const SourceRequest&);
  Result<Fields> (*protocol_options)(const SourceRequest&);
  std::string (*probe_format)(std::string_view start);
  bool (*is_container)(const std::string& path, std::string_view start);

  std::unique_ptr<PacketWriter> (*make_container_writer)(ContainerTarget);
  Result<Remuxed> (*remux)(const std::string& from, const std::string& to, const StopFlag&);
  Result<std::unique_ptr<IndexedFile>> (*open_indexed)(const std::string& path);

  std::unique_ptr<PictureFilter> (*make_deinterlacer)();
  std::unique_ptr<PictureFilter> (*make_tone_mapper)();
  std::unique_ptr<PictureFilter> (*make_rgb_converter)();
};

/// A line of text as a grey picture, with a margin around it.
struct TextLine {
  Size size;
  std::vector<std::uint8_t> ink;  ///< Tight rows, in which 255 is fully covered.
};

/// All that Pango does.
struct TextModule {
  /// Sets UTF-8 of any script in the system's fonts. The letters are `height` pixels high, or down
  /// to `least_height` if they would not fit in `width`. What still does not fit becomes an
  /// ellipsis. The latest 8 MiB of lines are kept, since every frame asks for the same one.
  /// Thread-safe.
  Result<std::shared_ptr<const TextLine>> (*typeset)(std::string_view text, int height,
                                                     int least_height, int width);
};

// If a module is missing, the error says that `feature` needs it, and names its package.
Result<const FfmpegModule*> load_ffmpeg(std::string_view feature);
Result<const TextModule*> load_text(std::string_view feature);

/// Fails if a key of the recipe needs a module that can't be loaded.
Result<> check_modules(const Recipe& recipe);

/// Writes packets of one format through FFmpeg. For a URL, the first packet connects.
Result<std::unique_ptr<PacketWriter>> open_container(ContainerTarget target);

/// One of FFmpeg's filters, which loads the module at its first frame and fails if it can't.
std::unique_ptr<PictureFilter> make_ffmpeg_filter(
    std::unique_ptr<PictureFilter> (*FfmpegModule::*make)(), std::string_view feature);

}  // namespace mjpegd
